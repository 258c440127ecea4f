/* The samples of a run before they are named. Whatever only dropped shots refer to is freed, so a
 * run that is thinned as it grows stays the same size. Of an image it holds only the label and the
 * questions that naming will ask, never the file. */
#pragma once

#include "profile/location.h"
#include "record/process_record.h"
#include "wait/waiting.h"

enum { MAX_ROWS = 2000000 };

/* The next three are reference-counted boxes (g_rc_box_acquire). */

typedef struct {
	ProcessRecord *process;
	pid_t tid;
	char name[THREAD_NAME_SIZE];
	char *script_name; /* which is shown instead; may be NULL */
	uint64_t run_ns, runnable_ns; /* since it was first seen */
	int64_t first_seen_ns, last_seen_ns;
	uint32_t undecided_in_pass;
} ThreadRecord;

typedef struct {
	GHashTable *pool;
	guint hash;
	StackEnd end;
	uint32_t count;
	Location locations[];
} RawStack;

typedef struct {
	Wait wait;
	LoadedImage futex_home; /* the image whose data holds the futex, if any */
} WaitRecord;

ThreadRecord *thread_record_new(ProcessRecord *process, pid_t tid);
void thread_record_release(ThreadRecord *record);
void raw_stack_release(RawStack *stack);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RawStack, raw_stack_release)
WaitRecord *wait_record_new(Wait wait, AddressSpace *space);
void wait_record_release(WaitRecord *record);

/* A Sample to be. Also a reference-counted box, because its stack may come later. */
typedef struct {
	uint32_t shot, count; /* the count is 0 once it has been dropped */
	int64_t captured_ns; /* when the stack was taken */
	ThreadRecord *thread;
	RawStack *stack; /* NULL while it is pending */
	WaitRecord *wait; /* NULL unless it is blocked */
	const char *syscall;
	ThreadState state;
	pid_t holder_tid;
	int window;
	bool undecided; /* whether it lies in a window */
} Row;

void row_release(Row *row);

typedef struct {
	int64_t time_ns;
	double weight; /* in proportion to the time that it stands for */
	uint32_t undecided_rows;
	bool counts; /* with windows: once a row of it is kept */
} Shot;

typedef struct {
	GArray *shots; /* of Shot */
	GPtrArray *rows; /* of Row, by shot */
	GPtrArray *undecided; /* of Row; NULL without windows */
	uint32_t counted_shots, passes;
	GHashTable *stacks;
} Recording;

Recording *recording_new(bool has_windows);
void recording_free(Recording *recording);

RawStack *recording_stack(Recording *recording, const Location *locations, uint32_t count,
			  StackEnd end);

Shot *shot_at(const Recording *recording, uint32_t index);
void recording_begin_shot(Recording *recording, int64_t time_ns);
/* Sets the weight of the newest shot, and adds to that of the one before. */
void recording_weigh_shots(Recording *recording, double newest, double more_for_last);
/* A row in the newest shot. The recording holds the only reference. */
Row *recording_add_row(Recording *recording, ThreadRecord *thread, ThreadState state);
/* Says that a thread is where it was in `last`, by counting that row again if possible. */
Row *recording_repeat_row(Recording *recording, Row *last, pid_t holder_tid);
/* Keeps or drops a row that was undecided. */
void recording_decide(Recording *recording, Row *row, bool keep);

/* Drops every other shot, beginning with the first or the second. */
void recording_halve(Recording *recording, bool keep_first);
/* Drops the shots that turned out to lie in no window. */
void recording_compact(Recording *recording);
void recording_clear(Recording *recording);

/* Makes at most `wanted` picks, evenly by weight, so a heavy shot can be picked several times.
 * Element i of the result, which has one more than there are shots, is how many picks fell before
 * shot i. */
uint32_t *recording_pick_shots(const Recording *recording, uint32_t wanted);
