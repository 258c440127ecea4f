/* What a recording is made of. Those that have a release function are reference-counted boxes
 * (g_rc_box_acquire). Of an image they hold only the label and the questions that naming will ask,
 * never the file. */
#pragma once

#include "analysis/task_samples.h"
#include "process/address_space.h"
#include "profile/location.h"
#include "record/process_record.h"
#include "wait/wait.h"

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
GHashTable *raw_stack_pool_new(void);
/* Equal stacks are one, which leaves the pool with its last reference. */
RawStack *raw_stack_intern(GHashTable *pool, const Location *locations, uint32_t count,
			   StackEnd end, FileSubject subject);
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

/* A Sample to be, whose stack may come later. */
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

/* Where some of a process's tasks stand. */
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
