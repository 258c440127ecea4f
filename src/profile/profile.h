/* A run with every address named: what all reports are made from, whether it was just recorded or
 * read from a file. A profile owns all that it points to. Its strings are interned, so equal
 * strings are equal pointers; they are valid UTF-8, and NULL when unknown. */
#pragma once

#include "base/warnings.h"
#include "profile/languages.h"
#include "profile/readings.h"
#include "profile/waits.h"

/* Why a walk ended. Only a stack that ends at its root is complete. */
typedef enum {
	END_ROOT,
	END_NO_UNWIND_INFO,
	END_BAD_UNWIND_INFO,
	END_UNKNOWN_CODE, /* an address in no file that we could open */
	END_UNKNOWN_REGISTER, /* a blocked thread's frame pointer could not be established */
	END_UNREADABLE_STACK, /* past the copy, or unmapped */
	END_TOO_DEEP,
	END_MISSED, /* the thread changed state or exited before its stack was copied */
	END_NOT_PAUSED, /* it was running, and could not or should not be paused */
	END_KERNEL, /* in the kernel, where an unprivileged perf event sees nothing */
	END_COUNT,
} StackEnd;

typedef enum {
	WINDOW_KEPT,
	WINDOW_CANCELLED,
	WINDOW_TOO_FAST,
	WINDOW_UNFINISHED,
	WINDOW_OUTCOME_COUNT,
} WindowOutcome;

/* As the JSON spells them. */
extern const char *const stack_end_names[END_COUNT];
extern const char *const window_outcome_names[WINDOW_OUTCOME_COUNT];

#define NO_ADDRESS UINT64_MAX
#define NO_WINDOW (-1)

typedef struct {
	uint32_t id;
	const char *name;
	const char *path;
	const char *build_id;
	bool is_interpreter; /* it runs the scripts whose frames this profile holds */
} Module;

/* A source line, as the processes that ran it could read it. */
typedef struct {
	const char *text; /* safe to print; never saved */
	const char *digest; /* see source_digest; NULL if anyone can read the file */
	bool is_restricted; /* denied, or in another root: the path alone gives no right to it */
} Quote;

typedef struct {
	uint32_t id;
	const char *function; /* never NULL: "libruby.so.3.1+0x249530" or "[unknown]" at worst */
	const char *full_name;
	const char *file;
	uint32_t line; /* 0 when unknown */
	const Module *module; /* NULL for scripts and for code in no file */
	uint64_t address; /* in the ELF file; in a caller, the last byte of the call */
	uint64_t offset; /* of the address in its enclosing machine-code function, or NO_ADDRESS */
	bool inlined;
	Language language;
	Quote quote; /* no part of its identity */
} Frame;

static inline const char *module_name_of(const Frame *frame)
{
	return frame->module ? frame->module->name : NULL;
}

typedef struct {
	uint32_t id;
	StackEnd end;
	uint32_t depth; /* at least 1: a stack that was not seen has one frame such as "[kernel]" */
	const Frame *frames[]; /* leaf first */
} Stack;

typedef struct ProfileProcess {
	uint32_t id;
	uint32_t run; /* which of several merged runs it belongs to */
	const char *host; /* after a merge; otherwise NULL, and the summary has it */
	int pid, ppid;
	uint32_t reuse; /* how many others in its run had that pid before it */
	uint64_t start_ticks; /* by which it is known again in a later part; 0 when unknown */
	char **command; /* the last that was seen; set with profile_set_command */
} ProfileProcess;

typedef struct {
	uint32_t id;
	const ProfileProcess *process;
	int tid;
	uint32_t tid_reuse; /* how many others in its process had that id before it */
	const char *name;
	double cpu_seconds; /* while it was watched; negative when unknown */
	double runnable_seconds; /* ready to run but waiting for a CPU; negative when unknown */
	uint64_t turns; /* how often it was put on a CPU; 0 when unknown */
	const char *signal, *signal_cause; /* in a core, of the thread that crashed */
} ProfileThread;

/* What a process has rewritten its command line to say. A row of its own, so that it can be masked.
 */
typedef struct {
	uint32_t id;
	const char *text;
} Title;

/* One thread in `count` consecutive shots, between which it did not run. Or so many tasks, not
 * always the same ones, that stood at one stack in each of those shots. */
