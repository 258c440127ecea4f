#include "wait/inet_sockets.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <linux/inet_diag.h>
#include <linux/tcp.h>
#include <stdio.h>
#include <string.h>

#include "wait/socket_diag.h"

enum { ESTABLISHED = 1, SYN_SENT = 2, TIME_WAIT = 6 };
enum { HEX_WORD = 8 };
/* A delayed acknowledgement comes within this time, and a keepalive's much later. */
enum { LATEST_ACK_MS = 250, TIMER_SLACK_MS = 20 };

static struct in6_addr address_from(const uint32_t *words, size_t count)
{
	struct in6_addr address = { 0 };
	memcpy(&address.s6_addr32[count == 1 ? 3 : 0], words, count * sizeof *words);
	if (count == 1 && *words)
		address.s6_addr32[2] = htonl(0xffff);
	return address;
}

/* The kernel prints an address as one or four 32-bit words, each in the machine's byte order. */
static struct in6_addr parse_address(const char *hex)
{
	uint32_t words[4];
	size_t count = strlen(hex) / HEX_WORD;
	for (size_t i = 0; i < count; i++)
		sscanf(hex + HEX_WORD * i, "%8" SCNx32, &words[i]);
	return address_from(words, count);
}

static char *describe_address(const char *protocol, const struct in6_addr *address, uint32_t port)
{
	char text[INET6_ADDRSTRLEN] = "*";
	bool is_v6 = !IN6_IS_ADDR_V4MAPPED(address) && !IN6_IS_ADDR_UNSPECIFIED(address);
	if (is_v6)
		inet_ntop(AF_INET6, address, text, sizeof text);
	else if (IN6_IS_ADDR_V4MAPPED(address))
		inet_ntop(AF_INET, &address->s6_addr32[3], text, sizeof text);
	return g_strdup_printf(is_v6 ? "%.3s [%s]:%u" : "%.3s %s:%u", protocol, text, port);
}

static SocketInfo describe(const char *protocol, uint64_t inode, InetEnds ends, unsigned state)
{
	bool connected = ends.remote_port != 0;
	return (SocketInfo){
		.inode = inode,
		.description = connected
				       ? describe_address(protocol, &ends.remote, ends.remote_port)
				       : describe_address(protocol, &ends.local, ends.local_port),
		.kind = connected ? RESOURCE_OUTGOING : RESOURCE_LISTENER,
		.connected = connected,
		.is_unsettled = state == SYN_SENT,
		.is_tcp = g_str_has_prefix(protocol, "tcp"),
		.is_connecting = state == SYN_SENT,
		.is_established = state == ESTABLISHED,
		.ends = ends,
	};
}

bool parse_inet_socket(const char *line, const char *protocol, SocketInfo *info)
{
	char local[33], remote[33];
	unsigned state, unreceived, ack_timeout = 0, ack_mode = 0;
	uint64_t inode;
	InetEnds ends;
	if (sscanf(line,
		   "%*s %32[0-9A-F]:%x %32[0-9A-F]:%x %x %x:%*s %*s %*s %*s %*s %" SCNu64
		   " %*s %*s %*s %u %u",
		   local, &ends.local_port, remote, &ends.remote_port, &state, &unreceived, &inode,
		   &ack_timeout, &ack_mode) < 7)
		return false;
	ends.local = parse_address(local);
	ends.remote = parse_address(remote);
	*info = describe(protocol, inode, ends, state);
	info->has_traffic = true;
	info->has_unreceived = unreceived;
	info->has_heard = ack_timeout;
	/* The kernel's "pingpong" mode: a prompt answer sets it, and a delayed ack clears it. */
	info->spoke_last = ack_mode & 1;
	return true;
}

static void take_tcp_socket(void *sockets, const DiagReply *reply)
{
	const struct inet_diag_msg *body = reply->body;
	size_t words = body->idiag_family == AF_INET ? 1 : 4;
	InetEnds ends = { address_from(body->id.idiag_src, words),
			  address_from(body->id.idiag_dst, words), ntohs(body->id.idiag_sport),
			  ntohs(body->id.idiag_dport) };
	SocketInfo info = describe("tcp", body->idiag_inode, ends, body->idiag_state);
	g_ptr_array_add(sockets, g_memdup2(&info, sizeof info));
}

static void ask_for_tcp_sockets(uint8_t family, GPtrArray *sockets)
{
	struct inet_diag_req_v2 request = { family, IPPROTO_TCP,
					    .idiag_states = ~(1u << TIME_WAIT) };
	diag_ask(&(DiagRequest){ &request, sizeof request, sizeof(struct inet_diag_msg), true },
		 take_tcp_socket, sockets);
}

static void read_table(const Task *task, const char *protocol, GPtrArray *sockets)
{
	g_autofree char *name = g_strconcat("net/", protocol, NULL);
	g_autofree char *text = task_read_file(task, name, NULL);
	char *rest = text;
	for (const char *line; (line = strsep(&rest, "\n"));) {
		SocketInfo info;
		if (parse_inet_socket(line, protocol, &info))
			g_ptr_array_add(sockets, g_memdup2(&info, sizeof info));
	}
}

static guint hash_ends(const void *key)
{
	const InetEnds *ends = key;
	return (ends->local_port * 65599 + ends->remote_port) * 31 + ends->local.s6_addr32[3] +
	       ends->remote.s6_addr32[3];
}

static gboolean ends_equal(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(InetEnds)) == 0;
}

