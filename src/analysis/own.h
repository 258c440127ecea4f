/* Tells the user's own code from libraries and runtimes. */
#pragma once

#include "profile/profile.h"

/* From the most to the least likely to be the user's to change. */
typedef enum {
	TIER_OWN, /* the user's sources and scripts, and modules outside the system's folders */
	TIER_LIBRARY, /* installed programs, libraries and scripts */
	TIER_RUNTIME, /* libc, a language's standard library, an interpreter */
	TIER_KERNEL,
	TIER_COUNT,
} Tier;

/* The tier of each frame, by its id. Free it with g_free. */
Tier *judge_frames(const Profile *profile);
/* The same by paths and names alone, whatever the samples show. */
Tier *judge_frames_by_path(const Profile *profile);

/* The index of the deepest frame of the best tier that the stack has: where its owner would say
 * that the thread is. A shell's line gives way to named code in the program that it started. */
uint32_t innermost_own_frame(const Tier *tiers, const Stack *stack);

/* Whether a frame is on the way from the root to that one, and as much the user's. */
static inline bool is_on_own_path(const Tier *tiers, const Stack *stack, uint32_t innermost,
				  uint32_t index)
{
	const Frame *frame = stack->frames[index];
	return index >= innermost && (tiers[frame->id] == tiers[stack->frames[innermost]->id] ||
				      frame->language == LANGUAGE_SHELL);
}

bool is_libc(const Module *module);
/* The interpreter itself, or one of the modules that come with it. */
bool is_part_of_interpreter(const Module *module);

/* Whether its function has no symbol, and so is named after its module: "libz.so.1+0x3a0". */
bool is_nameless(const Frame *frame);
/* For a nameless frame, its nearest caller that has a name and is no runtime; otherwise NULL. */
const Frame *named_caller(const Tier *tiers, const Stack *stack, uint32_t index);
