/* Tells the user's own code from libraries and runtimes, by paths and names alone. */
#pragma once

#include "profile/profile.h"

/* From the most to the least likely to be the user's to change. */
typedef enum {
	TIER_OWN, /* the user's sources and scripts, and modules outside the system's folders */
	TIER_LIBRARY, /* installed programs, libraries and scripts */
	TIER_RUNTIME, /* libc, a language's standard library, an interpreter */
	TIER_COUNT,
} Tier;

/* The tier of each frame, by its id. Free it with g_free. */
Tier *judge_frames(const Profile *profile);

/* The index of the deepest frame of the best tier that the stack has: where its owner would say
 * that the thread is. */
uint32_t innermost_own_frame(const Tier *tiers, const Stack *stack);

/* The interpreter itself, or one of the modules that come with it. */
bool is_part_of_interpreter(const Module *module);

/* Whether its function has no symbol, and so is named after its module: "libz.so.1+0x3a0". */
bool is_nameless(const Frame *frame);
