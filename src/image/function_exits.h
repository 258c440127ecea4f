/* The places at which a call of a function can be seen to end. */
#pragma once

#include "image/image.h"

typedef enum {
	EXITS_COMPLETE, /* every call that returns does so by one of the listed instructions */
	EXITS_LIKELY, /* it also has a computed jump: a switch, or else a tail call */
	EXITS_INCOMPLETE, /* it tail-calls another file, or its code could not be read */
} ExitCoverage;

typedef struct {
	/* Of uint64_t: its ret instructions, with those of its cold part and of what it tail-calls.
	 */
	GArray *returns;
	ExitCoverage coverage;
	bool jumps_to_entry; /* so reaching its first instruction need not be a new call */
	/* Of uint64_t: where direct calls from other functions of the file resume. Empty if there
	 * are more than MAX_CALLERS. */
	GArray *callers;
} FunctionExits;

enum { MAX_CALLERS = 32 };

FunctionExits *function_exits_find(Image *image, uint64_t entry);
void function_exits_free(FunctionExits *exits);
