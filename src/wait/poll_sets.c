#include "wait/poll_sets.h"

#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/budget.h"
#include "process/descriptor.h"
#include "wait/poll_summary.h"

/* An epoll set is locked while it is listed, so this is also what that can cost the loop. */
enum { READ_ONE_PART_IN = 200 };
enum { MAX_REMEMBERED = 4096 };
/* Another thread can add to an epoll set. */
#define SHARED_SET_LIFETIME_NS (200 * NS_PER_MS)

typedef struct {
	PollSummary summary;
	bool is_known;
	int64_t may_read_ns;
} KnownSet;

struct PollSets {
	GHashTable *known; /* of KnownSet, by process and set */
	Budget budget;
	unsigned socket_device;
};

static void known_set_free(void *set)
{
	poll_summary_clear(&((KnownSet *)set)->summary);
	g_free(set);
}

PollSets *poll_sets_new(void)
{
	PollSets *sets = g_new0(PollSets, 1);
	sets->known = g_hash_table_new_full(NULL, NULL, NULL, known_set_free);
	auto_close int any_socket = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	struct stat status;
	if (fstat(any_socket, &status) == 0)
		sets->socket_device = minor(status.st_dev);
	return sets;
}

void poll_sets_free(PollSets *sets)
{
	g_hash_table_unref(sets->known);
	g_free(sets);
}

/* Not sscanf, which would measure the whole text for each line. */
static uint64_t number_after(const char *line, const char *end, const char *name, unsigned base)
{
	const char *found = memmem(line, end - line, name, strlen(name));
	return found ? g_ascii_strtoull(found + strlen(name), NULL, base) : 0;
}

GArray *parse_epoll_members(const char *text, unsigned device)
{
	GArray *members = g_array_new(FALSE, FALSE, sizeof(PollMember));
	for (const char *line = text, *end; line && *line; line = end + (*end != '\0')) {
		end = strchrnul(line, '\n');
		PollMember member = { (int)number_after(line, end, "tfd:", 10),
				      number_after(line, end, " ino:", 16) };
		if (member.inode && number_after(line, end, " sdev:", 16) == device &&
		    number_after(line, end, " events:", 16) & (EPOLLIN | EPOLLOUT))
			g_array_append_val(members, member);
	}
	return members;
}

static GArray *list_epoll_members(const WaitContext *context, int epoll_fd)
{
	g_autofree char *text = descriptor_info(context->task, &(Descriptor){ epoll_fd });
	return parse_epoll_members(text, context->poll_sets->socket_device);
}

static KnownSet *known_set(const WaitContext *context, uint32_t name)
{
	GHashTable *known = context->poll_sets->known;
	void *key = GSIZE_TO_POINTER((uint64_t)context->task->pid << 32 | name);
	KnownSet *set = g_hash_table_lookup(known, key);
	if (set)
		return set;
	if (g_hash_table_size(known) >= MAX_REMEMBERED)
		g_hash_table_remove_all(known);
	set = g_new0(KnownSet, 1);
	g_hash_table_insert(known, key, set);
	return set;
}

/* Whether a set is read depends on the clock alone, so an old summary favours no state. Returns
 * whether it was read whole. `fds` is NULL for epoll. */
static bool read_if_affordable(const WaitContext *context, KnownSet *set, const GArray *fds,
			       int epoll_fd)
{
	Budget *budget = &context->poll_sets->budget;
	int64_t began_ns = now_ns(), tables_before_ns = socket_table_spent_ns(context->sockets);
	if (began_ns < set->may_read_ns || budget_left_ns(budget, began_ns) <= 0)
		return false;
	g_autoptr(GArray) members =
		fds ? find_sockets(context->task, fds) : list_epoll_members(context, epoll_fd);
	int64_t listed_ns = now_ns();
	bool is_whole = poll_summary_update(&set->summary, context, members);
	set->is_known |= is_whole;
	set->may_read_ns = began_ns + (listed_ns - began_ns) * READ_ONE_PART_IN;
	/* The tables have a budget of their own. */
	budget_charge(budget,
		      began_ns + socket_table_spent_ns(context->sockets) - tables_before_ns);
	return is_whole;
}

static void explain_set(const WaitContext *context, uint32_t name, const GArray *fds, Wait *wait)
{
	if (!context->poll_sets)
		return;
	KnownSet *set = known_set(context, name);
	bool is_fresh = read_if_affordable(context, set, fds, (int)name);
	if (set->is_known)
		poll_summary_describe(&set->summary, wait);
	if (!is_fresh || wait->resource.counts.outgoing)
		wait->lifetime_ns = ONE_SHOT_NS;
	else if (!fds && !context->is_only_thread)
		wait->lifetime_ns = SHARED_SET_LIFETIME_NS;
}

void explain_poll_set(const WaitContext *context, const GArray *fds, Wait *wait)
{
	uint32_t hash = 0;
	for (guint i = 0; i < fds->len; i++)
		hash = hash * 65599 + (uint32_t)g_array_index(fds, int, i);
	explain_set(context, hash | 1u << 31, fds, wait);
}

void explain_epoll_set(const WaitContext *context, int epoll_fd, Wait *wait)
{
	explain_set(context, (uint32_t)epoll_fd, NULL, wait);
}
