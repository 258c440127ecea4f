/* Goes through the shots in which some thread waits for a party, to see what that party was doing
 * in the same shot. */
#pragma once

#include "profile/profile.h"

typedef struct {
	uint64_t shot;
	uint32_t weight; /* of a vast run only every so many shots are visited */
	GPtrArray *waiters; /* of Sample: the rows of this shot that have a party */

	const Profile *profile;
	uint64_t next_shot;
	guint next_row;
	GHashTable *by_tid, *by_pid;
} Moments;

Moments *moments_new(const Profile *profile);
void moments_free(Moments *moments);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Moments, moments_free)

/* while (moments_next(moments)) */
bool moments_next(Moments *moments);

/* Of Sample: this shot's rows of a process. NULL if it has never had one. */
const GPtrArray *moment_rows_of(Moments *moments, int pid);

/* Follows a wait from one party to the next: for (Chain chain = { waiter }; chain_next(...);) */
typedef struct {
	const Sample *waiter;
	const Party *party;
	Sample *row; /* the party's; NULL for an outsider, or if the shot has none */
	bool has_come_round; /* to a row that was in it before, where it ends */
	uint32_t length;
	const Sample *passed[MAX_CHAIN];
} Chain;

bool chain_next(Chain *chain, Moments *moments);
