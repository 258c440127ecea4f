/* Samples whose stacks read the same, line for line. */
#pragma once

#include "analysis/view.h"

typedef struct {
	const Stack *stack; /* one of them */
	bool idle; /* and so not ranked */
	uint64_t samples;
	GPtrArray *rows; /* of Sample */
} StackGroup;

/* Of StackGroup: the ranked ones, commonest first, and then the idle ones. With
 * `fold_interpreter`, what an interpreter does on behalf of a script makes no difference. */
GPtrArray *group_stacks(const Selection *selection, bool fold_interpreter, bool by_arguments);

/* Whether two frames of a stack would be listed alike. */
bool frames_read_alike(const Frame *a, const Frame *b);
