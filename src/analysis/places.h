/* Counts samples by where their owner would say that they are: the innermost own call site. */
#pragma once

#include "analysis/keyed.h"
#include "analysis/own.h"

typedef struct {
	const Frame *frame, *callee;
	uint64_t group; /* whatever the caller counts separately, such as a lock or a window */
	uint64_t samples;
	const Frame *named_caller; /* if its function has no name */
} Place;

/* The innermost own site of each stack, by its id. Free it with g_free. */
Place *place_stacks(const Profile *profile, const Tier *tiers);

/* Adds samples to the row for this group and site, in a table whose rows begin with a Place. */
void *count_at_place(KeyedRows *table, uint64_t group, const Place *site, uint64_t samples);

/* For g_ptr_array_sort. */
int larger_place_first(const void *left, const void *right);
