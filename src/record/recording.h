/* The samples of a run before they are named. Whatever only dropped shots refer to is freed, so a
 * run that is thinned as it grows stays the same size. */
#pragma once

#include "record/records.h"

enum { MAX_ROWS = 2000000 };

typedef struct {
	uint32_t shot, count, tasks;
	TaskSite *site;
} TaskRow;

typedef struct {
	int64_t time_ns;
	double weight; /* in proportion to the time that it stands for */
	uint32_t undecided_rows;
	bool counts; /* with windows: once a row of it is kept */
} Shot;

typedef struct {
	GArray *shots; /* of Shot */
	GPtrArray *rows; /* of Row, by shot */
	GArray *task_rows; /* of TaskRow, likewise */
	GPtrArray *undecided; /* of Row; NULL without windows */
	uint32_t counted_shots, passes;
	GHashTable *stacks;
} Recording;

Recording *recording_new(bool has_windows);
void recording_free(Recording *recording);

RawStack *recording_stack(Recording *recording, const Location *locations, uint32_t count,
			  StackEnd end);
RawStack *recording_stack_about(Recording *recording, const RawStack *stack, FileSubject subject);
RawStack *recording_stack_without_values(Recording *recording, const RawStack *stack);

Shot *shot_at(const Recording *recording, uint32_t index);
void recording_begin_shot(Recording *recording, int64_t time_ns);
/* Sets the weight of the newest shot, and adds to that of the one before. */
void recording_weigh_shots(Recording *recording, double newest, double more_for_last);
/* Even if it gets no row; but not with windows. */
void recording_count_newest(Recording *recording);
/* A row in the newest shot. The recording holds the only reference. */
Row *recording_add_row(Recording *recording, ThreadRecord *thread, ThreadState state);
/* Says that a thread is where it was in `last`, by counting that row again if possible. */
Row *recording_repeat_row(Recording *recording, Row *last, WaitRecord *wait, PartyRecord *party);
/* Those that the site has in the newest shot. */
void recording_add_tasks(Recording *recording, TaskSite *site);
/* Keeps or drops a row that was undecided. */
void recording_decide(Recording *recording, Row *row, bool keep);

/* Drops every other shot, beginning with the first or the second. */
void recording_halve(Recording *recording, bool keep_first);
/* Drops the shots that turned out to lie in no window. */
void recording_compact(Recording *recording);
void recording_keep_between(Recording *recording, uint32_t first_shot, uint32_t end_shot);
void recording_clear(Recording *recording);
/* The shots before the first that still lacks a stack. */
uint32_t recording_count_settled(const Recording *recording);

/* Makes at most `wanted` picks, evenly by weight, so a heavy shot can be picked several times.
 * Element i of the result, which has one more than there are shots, is how many picks fell before
 * shot i. */
uint32_t *recording_pick_shots(const Recording *recording, uint32_t wanted);