typedef struct {
	uint32_t shot, count;
	double time; /* seconds from the start of the run */
	const ProfileThread *thread;
	const Stack *stack;
	ThreadState state;
	WaitKind wait;
	const char *syscall, *wchan;
	const Resource *resource; /* also of a call that is running; NULL when unknown */
	const Party *awaited; /* NULL when unknown */
	const Title *title;
	const ReadingList *readings; /* NULL if it has none */
	bool idle;
	int window;
	double last_time; /* of its last shot; 0 if that is its first, or is unknown */
	bool is_continued; /* it is in the same wait as in its last row, which only looked different
			    */
	uint32_t waits; /* how often a running thread has waited in its life; 0 when unknown */

	uint32_t tasks; /* 0 for a thread */
	bool is_unbroken; /* their wait lasted throughout the run */
	const char *reason; /* such as "chan receive"; NULL for a task that is on a thread */
	const Frame *created_by; /* a go statement, or NULL */
} Sample;

typedef struct {
	int tid;
	double start, seconds;
	WindowOutcome outcome;
} Window;

/* Over all windows, including those past the limit of the table. */
typedef struct {
	const char
		*description; /* such as "begin timer_set, end timer_fire"; NULL without windows */
	uint64_t counts[WINDOW_OUTCOME_COUNT];
	uint64_t lost_events;
	double watched_fraction; /* of the run; the counts are of that part alone */
	double median_seconds, p99_seconds, longest_seconds; /* of the kept ones */
} WindowSummary;

/* A negative number is unknown. */
typedef struct {
	char **command; /* set with profile_set_command */
	int pid;
	const char *host;
	const char *architecture; /* as uname names it */
	const char *started; /* ISO 8601, UTC */
	double start_time; /* the same in seconds from 1970, to the millisecond */
	const char *method; /* "pause", "no-pause", "pause-all" or "core" */
	bool launched;
	int exit_code; /* 128 + the signal for a program that was killed */
	int64_t seed;
	uint32_t runs; /* more than 1 after a merge, whose shots are numbered on and times added */
	uint32_t shots;
	double independent_shots; /* fewer, if some stand for others that could not be taken */
	double wall_seconds, cpu_seconds, runnable_seconds;
	double unseen_seconds; /* for which stackshot was suspended or held up */
	double unseen_running_seconds; /* that the kernel counts and the samples do not show */
	uint64_t pauses, ticks, mended_calls, shortened_transfers;
	double pause_median_us, pause_max_us;
	double paused_fraction; /* of the wall time, for the thread that was paused most */
	double cost_fraction; /* likewise, of pauses, ticks and edges together */

	/* Which values were read: each FUNCTION:ARGUMENT (or NULL), and whether all arguments. */
	char **splits;
	bool has_arguments;

	/* With --every: which recording it is from, its first part, and how many it has. */
	const char *recording;
	uint32_t part, parts;

	/* See cut.h. */
	bool is_cut;
	double cut_seconds; /* that came before it */
	double share_of_turns; /* of those that its threads have */
} Summary;

/* In seconds from the start of a run */
typedef struct {
	double from, to;
} Period;

/* Merged runs are joined end to end, whatever lay between them. */
static inline bool goes_by_clock(const Summary *summary)
{
	return summary->start_time > 0 && summary->runs == 1;
}

static inline bool is_of_core(const Summary *summary)
{
	return !g_strcmp0(summary->method, "core");
}

/* Where a profile came from, which decides what files it may have quoted. */
typedef struct {
	bool is_saved;
	bool has_our_rights; /* we are an ordinary user, and the run is ours */
	const char *folder; /* the one that holds the run, without links, if the run is ours */
} Origin;

typedef struct Profile {
	Origin origin;
	Summary summary;
	WindowSummary window_summary;
	/* Tables of pointers, in which an element's id is its index. */
	GPtrArray *modules, *frames, *stacks, *processes, *threads, *resources, *parties, *titles,
		*readings, *reading_lists;
	GArray *samples; /* of Sample, in order of shot */
	GArray *windows; /* of Window */
	/* Goroutines and asyncio tasks. A group is those of a process that began in one function,
	 * and stands where a thread would, with a tid of 0. */
	GArray *task_samples;
	GPtrArray *task_groups;
	struct Profile *of_tasks; /* see profile_of_tasks */
	const struct Profile *whole; /* NULL but in that */
	struct Excerpt *excerpt; /* see profile_during */
	Warnings *warnings;
	struct ProfileIndex *index;
	struct Secrets *secrets; /* see secrets.h */
} Profile;

Profile *profile_new(void);
void profile_free(Profile *profile);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Profile, profile_free)

