/* Goes through the calls of one stack, from the leaf, for the values that are wanted. A split is of
 * the innermost call that it matches. */
#pragma once

#include "profile/split.h"
#include "profile/value_set.h"

typedef struct {
	const WantedValues *wanted;
	uint32_t splits_done, splits_due; /* a bit for each */
	uint32_t calls_seen;
} ValueSearch;

/* One call, in any language. */
typedef struct {
	size_t count;
	const char *names[MAX_ARGUMENTS];
	/* `split` is NULL for the argument itself. */
	void (*read)(void *context, size_t index, const Split *split, Value *value);
	void *context;
	const char *obstacle; /* why its arguments are not known, or NULL */
} CallArguments;

bool search_goes_on(const ValueSearch *search);
/* Moves on to the next call, and returns whether anything is wanted of it. */
bool search_enter_call(ValueSearch *search, const char *function, const char *full_name);
/* Reads that into the set, which may be NULL as yet. */
void search_read_call(const ValueSearch *search, const CallArguments *call, uint32_t inlining,
		      ValueSet **set);
