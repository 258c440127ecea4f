/* The samples of a run before they are named. Whatever only dropped shots refer to is freed, so a
 * run that is thinned as it grows stays the same size. Of an image it holds only the label and the
 * questions that naming will ask, never the file. */
#pragma once

#include "analysis/task_samples.h"
#include "process/address_space.h"
#include "profile/location.h"
#include "record/process_record.h"
#include "wait/wait.h"

enum { MAX_ROWS = 2000000 };

/* The next six are reference-counted boxes (g_rc_box_acquire). */

typedef struct {
	ProcessRecord *process;
	pid_t tid;
	char name[THREAD_NAME_SIZE];
	char *script_name; /* which is shown instead; may be NULL */
	const char *signal; /* these two are as in a ProfileThread */
	char *signal_cause;
	uint64_t run_ns, runnable_ns, turns; /* since it was first seen */
	int64_t first_seen_ns, last_seen_ns;
	uint32_t undecided_in_pass;
} ThreadRecord;

/* Whether what was looked up too late may be believed. Later samples can change that. */
typedef struct {
	bool holds;
} Trust;

/* NULL stands for what was looked up in time. */
static inline bool is_trusted(const Trust *trust)
{
	return !trust || trust->holds;
}

/* See subjects.h. */
typedef struct {
	char *path; /* may be NULL */
	ResourceKind kind;
	Trust *trust;
} FileSubject;

typedef struct {
	GHashTable *pool;
	guint hash;
	StackEnd end;
	FileSubject subject;
	uint32_t count;
	Location locations[];
} RawStack;

typedef struct {
	Wait wait;
	LoadedImage futex_home; /* the image whose data holds the futex, if any */
	Trust *trust_in_kind, *trust_in_resource;
} WaitRecord;

typedef struct PartyRecord {
	Party party; /* it owns the name; the rest of an outsider is in these two */
	WaitRecord *wait; /* a new one whenever the outsider has run */
	struct PartyRecord *awaited;
} PartyRecord;

/* Where a shell script was, within those that led to it. */
typedef struct ScriptLines {
	RawStack *frames;
	ProcessRecord *shell; /* whose right it is to read the script */
	struct ScriptLines *outer;
} ScriptLines;

static inline void *acquire_if_any(void *box)
{
	return box ? g_rc_box_acquire(box) : NULL;
}

ThreadRecord *thread_record_new(ProcessRecord *process, pid_t tid);
void thread_record_release(ThreadRecord *record);
void raw_stack_release(RawStack *stack);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RawStack, raw_stack_release)
/* Takes the wait over. `space` is NULL for an outsider's. */
WaitRecord *wait_record_new(Wait wait, AddressSpace *space);
void wait_record_release(WaitRecord *record);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WaitRecord, wait_record_release)
PartyRecord *party_record_copy(const PartyRecord *borrowed);
bool party_records_equal(const PartyRecord *a, const PartyRecord *b);
void party_record_release(PartyRecord *record);
/* Takes the frames over. */
ScriptLines *script_lines_new(RawStack *frames, ProcessRecord *shell, ScriptLines *outer);
void script_lines_release(ScriptLines *lines);

typedef struct {
	const char *wchan;
	RawStack *frames;
} KernelSide;

/* A Sample to be. Also a reference-counted box, because its stack may come later. */
typedef struct {
	uint32_t shot, count; /* the count is 0 once it has been dropped */
	int64_t captured_ns; /* when the stack was taken */
	ThreadRecord *thread;
	RawStack *stack; /* NULL while it is pending */
	WaitRecord *wait; /* NULL unless it is blocked */
	PartyRecord *party;
	KernelSide kernel;
	ScriptLines *lines;
	char *title; /* a GRefString */
	const char *syscall;
	ThreadState state;
	int window;
	bool undecided; /* whether it lies in a window */
	bool is_continued;
	uint32_t waits;
} Row;

void row_release(Row *row);
/* These take references of their own, and NULL. */
void row_set_party(Row *row, PartyRecord *party);
void row_set_setting(Row *row, char *title, ScriptLines *lines);

/* Where some of a process's tasks stand. A reference-counted box. */
typedef struct {
	ProcessRecord *process;
	RawStack *stack, *creator; /* these and the next four are as in a TaskPlace */
	char *reason;
	uint32_t own;
	bool is_ready, is_on_thread;

	uint32_t tasks, old_tasks; /* in the shot that is being taken */
	TaskHistory history;
	int64_t unbroken_ns;
	guint last_row; /* which thinning may have moved */
} TaskSite;

TaskSite *task_site_copy(const TaskSite *borrowed);
void task_site_release(TaskSite *site);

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
