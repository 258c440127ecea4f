#include "wait/wait.h"

#include <inttypes.h>

void wait_clear(Wait *wait)
{
	g_free((char *)wait->resource.label);
	g_free(wait->lead.link);
}

void lead_to_peer(Lead *lead, const SocketInfo *info)
{
	g_clear_pointer(&lead->link, g_free);
	lead->kind = !info->peer_inode	   ? LEAD_NONE
		     : info->is_unaccepted ? LEAD_LISTENER
					   : LEAD_SOCKET;
	if (lead->kind)
		lead->link = g_strdup_printf("socket:[%" PRIu64 "]", info->peer_inode);
}