static const SocketInfo *listener_at(GHashTable *by_ends, struct in6_addr address, uint32_t port)
{
	return g_hash_table_lookup(by_ends, &(InetEnds){ address, .local_port = port })
		       ?: g_hash_table_lookup(by_ends, &(InetEnds){ .local_port = port });
}

static void link_ends(GPtrArray *sockets)
{
	g_autoptr(GHashTable) by_ends = g_hash_table_new(hash_ends, ends_equal);
	for_each (SocketInfo, info, sockets)
		g_hash_table_insert(by_ends, &info->ends, info);
	for_each (SocketInfo, info, sockets) {
		const InetEnds *ends = &info->ends;
		if (!info->connected || !info->is_tcp)
			continue;
		if (listener_at(by_ends, ends->local, ends->local_port))
			info->kind = RESOURCE_CLIENT;
		const SocketInfo *peer = g_hash_table_lookup(
			by_ends, &(InetEnds){ ends->remote, ends->local, ends->remote_port,
					      ends->local_port });
		info->is_unaccepted = peer && !peer->inode && peer->is_established;
		if (info->is_unaccepted)
			peer = listener_at(by_ends, ends->remote, ends->remote_port);
		info->peer_inode = peer ? peer->inode : 0;
		info->is_unsettled |= info->is_unaccepted;
	}
}

static bool may_end_in_other_family(const SocketInfo *info)
{
	const InetEnds *ends = &info->ends;
	return info->is_tcp && info->connected && !info->peer_inode &&
	       IN6_IS_ADDR_V4MAPPED(&ends->remote) &&
	       (IN6_ARE_ADDR_EQUAL(&ends->local, &ends->remote) ||
		ends->remote.s6_addr[12] == IN_LOOPBACKNET);
}

static const SocketInfo *socket_with(const GPtrArray *sockets, uint64_t inode)
{
	for_each (SocketInfo, info, sockets)
		if (info->inode == inode)
			return info;
	return NULL;
}

/* Netlink takes a tenth of the time of the file, but shows only our own namespace. */
void list_inet_sockets(const Task *task, const char *protocol, uint64_t inode, bool with_traffic,
		       GPtrArray *sockets)
{
	bool is_v6 = strchr(protocol, '6');
	if (!with_traffic && g_str_has_prefix(protocol, "tcp"))
		ask_for_tcp_sockets(is_v6 ? AF_INET6 : AF_INET, sockets);
	bool is_ours = socket_with(sockets, inode);
	if (!is_ours) {
		g_ptr_array_set_size(sockets, 0);
		read_table(task, protocol, sockets);
	}
	link_ends(sockets);
	const SocketInfo *wanted = socket_with(sockets, inode);
	if (!wanted || !may_end_in_other_family(wanted))
		return;
	if (is_ours)
		ask_for_tcp_sockets(is_v6 ? AF_INET : AF_INET6, sockets);
	else
		read_table(task, is_v6 ? "tcp" : "tcp6", sockets);
	link_ends(sockets);
}

typedef struct {
	uint64_t inode;
	struct tcp_info info;
	bool is_found;
} TcpQuery;

static void take_tcp_info(void *context, const DiagReply *reply)
{
	TcpQuery *query = context;
	size_t size;
	const void *info = diag_attribute(reply, INET_DIAG_INFO, &size);
	query->is_found =
		info && ((const struct inet_diag_msg *)reply->body)->idiag_inode == query->inode;
	if (query->is_found)
		memcpy(&query->info, info, MIN(size, sizeof query->info));
}

Turn tcp_turn(const SocketInfo *info, int64_t *quiet_ns)
{
	const InetEnds *ends = &info->ends;
	size_t skipped = IN6_IS_ADDR_V4MAPPED(&ends->remote) ? 12 : 0;
	struct inet_diag_req_v2 request = {
		.sdiag_family = skipped ? AF_INET : AF_INET6,
		.sdiag_protocol = IPPROTO_TCP,
		.idiag_ext = 1 << (INET_DIAG_INFO - 1),
		.idiag_states = ~0u,
		.id = { htons(ends->local_port), htons(ends->remote_port),
			.idiag_cookie = { INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE } },
	};
	memcpy(request.id.idiag_src, ends->local.s6_addr + skipped, sizeof ends->local - skipped);
	memcpy(request.id.idiag_dst, ends->remote.s6_addr + skipped, sizeof ends->remote - skipped);
	TcpQuery query = { info->inode };
	diag_ask(&(DiagRequest){ &request, sizeof request, sizeof(struct inet_diag_msg) },
		 take_tcp_info, &query);
	if (!query.is_found)
		return TURN_UNKNOWN;

	const struct tcp_info *tcp = &query.info;
	if (tcp->tcpi_state != ESTABLISHED)
		return tcp->tcpi_state == SYN_SENT ? TURN_THEIRS : TURN_OURS;
	if (!tcp->tcpi_data_segs_out)
		return TURN_OURS;
	/* Each is how many milliseconds ago that was. */
	int64_t sent = tcp->tcpi_last_data_sent, heard = tcp->tcpi_last_data_recv;
	int64_t ack_delay = sent - tcp->tcpi_last_ack_recv;
	if (tcp->tcpi_unacked || !tcp->tcpi_bytes_received || sent < heard ||
	    (sent == heard && ack_delay > 0 && ack_delay < LATEST_ACK_MS))
		return TURN_THEIRS;
	*quiet_ns = (sent - TIMER_SLACK_MS) * NS_PER_MS - tcp->tcpi_ato * NS_PER_US;
	return sent == heard && *quiet_ns > 0 ? TURN_TIED : TURN_OURS;
}
