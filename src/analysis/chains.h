/* What those were doing whom the outline's rows waited for, as a tree under each row. */
#pragma once

#include "analysis/moments.h"
#include "analysis/outline.h"
#include "analysis/places.h"

typedef struct Link {
	uint64_t samples;
	GPtrArray *children; /* of Link, the largest first */
	/* The first of its kind. Both are NULL in a root, and the party for what the kernel did. */
	const Party *party;
	const Sample *row;
	bool has_several_processes, has_several_threads, has_several_resources;
	bool is_elsewhere; /* than in the process that waits for it */
	bool has_come_round;
} Link;

typedef struct {
	Link roots[OUTLINE_MAX_ROWS]; /* rows that have children have no links */
	KeyedRows *links;
	GHashTable *followed; /* the Resources from which a chain begins */
} Chains;

Chains *chains_new(const Outline *outline, const Selection *selection, const Place *places);
void chains_free(Chains *chains);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Chains, chains_free)

/* The link of just that step, without samples or children. */
Link link_of_step(const Chain *chain);
/* What the kernel does for a sample, where that is worth a link; otherwise NULL. */
const char *kernel_link_name(const Sample *sample);
