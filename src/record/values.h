/* Reads what --split and --args ask for, at the only time that it is true: while the thread stands
 * still. No thread is ever held while DWARF is loaded; a value that would need that is not read. */
#pragma once

#include "profile/value_set.h"
#include "record/parts.h"

/* Of a run */
typedef struct {
	ValuePool *pool; /* NULL if no value is wanted */
	GArray *cold; /* the places whose DWARF was needed while a thread was held */
	bool was_cold; /* since the last values_take_news */
	uint32_t splits_with_symbols; /* a bit for each that an image has a function for */
} Values;

/* Of a process: which of its mappings have been searched for the splits' functions */
typedef struct {
	uint32_t program, generation;
} ValueSearches;

void values_init(Values *values, const RecordOptions *options);
void values_clear(Values *values);

/* Ahead of a walk, loads the DWARF that the splits will need. */
void values_prepare(WatchedProcess *process);
/* Between pauses, loads what was found to be lacking. */
void values_warm_up(Sampler *sampler);
/* Whether a value has gone unread for that reason, since the last call. */
bool values_take_news(Values *values);

struct Walk;
/* For a walk that has its frames. */
void read_values(struct Walk *walk, bool stands_still);
/* Replaces the sets of the locations with references to those that are kept. */
void keep_values(Sampler *sampler, GArray *locations);
void release_values(GArray *locations);
