/* The values that were read in a sample's frames. Part of profile.h. */
#pragma once

#include "base/base.h"

typedef enum {
	VALUE_CURRENT,
	VALUE_AT_ENTRY, /* as it was passed; the function may have changed it since */
	VALUE_OPTIMISED_OUT,
	VALUE_NOT_READ, /* the thread had moved on, or did not show a register */
	VALUE_ABSENT, /* there is no such thing, and the text says why */
	VALUE_OVER_LIMIT,
	VALUE_STATE_COUNT,
} ValueState;

/* As the JSON spells them. */
extern const char *const value_state_names[VALUE_STATE_COUNT];

enum { MAX_VALUE_BYTES = 256, MAX_ARGUMENTS = 32, MAX_FRAMES_WITH_ARGUMENTS = 200 };

typedef struct {
	uint32_t id;
	uint32_t depth; /* of its frame in the stack */
	const char *path; /* "sql", or "p->sql" */
	const char *text; /* never NULL; "(not read)" and the like where there is no value */
	ValueState state;
	bool is_string;
} Reading;

typedef struct {
	uint32_t id, count;
	const Reading *readings[];
} ReadingList;

static inline bool is_value(ValueState state)
{
	return state == VALUE_CURRENT || state == VALUE_AT_ENTRY;
}

/* There was a value, and it could have been any. */
static inline bool is_unknown_value(ValueState state)
{
	return !is_value(state) && state != VALUE_ABSENT;
}

/* The text of a state that has none of its own. */
const char *lack_of_value(ValueState state);
