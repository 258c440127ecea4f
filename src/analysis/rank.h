/* Counts the samples that contain each call site, line, function, module, thread or process. */
#pragma once

#include "analysis/range.h"

/* The frame that the one at this index calls, or NULL for time on the line itself. A script's line
 * does not call its interpreter: its callee is the next frame that is not the interpreter's. A
 * shell's line is not split by the commands that it runs. */
const Frame *callee_of(const Stack *stack, uint32_t index);

/* Whether a site counts as its callee's caller. A script is not called by its interpreter. */
static inline bool is_caller(const Frame *frame, const Frame *callee)
{
	return callee && !(is_interpreter_frame(frame) && is_script_frame(callee));
}

/* The indexes of the frames whose own time a stack counts as. */
typedef struct {
	uint32_t leaf, user_leaf, innermost_script;
} SelfFrames;

SelfFrames find_self_frames(const Stack *stack);

static inline bool has_self_time(SelfFrames frames, uint32_t index)
{
	return index == frames.leaf || index == frames.user_leaf ||
	       index == frames.innermost_script;
}

/* What stands in for a line where there is none: the offset of the call. Otherwise NO_ADDRESS, also
 * for a function's own time, which would scatter over its instructions. */
static inline uint64_t ranked_offset(const Frame *frame, const Frame *callee)
{
	return !frame->line && callee ? frame->offset : NO_ADDRESS;
}

typedef struct {
	uint32_t id; /* its index in the ranking */
	const Frame *frame; /* one of those in the row; NULL by thread and by process */
	const Frame *callee; /* by site; NULL for time on the line itself */
	const ProfileThread *thread; /* one of those in the row, by thread and by process */
	uint64_t samples; /* each counted once, however deep the recursion */
	uint64_t self_samples;
	double fraction, self_fraction;
	Interval interval;
} RankedRow;

typedef struct {
	RankKey key;
	GPtrArray *rows; /* of RankedRow, most samples first */
	struct RankIndex *index;
} Ranking;

Ranking *rank(const Selection *selection, RankKey key);
void ranking_free(Ranking *ranking);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ranking, ranking_free)

/* The row of the frame at this index of a ranked stack, in a ranking by site, line, function or
 * module. NULL, by module, for a frame in none. */
const RankedRow *ranking_row_at(const Ranking *ranking, const Stack *stack, uint32_t index);
const RankedRow *ranking_row_of(const Ranking *ranking, const Frame *frame, const Frame *callee);