/* Takes any bytes, and NULL. */
const char *profile_intern(Profile *profile, const char *text);
Quote profile_intern_quote(Profile *profile, Quote quote);
/* What holds for both of two interned quotes of one line. */
Quote common_quote(Quote a, Quote b);

/* Each returns the equal row if there is one. The strings passed in need not be interned. */
Module *profile_add_module(Profile *profile, const char *name, const char *path,
			   const char *build_id);
const Frame *profile_add_frame(Profile *profile, const Frame *frame);
const Stack *profile_add_stack(Profile *profile, const Frame *const *frames, uint32_t depth,
			       StackEnd end);
ProfileProcess *profile_add_process(Profile *profile, uint32_t run, int pid, uint32_t reuse);
ProfileThread *profile_add_thread(Profile *profile, const ProfileProcess *process, int tid,
				  uint32_t tid_reuse);
const ProfileThread *profile_add_task_group(Profile *profile, const ProfileProcess *process,
					    const char *root);
/* These take NULL too. The rows that they point to must be the profile's own. */
const Resource *profile_add_resource(Profile *profile, const Resource *resource);
const Party *profile_add_party(Profile *profile, const Party *party);
const Title *profile_add_title(Profile *profile, const char *text);
const Reading *profile_add_reading(Profile *profile, const Reading *reading);
/* NULL for none. */
const ReadingList *profile_add_reading_list(Profile *profile, const Reading *const *readings,
					    uint32_t count);

/* To the task samples, if it has tasks. */
void profile_add_sample(Profile *profile, const Sample *sample);
/* By shot, should they have been added in another order. */
void profile_sort_samples(Profile *profile);
void profile_set_start(Profile *profile, double start_time);
void profile_set_command(char ***field, char *const *command);

/* The same run with its tasks as its samples, and their groups as its threads. It is borrowed. */
const Profile *profile_of_tasks(const Profile *profile);

static inline bool is_of_tasks(const Profile *profile)
{
	return profile->whole;
}

/* What a row weighs in each of its shots, and in all of them. */
static inline uint64_t samples_per_shot(const Sample *sample)
{
	return MAX(sample->tasks, 1);
}

static inline uint64_t samples_in(const Sample *sample)
{
	return sample->count * samples_per_shot(sample);
}

/* As a mean number of threads or tasks. */
static inline double per_shot(const Profile *profile, uint64_t samples)
{
	return (double)samples / MAX(profile->summary.shots, 1);
}

static inline Sample *profile_sample(const Profile *profile, size_t index)
{
	return &g_array_index(profile->samples, Sample, index);
}

static inline size_t row_index(const Profile *profile, const Sample *row)
{
	return row - profile_sample(profile, 0);
}

/* Visits the rows of profile->samples: for_each_sample (sample, profile) */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define for_each_sample(sample, profile)                                                           \
	for (Sample *sample = (Sample *)(profile)->samples->data;                                  \
	     sample && sample != profile_sample(profile, (profile)->samples->len); sample++)
/* NOLINTEND(bugprone-macro-parentheses) */

static inline uint64_t end_shot(const Sample *sample)
{
	return (uint64_t)sample->shot + sample->count;
}

/* Of two rows of a thread, the first of which may be NULL. */
static inline bool continues_wait(const Sample *before, const Sample *sample)
{
	return sample->is_continued && before && before->stack == sample->stack &&
	       end_shot(before) == sample->shot;
}

static inline const char *waiting_on(const Sample *sample)
{
	return sample->state == STATE_RUNNING ? NULL : resource_label(sample->resource);
}

#define MISSED_FUNCTION "[missed]"

/* The frame may be NULL. */
static inline bool is_miss(const Frame *frame)
{
	return frame && !frame->module && g_str_equal(frame->function, MISSED_FUNCTION);
}

/* It was not walked, so its sample could belong to any code. */
static inline bool is_stackless(const Stack *stack)
{
	return stack->end == END_MISSED || stack->end == END_NOT_PAUSED || stack->end == END_KERNEL;
}

static inline bool is_script_frame(const Frame *frame)
{
	return language_traits[frame->language].is_script;
}

/* The index of the innermost frame outside the kernel. */
static inline uint32_t user_leaf(const Stack *stack)
{
	uint32_t index = 0;
	while (index + 1 < stack->depth && stack->frames[index]->language == LANGUAGE_KERNEL)
		index++;
	return index;
}

static inline bool is_interpreter_frame(const Frame *frame)
{
	return !is_script_frame(frame) && frame->module && frame->module->is_interpreter;
}
