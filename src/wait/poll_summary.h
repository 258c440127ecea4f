/* What the sockets of one event loop come to. */
#pragma once

#include "wait/poll_sets.h"

/* All zeros is the empty one. */
typedef struct {
	PollCounts counts;
	char *listener,
		*outgoing; /* the description of one of each; of one that owes a reply, if any */
	Lead lead; /* to that one's peer */

	/* Unix sockets keep no times. But a peer that gets a new connection for each request owes a
	 * reply on every one that is open. */
	GHashTable *unix_peers; /* the description of each outgoing one, by inode */
	GHashTable *per_request; /* descriptions of which one has been closed */
} PollSummary;

void poll_summary_clear(PollSummary *summary);
/* `members` is of PollMember. Fails, changing nothing, if some socket cannot be told for now. */
bool poll_summary_update(PollSummary *summary, const WaitContext *context, const GArray *members);
void poll_summary_describe(const PollSummary *summary, Wait *wait);

/* Of PollMember: those of these descriptors (of int) that are sockets. */
GArray *find_sockets(const Task *task, const GArray *fds);
