#include "wait/socket_diag.h"

#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <sys/socket.h>
#include <sys/uio.h>

enum { LARGEST_BATCH = 32768 };

void diag_ask(const DiagRequest *request, void (*take)(void *context, const DiagReply *reply),
	      void *context)
{
	struct nlmsghdr header = { NLMSG_LENGTH(request->size), SOCK_DIAG_BY_FAMILY,
				   NLM_F_REQUEST | (request->is_for_all ? NLM_F_DUMP : 0) };
	struct iovec parts[] = { { &header, sizeof header },
				 { (void *)request->body, request->size } };
	auto_close int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
	if (fd < 0 || writev(fd, parts, G_N_ELEMENTS(parts)) < 0)
		return;
	g_autofree struct nlmsghdr *batch = g_malloc(LARGEST_BATCH);
	size_t before_attributes = NLMSG_SPACE(request->reply_size);
	for (ssize_t left; (left = recv(fd, batch, LARGEST_BATCH, MSG_DONTWAIT)) > 0;)
		for (struct nlmsghdr *at = batch; NLMSG_OK(at, left); at = NLMSG_NEXT(at, left)) {
			if (at->nlmsg_type != SOCK_DIAG_BY_FAMILY ||
			    at->nlmsg_len < before_attributes)
				return;
			take(context, &(DiagReply){ NLMSG_DATA(at), (char *)at + before_attributes,
						    at->nlmsg_len - before_attributes });
		}
}

const void *diag_attribute(const DiagReply *reply, unsigned type, size_t *size)
{
	ssize_t left = (ssize_t)reply->attributes_size;
	*size = 0;
	for (const struct rtattr *at = reply->attributes; RTA_OK(at, left); at = RTA_NEXT(at, left))
		if (at->rta_type == type) {
			*size = RTA_PAYLOAD(at);
			return RTA_DATA(at);
		}
	return NULL;
}
