#include "wait/unix_sockets.h"

#include <inttypes.h>
#include <linux/unix_diag.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

#include "wait/socket_diag.h"

enum { DIAG_LISTEN = 10, FLAG_LISTENS = 0x10000 };

typedef struct {
	GPtrArray *sockets;
	GHashTable *by_inode;
	GHashTable *listeners; /* by the inode of each that waits to be accepted */
} Listing;

/* An accepted socket bears its listener's name, and the one that connected has none. */
static SocketInfo describe(uint64_t inode, const char *name, bool listens)
{
	return (SocketInfo){
		inode,
		g_strconcat("unix ", name && *name ? name : "socket", NULL),
		!name || !*name ? RESOURCE_SOCKET
		: listens	? RESOURCE_LISTENER
				: RESOURCE_CLIENT,
		.has_traffic = true,
		.connected = !listens || !name || !*name,
	};
}

static void take_socket(void *context, const DiagReply *reply)
{
	Listing *listing = context;
	const struct unix_diag_msg *body = reply->body;
	size_t size;
	const char *bytes = diag_attribute(reply, UNIX_DIAG_NAME, &size);
	g_autofree char *name =
		size ? g_strdup_printf("%c%.*s", *bytes ?: '@', (int)size - 1, bytes + 1) : NULL;
	SocketInfo info =
		describe(body->udiag_ino, name,
			 body->udiag_state == DIAG_LISTEN || body->udiag_type == SOCK_DGRAM);
	const uint32_t *peer = diag_attribute(reply, UNIX_DIAG_PEER, &size);
	info.peer_inode = peer ? *peer : 0;
	info.is_unsettled = !info.peer_inode && info.kind == RESOURCE_SOCKET;
	const struct unix_diag_rqlen *queues = diag_attribute(reply, UNIX_DIAG_RQLEN, &size);
	info.has_unreceived = queues && info.connected && queues->udiag_wqueue;

	SocketInfo *kept = g_memdup2(&info, sizeof info);
	g_ptr_array_add(listing->sockets, kept);
	g_hash_table_insert(listing->by_inode, GSIZE_TO_POINTER(info.inode), kept);
	const uint32_t *unaccepted = diag_attribute(reply, UNIX_DIAG_ICONS, &size);
	for (size_t i = 0; i < size / sizeof *unaccepted; i++)
		g_hash_table_insert(listing->listeners, GUINT_TO_POINTER(unaccepted[i]), kept);
}

static void link_ends(const Listing *listing)
{
	for_each (SocketInfo, info, listing->sockets) {
		const SocketInfo *listener =
			g_hash_table_lookup(listing->listeners, GSIZE_TO_POINTER(info->inode));
		if (listener) {
			info->is_unaccepted = true;
			info->peer_inode = listener->inode;
		}
		const SocketInfo *peer =
			g_hash_table_lookup(listing->by_inode, GSIZE_TO_POINTER(info->peer_inode));
		if (info->kind != RESOURCE_SOCKET || !peer ||
		    (peer->kind != RESOURCE_LISTENER && peer->kind != RESOURCE_CLIENT))
			continue;
		info->kind = RESOURCE_OUTGOING;
		g_free(info->description);
		info->description = g_strdup(peer->description);
	}
}

bool parse_unix_socket(const char *line, SocketInfo *info)
{
	unsigned flags, type;
	uint64_t inode;
	int length = 0;
	if (sscanf(line, "%*s %*s %*s %x %x %*s %" SCNu64 " %n", &flags, &type, &inode, &length) !=
	    3)
		return false;
	*info = describe(inode, length ? line + length : NULL,
			 flags & FLAG_LISTENS || type == SOCK_DGRAM);
	return true;
}

static void read_table(const Task *task, GPtrArray *sockets)
{
	g_autofree char *text = task_read_file(task, "net/unix", NULL);
	char *rest = text;
	for (const char *line; (line = strsep(&rest, "\n"));) {
		SocketInfo info;
		if (parse_unix_socket(line, &info))
			g_ptr_array_add(sockets, g_memdup2(&info, sizeof info));
	}
}

void list_unix_sockets(const Task *task, uint64_t inode, GPtrArray *sockets)
{
	struct unix_diag_req request = {
		.sdiag_family = AF_UNIX,
		.udiag_states = ~0u,
		.udiag_show =
			UDIAG_SHOW_NAME | UDIAG_SHOW_PEER | UDIAG_SHOW_ICONS | UDIAG_SHOW_RQLEN,
	};
	g_autoptr(GHashTable) by_inode = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) listeners = g_hash_table_new(NULL, NULL);
	Listing listing = { sockets, by_inode, listeners };
	diag_ask(&(DiagRequest){ &request, sizeof request, sizeof(struct unix_diag_msg), true },
		 take_socket, &listing);
	link_ends(&listing);
	if (g_hash_table_contains(by_inode, GSIZE_TO_POINTER(inode)))
		return;
	g_ptr_array_set_size(sockets, 0);
	read_table(task, sockets);
}
