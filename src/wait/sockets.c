#include "wait/sockets.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/xattr.h>

/* The kernel's tables can be long. Reading them again gets at most this share of our time. */
enum { REREAD_ONE_PART_IN = 50, MAX_REMEMBERED = 1 << 18 };
#define REREAD_ALLOWANCE_NS (20 * NS_PER_MS)

struct SocketTable {
	GHashTable *by_inode;
	int64_t even_at_ns;
};

static void info_free(void *info)
{
	g_free(((SocketInfo *)info)->description);
	g_free(info);
}

SocketTable *socket_table_new(void)
{
	SocketTable *table = g_new0(SocketTable, 1);
	table->by_inode = g_hash_table_new_full(NULL, NULL, NULL, info_free);
	return table;
}

void socket_table_free(SocketTable *table)
{
	g_hash_table_unref(table->by_inode);
	g_free(table);
}

static const SocketInfo *remember(SocketTable *table, uint64_t inode, SocketInfo info)
{
	SocketInfo *kept = g_memdup2(&info, sizeof info);
	g_hash_table_insert(table->by_inode, GSIZE_TO_POINTER(inode), kept);
	return kept;
}

/* The kernel prints an address as one or four 32-bit words, each in the machine's byte order. */
static char *describe_address(const char *protocol, const char *hex, unsigned port)
{
	struct in6_addr address = { 0 };
	size_t words = strlen(hex) / 8;
	for (size_t i = 0; i < words; i++)
		sscanf(hex + 8 * i, "%8" SCNx32, &address.s6_addr32[i]);
	char text[INET6_ADDRSTRLEN] = "*";
	bool is_v6 = words == 4 && !IN6_IS_ADDR_V4MAPPED(&address);
	if (IN6_IS_ADDR_UNSPECIFIED(&address))
		is_v6 = false;
	else if (is_v6)
		inet_ntop(AF_INET6, &address, text, sizeof text);
	else
		inet_ntop(AF_INET, &address.s6_addr32[words == 4 ? 3 : 0], text, sizeof text);
	return g_strdup_printf(is_v6 ? "%.3s [%s]:%u" : "%.3s %s:%u", protocol, text, port);
}

bool parse_inet_socket(const char *line, const char *protocol, uint64_t *inode, SocketInfo *info)
{
	char local[33], remote[33];
	unsigned local_port, remote_port;
	if (sscanf(line, "%*s %32[0-9A-F]:%x %32[0-9A-F]:%x %*s %*s %*s %*s %*s %*s %" SCNu64,
		   local, &local_port, remote, &remote_port, inode) != 5)
		return false;
	info->connected = remote_port != 0;
	info->description = info->connected ? describe_address(protocol, remote, remote_port)
					    : describe_address(protocol, local, local_port);
	return true;
}

static void read_inet_table(SocketTable *table, const Task *task, const char *protocol)
{
	g_autofree char *name = g_strconcat("net/", protocol, NULL);
	g_autofree char *text = task_read_file(task, name, NULL);
	char *rest = text;
	for (const char *line; (line = strsep(&rest, "\n"));) {
		uint64_t inode;
		SocketInfo info;
		if (parse_inet_socket(line, protocol, &inode, &info))
			remember(table, inode, info);
	}
}

/* Only netlink tells a Unix socket's peer, and only in our own network namespace. */
static bool ask_about_unix_socket(uint32_t inode, char **name, uint32_t *peer)
{
	struct {
		struct nlmsghdr header;
		struct unix_diag_req body;
	} request = {
		{ sizeof request, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST },
		{ .sdiag_family = AF_UNIX,
		  .udiag_ino = inode,
		  .udiag_show = UDIAG_SHOW_NAME | UDIAG_SHOW_PEER,
		  .udiag_cookie = { ~0u, ~0u } },
	};
	struct {
		struct nlmsghdr header;
		struct unix_diag_msg body;
		char attributes[512];
	} reply;
	auto_close int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
	if (fd < 0 || send(fd, &request, sizeof request, 0) < 0)
		return false;
	ssize_t left = recv(fd, &reply, sizeof reply, MSG_DONTWAIT) -
		       (ssize_t)(sizeof reply - sizeof reply.attributes);
	if (left < 0 || reply.header.nlmsg_type != SOCK_DIAG_BY_FAMILY)
		return false;
	for (struct rtattr *at = (void *)reply.attributes; RTA_OK(at, left);
	     at = RTA_NEXT(at, left)) {
		char *value = RTA_DATA(at);
		if (at->rta_type == UNIX_DIAG_PEER)
			memcpy(peer, value, sizeof *peer);
		if (at->rta_type == UNIX_DIAG_NAME && !*name) {
			*value = *value ? *value : '@';
			*name = g_strndup(value, RTA_PAYLOAD(at));
		}
	}
	return true;
}

static const SocketInfo *find_unix_socket(SocketTable *table, uint32_t inode)
{
	g_autofree char *name = NULL;
	uint32_t peer = 0, ourselves;
	if (ask_about_unix_socket(inode, &name, &peer) && peer)
		ask_about_unix_socket(peer, &name, &ourselves);
	return remember(
		table, inode,
		(SocketInfo){ g_strconcat("unix ", name ? name : "socket", NULL), peer || !name });
}

const SocketInfo *socket_table_find(SocketTable *table, const Task *task, int fd, uint64_t inode)
{
	const SocketInfo *known = g_hash_table_lookup(table->by_inode, GSIZE_TO_POINTER(inode));
	int64_t began_ns = now_ns();
	if (known)
		return known;
	if (g_hash_table_size(table->by_inode) > MAX_REMEMBERED)
		g_hash_table_remove_all(table->by_inode);

	g_autofree char *path = task_path(task, "fd/%d", fd);
	char name[32] = "";
	if (getxattr(path, "system.sockprotoname", name, sizeof name - 1) < 0)
		return NULL;
	g_autofree char *protocol = g_ascii_strdown(name, -1);
	if (g_str_has_prefix(protocol, "unix")) {
		known = find_unix_socket(table, (uint32_t)inode);
	} else if (g_str_has_prefix(protocol, "tcp") || g_str_has_prefix(protocol, "udp")) {
		if (table->even_at_ns > began_ns + REREAD_ALLOWANCE_NS * REREAD_ONE_PART_IN)
			return NULL;
		g_autofree char *file =
			g_strdup_printf("%.3s%s", protocol, strchr(protocol, '6') ? "6" : "");
		read_inet_table(table, task, file);
		known = g_hash_table_lookup(table->by_inode, GSIZE_TO_POINTER(inode));
	} else {
		known = remember(table, inode,
				 (SocketInfo){ g_strconcat(protocol, " socket", NULL) });
	}
	table->even_at_ns =
		MAX(table->even_at_ns, began_ns) + (now_ns() - began_ns) * REREAD_ONE_PART_IN;
	return known;
}
