#include "wait/sockets.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/xattr.h>

#include "base/budget.h"
#include "wait/inet_sockets.h"
#include "wait/unix_sockets.h"

enum { MAX_REMEMBERED = 1 << 18 };
#define UNSETTLED_LIFETIME_NS (20 * NS_PER_MS)

struct SocketTable {
	GHashTable *by_inode;
	Budget budget;
	int64_t spent_ns;
};

SocketTable *socket_table_new(void)
{
	SocketTable *table = g_new0(SocketTable, 1);
	table->by_inode = g_hash_table_new_full(NULL, NULL, NULL, socket_info_free);
	return table;
}

void socket_table_free(SocketTable *table)
{
	g_hash_table_unref(table->by_inode);
	g_free(table);
}

int64_t socket_table_spent_ns(const SocketTable *table)
{
	return table->spent_ns;
}

bool parse_socket_link(const char *link, uint64_t *inode)
{
	return link && sscanf(link, "socket:[%" SCNu64, inode) == 1;
}

/* A socket that is in no table gets a row too, so that it is not looked for at every shot. */
static GPtrArray *list_its_kind(const Task *task, const char *protocol, uint64_t inode,
				bool with_traffic)
{
	GPtrArray *sockets = g_ptr_array_new_with_free_func(socket_info_free);
	bool is_inet = g_str_has_prefix(protocol, "tcp") || g_str_has_prefix(protocol, "udp");
	if (g_str_has_prefix(protocol, "unix")) {
		list_unix_sockets(task, inode, sockets);
	} else if (is_inet) {
		g_autofree char *file =
			g_strdup_printf("%.3s%s", protocol, strchr(protocol, '6') ? "6" : "");
		list_inet_sockets(task, file, inode, with_traffic, sockets);
	}
	SocketInfo unlisted = { inode, g_strconcat(protocol, " socket", NULL), RESOURCE_SOCKET,
				.is_unsettled = is_inet };
	g_ptr_array_insert(sockets, 0, g_memdup2(&unlisted, sizeof unlisted));
	return sockets;
}

static void read_again(SocketTable *table, const Task *task, int fd, uint64_t inode,
		       bool with_traffic)
{
	int64_t began_ns = now_ns();
	g_autofree char *path = task_path(task, "fd/%d", fd);
	char name[32] = "";
	if (budget_left_ns(&table->budget, began_ns) <= 0 ||
	    getxattr(path, "system.sockprotoname", name, sizeof name - 1) < 0)
		return;
	if (g_hash_table_size(table->by_inode) > MAX_REMEMBERED)
		g_hash_table_remove_all(table->by_inode);
	g_autofree char *protocol = g_ascii_strdown(name, -1);
	g_autoptr(GPtrArray) sockets = list_its_kind(task, protocol, inode, with_traffic);
	g_ptr_array_set_free_func(sockets, NULL);
	int64_t read_ns = now_ns();
	for_each (SocketInfo, info, sockets) {
		info->read_ns = read_ns;
		g_hash_table_insert(table->by_inode, GSIZE_TO_POINTER(info->inode), info);
	}
	budget_charge(&table->budget, began_ns);
	table->spent_ns += now_ns() - began_ns;
}

const SocketInfo *socket_table_find(SocketTable *table, const Task *task, int fd, uint64_t inode,
				    int64_t since_ns)
{
	const SocketInfo *known = g_hash_table_lookup(table->by_inode, GSIZE_TO_POINTER(inode));
	if (known && (!since_ns || has_traffic_since(known, since_ns)) &&
	    (!known->is_unsettled || now_ns() - known->read_ns < UNSETTLED_LIFETIME_NS))
		return known;
	read_again(table, task, fd, inode, since_ns);
	return g_hash_table_lookup(table->by_inode, GSIZE_TO_POINTER(inode));
}
