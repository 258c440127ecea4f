#include "wait/descriptors.h"

#include "process/descriptor.h"

static bool explain_socket(const WaitContext *context, int fd, Wait *wait)
{
	Resource *resource = &wait->resource;
	const SocketInfo *info =
		socket_table_find(context->sockets, context->task, fd, resource->inode, 0);
	wait->kind = WAIT_SOCKET;
	wait->lifetime_ns = !info || info->is_unsettled ? ONE_SHOT_NS : 0;
	resource->kind = info ? info->kind : RESOURCE_SOCKET;
	if (!info)
		return false;
	g_free((char *)resource->label);
	resource->label = g_strdup(info->description);
	lead_to_peer(&wait->lead, info);
	return info->connected;
}

static void explain_file(const WaitContext *context, int fd, Wait *wait)
{
	Resource *resource = &wait->resource;
	Descriptor descriptor = descriptor_of(context->task, fd);
	bool is_pipe = descriptor.kind == DESCRIPTOR_PIPE;
	wait->kind = g_str_has_prefix(resource->label, "pipe:") ? WAIT_PIPE : WAIT_FILE;
	resource->kind = is_pipe ? RESOURCE_PIPE : RESOURCE_FILE;
	resource->inode = descriptor.inode;
	resource->is_for_writing &= is_pipe;
	if (is_pipe)
		wait->lead = (Lead){ LEAD_PIPE, .link = g_strdup(resource->label) };
}

bool explain_descriptor(const WaitContext *context, int fd, bool is_for_writing, Wait *wait)
{
	const char *link = wait->resource.label = task_descriptor_target(context->task, fd);
	wait->resource.is_for_writing = is_for_writing;
	if (parse_socket_link(link, &wait->resource.inode))
		return explain_socket(context, fd, wait);
	if (context->task->is_dead)
		wait->resource.label = g_strdup_printf("descriptor %d", fd);
	if (!link)
		wait->kind = WAIT_OTHER;
	else if (g_str_has_prefix(link, "anon_inode:"))
		wait->kind = WAIT_EVENT;
	else if (g_str_has_prefix(link, "/dev/pt") || g_str_has_prefix(link, "/dev/tty"))
		wait->kind = WAIT_TERMINAL;
	else
		explain_file(context, fd, wait);
	return false;
}
