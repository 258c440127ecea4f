/* Where the holders were of the locks that threads wait for. */
#pragma once

#include "analysis/places.h"
#include "analysis/view.h"

typedef struct {
	const Resource *resource;
	uint64_t waiting_samples;
	uint64_t shots; /* in which a ranked thread waited for a known holder */
	Place holder; /* its holder's commonest place, and in how many of those shots; may be zeros
		       */
} ContendedLock;

/* The rows are ContendedLocks, the most waited for first. `places` is from place_stacks. */
KeyedRows *find_contended_locks(const Selection *selection, const Place *places);
