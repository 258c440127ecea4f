#include "wait/poll_summary.h"

#include "wait/inet_sockets.h"

/* A process with more is no worker that serves one client. */
enum { MOST_DESCRIPTORS_OF_A_WORKER = 1024 };
/* Each takes a question to the kernel. */
enum { MOST_OUTGOING_ASKED = 1000 };

void poll_summary_clear(PollSummary *summary)
{
	g_free(summary->listener);
	g_free(summary->outgoing);
	g_free(summary->lead.link);
	g_clear_pointer(&summary->unix_peers, g_hash_table_unref);
	g_clear_pointer(&summary->per_request, g_hash_table_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PollSummary, poll_summary_clear)

GArray *find_sockets(const Task *task, const GArray *fds)
{
	GArray *members = g_array_new(FALSE, FALSE, sizeof(PollMember));
	for (guint i = 0; i < fds->len; i++) {
		PollMember member = { g_array_index(fds, int, i) };
		g_autofree char *link = task_descriptor_target(task, member.fd);
		if (parse_socket_link(link, &member.inode))
			g_array_append_val(members, member);
	}
	return members;
}

static const SocketInfo *find(const WaitContext *context, const PollMember *member,
			      int64_t since_ns)
{
	return socket_table_find(context->sockets, context->task, member->fd, member->inode,
				 since_ns);
}

static bool has_client(const WaitContext *context)
{
	g_autoptr(GArray) fds = task_list_descriptors(context->task);
	if (fds->len > MOST_DESCRIPTORS_OF_A_WORKER)
		return false;
	g_autoptr(GArray) sockets = find_sockets(context->task, fds);
	bool found = false;
	for (guint i = 0; i < sockets->len; i++) {
		const SocketInfo *info = find(context, &g_array_index(sockets, PollMember, i), 0);
		if (info && info->kind == RESOURCE_LISTENER)
			return false;
		found |= info && info->kind == RESOURCE_CLIENT;
	}
	return found;
}

static bool tcp_owes_reply(const WaitContext *context, const PollMember *member,
			   const SocketInfo *info, int64_t began_ns)
{
	int64_t quiet_ns = 0;
	Turn turn = tcp_turn(info, &quiet_ns);
	if (turn == TURN_OURS || turn == TURN_THEIRS)
		return turn == TURN_THEIRS;
	info = find(context, member, began_ns - quiet_ns);
	if (turn == TURN_TIED)
		return info && has_traffic_since(info, began_ns - quiet_ns) && info->spoke_last;
	return info && info->has_traffic &&
	       (info->is_connecting ||
		(info->is_established && (info->has_unreceived || !info->has_heard)));
}

static bool unix_owes_reply(PollSummary *summary, const WaitContext *context,
			    const PollMember *member, int64_t began_ns)
{
	const SocketInfo *info = find(context, member, began_ns);
	if (!info)
		return false;
	g_hash_table_insert(summary->unix_peers, GSIZE_TO_POINTER(member->inode),
			    g_strdup(info->description));
	return info->has_unreceived || info->is_unaccepted ||
	       g_hash_table_contains(summary->per_request, info->description);
}

static void add_outgoing(PollSummary *summary, const WaitContext *context, const PollMember *member,
			 int64_t began_ns)
{
	PollCounts *counts = &summary->counts;
	const SocketInfo *info = find(context, member, 0);
	bool owes_reply = false;
	if (counts->outgoing++ >= MOST_OUTGOING_ASKED)
		return;
	if (info->is_tcp)
		owes_reply = tcp_owes_reply(context, member, info, began_ns);
	else if (!info->ends.remote_port)
		owes_reply = unix_owes_reply(summary, context, member, began_ns);
	counts->replies += owes_reply;
	info = find(context, member, 0);
	if (!info || (summary->outgoing && !(owes_reply && counts->replies == 1)))
		return;
	g_free(summary->outgoing);
	summary->outgoing = g_strdup(info->description);
	if (owes_reply)
		lead_to_peer(&summary->lead, info);
}

static void note_closed_connections(const PollSummary *old, PollSummary *new)
{
	GHashTableIter each;
	g_hash_table_iter_init(&each, old->unix_peers);
	for (void *inode, *description; g_hash_table_iter_next(&each, &inode, &description);)
		if (!g_hash_table_contains(new->unix_peers, inode))
			g_hash_table_add(new->per_request, g_strdup(description));
}

bool poll_summary_update(PollSummary *summary, const WaitContext *context, const GArray *members)
{
	int64_t began_ns = now_ns();
	g_auto(PollSummary) new = {
		.unix_peers = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		.per_request = summary->per_request ? g_hash_table_ref(summary->per_request)
						    : g_hash_table_new_full(g_str_hash, g_str_equal,
									    g_free, NULL),
	};
	PollCounts *counts = &new.counts;
	for (guint i = 0; i < members->len; i++) {
		const PollMember *member = &g_array_index(members, PollMember, i);
		const SocketInfo *info = find(context, member, 0);
		if (!info)
			return false;
		counts->clients += info->kind == RESOURCE_CLIENT;
		if (info->kind == RESOURCE_LISTENER && counts->listeners++ == 0)
			new.listener = g_strdup(info->description);
		if (info->kind == RESOURCE_OUTGOING)
			add_outgoing(&new, context, member, began_ns);
	}
	counts->ignores_client = context->is_only_thread && !counts->listeners &&
				 !counts->clients && has_client(context);
	if (summary->unix_peers)
		note_closed_connections(summary, &new);

	PollSummary old = *summary;
	*summary = new;
	new = old;
	return true;
}

static char *describe_quiet_set(const PollSummary *summary)
{
	g_autoptr(GString) text = g_string_new(NULL);
	if (summary->counts.ignores_client)
		g_string_append(text, ", while its client waits");
	if (summary->listener)
		g_string_append_printf(text, ", listening on %s", summary->listener);
	if (summary->counts.clients)
		g_string_append(text, ", clients");
	if (summary->outgoing)
		g_string_append_printf(text, ", outgoing %s", summary->outgoing);
	return text->len ? g_strdup(text->str + strlen(", ")) : NULL;
}

void poll_summary_describe(const PollSummary *summary, Wait *wait)
{
	bool awaits_reply = summary->counts.replies && summary->outgoing;
	wait->resource = (Resource){
		.kind = awaits_reply ? RESOURCE_REPLY : RESOURCE_POLL_SET,
		.label = awaits_reply ? g_strdup(summary->outgoing) : describe_quiet_set(summary),
		.counts = summary->counts,
	};
	wait->lead = (Lead){ summary->lead.kind, .link = g_strdup(summary->lead.link) };
}
