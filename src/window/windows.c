#include <inttypes.h>

#include "process/task.h"
#include "window/edge_cost.h"
#include "window/watch.h"

/* By the first, all the processes of an attached run have been seen. */
#define JUDGE_NAMES_AFTER_NS (50 * NS_PER_MS)
enum { WAIT_FOR_NAMES_SECONDS = 10 };

static void learn_missed_return(void *context, pid_t pid, uint64_t return_address)
{
	WindowWatch *watch = context;
	ArmedProcess *process = armed_process(watch, pid);
	if (!process)
		return;
	window_sites_learn_return(process, return_address);
	watch->lacked_slots |=
		process->lacked_slots && !window_sites_see_return(process, return_address);
}

static bool read_word(void *watch, pid_t pid, uint64_t address, uint64_t *word)
{
	ArmedProcess *process = armed_process(watch, pid);
	AddressSpace *space = process ? armed_process_space(process, false) : NULL;
	return space && address_space_read(space, address, word, sizeof *word) == sizeof *word;
}

static bool may_be_caught(void *watch, pid_t pid, uint64_t return_address)
{
	const ArmedProcess *process = armed_process(watch, pid);
	return process && window_sites_with_role(process, ROLE_CATCH) &&
	       window_sites_see_return(process, return_address);
}

WindowWatch *window_watch_new(const RecordOptions *options, ImageCache *images, GError **error)
{
	bool forks = follows_children(options);
	EdgeEvents *events = edge_events_new(forks, options->windows.during, error);
	if (!events)
		return NULL;
	WindowWatch *watch = g_new(WindowWatch, 1);
	*watch = (WindowWatch){
		options,
		{ events, window_names_new(&options->windows, &options->debug), images },
		window_ledger_new(options->windows.slower_than_ns),
		.processes = g_hash_table_new_full(NULL, NULL, NULL, armed_process_free),
		.refused = g_hash_table_new(NULL, NULL),
		.follows_forks = forks,
		.edge_ns = measure_edge_ns(),
		.costs = g_array_new(FALSE, FALSE, sizeof(EdgeCost)),
	};
	watch->pairs = window_pairs_new(
		watch->ledger, &options->windows,
		(CallObserver){ learn_missed_return, read_word, may_be_caught, watch });
	return watch;
}

void window_watch_free(WindowWatch *watch)
{
	if (!watch)
		return;
	g_hash_table_unref(watch->processes);
	g_hash_table_unref(watch->refused);
	g_array_unref(watch->costs);
	window_pairs_free(watch->pairs);
	window_ledger_free(watch->ledger);
	window_names_free(watch->arming.names);
	edge_events_free(watch->arming.events);
	g_clear_error(&watch->error);
	g_free(watch->unwatched);
	g_free(watch);
}

static bool has_no_error(const WindowWatch *watch, GError **error)
{
	if (watch->error)
		g_propagate_error(error, g_error_copy(watch->error));
	return !watch->error;
}

void window_watch_start_counting(WindowWatch *watch)
{
	if (watch->options->delay_ns)
		window_ledger_ignore_before(watch->ledger, now_ns() + watch->options->delay_ns);
}

bool window_watch_attach(WindowWatch *watch, pid_t pid, GError **error)
{
	window_watch_drain(watch);
	ArmedProcess *process = armed_process(watch, pid) ?: window_watch_adopt(watch, pid, error);
	if (!process)
		return false;
	window_watch_search(watch, process, 0);
	watch->attached_ns = now_ns();
	window_watch_start_counting(watch);
	return has_no_error(watch, error);
}

static gboolean may_yet_have_names(void *pid, void *process, void *watch)
{
	return !window_names_are_hopeless(((WindowWatch *)watch)->arming.names,
					  ((ArmedProcess *)process)->searched);
}

/* An attached run waits for a library that has the missing names, but not for ever. */
static void judge_names(WindowWatch *watch)
{
	int64_t waited_ns = now_ns() - watch->attached_ns;
	if (!watch->attached_ns || watch->error || waited_ns < JUDGE_NAMES_AFTER_NS)
		return;
	bool hopeless = !watch->judged_names &&
			!g_hash_table_find(watch->processes, may_yet_have_names, watch);
	watch->judged_names = true;
	if (hopeless)
		window_names_check(watch->arming.names, &watch->error);
	else if (!watch->options->duration_ns && waited_ns > WAIT_FOR_NAMES_SECONDS * NS_PER_S &&
		 !window_names_check(watch->arming.names, &watch->error))
		g_prefix_error(&watch->error, "after %d s (-d waits longer for a library): ",
			       WAIT_FOR_NAMES_SECONDS);
}

static void follow_stranger(WindowWatch *watch, pid_t pid)
{
	/* A fork is announced before it first runs, but may be listed earlier still. */
	g_auto(Task) task = task_of(pid, pid);
	Schedstat schedstat;
	if (task_read_schedstat(&task, &schedstat) && !schedstat.times_scheduled)
		return;
	window_watch_drain(watch);
	if (armed_process(watch, pid))
		return;
	g_autoptr(GError) refusal = NULL;
	ArmedProcess *process =
		watch->lost_births ? NULL : window_watch_adopt(watch, pid, &refusal);
	if (process) {
		window_watch_search(watch, process, 0);
	} else if (!refusal || errno != ESRCH) {
		g_hash_table_add(watch->refused, GINT_TO_POINTER(pid));
		watch->unwatched = watch->unwatched
					   ?: g_strdup(refusal ? refusal->message
							       : "they were started too fast");
	}
}

bool window_watch_follow(WindowWatch *watch, pid_t pid, GError **error)
{
	if (!armed_process(watch, pid) &&
	    !g_hash_table_contains(watch->refused, GINT_TO_POINTER(pid)))
		follow_stranger(watch, pid);
	judge_names(watch);
	return has_no_error(watch, error);
}

void window_watch_note_scripts(WindowWatch *watch, const FramePool *pool)
{
	if (!watch->error)
		window_names_check_scripts(watch->arming.names, pool, &watch->error);
}

void window_watch_drain(WindowWatch *watch)
{
	int64_t time_ns = now_ns();
	window_pairs_inspect_stacks(watch->pairs, time_ns);
	g_autoptr(GArray) notices = edge_events_read(watch->arming.events);
	for (size_t i = 0; i < notices->len; i++)
		window_watch_handle(watch, &g_array_index(notices, Notice, i));
	window_pairs_drop_overwritten(watch->pairs, time_ns);
}

MomentVerdict window_watch_judge(WindowWatch *watch, pid_t pid, pid_t tid, int64_t time_ns,
				 int *window)
{
	return window_pairs_judge(watch->pairs, pid, tid, time_ns, window);
}

void window_watch_forget_before(WindowWatch *watch, int64_t time_ns)
{
	window_ledger_forget_before(watch->ledger, time_ns);
}

void window_watch_finish(WindowWatch *watch)
{
	window_watch_drain(watch);
	window_pairs_abandon(watch->pairs, 0, 0, now_ns());
	g_hash_table_remove_all(watch->processes);
}

static char *describe_options(const WindowOptions *options)
{
	GString *text = g_string_new(NULL);
	if (options->during)
		g_string_printf(text, "during %s", options->during);
	else
		g_string_printf(text, "begin %s, end %s", options->begin, options->end);
	if (options->cancel)
		g_string_append_printf(text, ", cancel %s", options->cancel);
	if (options->slower_than_ns)
		g_string_append_printf(text, ", slower than %g ms",
				       (double)options->slower_than_ns / NS_PER_MS);
	if (options->process_scope)
		g_string_append(text, ", whole process");
	return g_string_free(text, FALSE);
}

static void warn_of_doubts(const WindowWatch *watch, Profile *profile)
{
	const WindowOptions *options = &watch->options->windows;
	const uint64_t *counts = profile->window_summary.counts;
	PairingDoubts doubts = window_pairs_doubts(watch->pairs);
	if (doubts.begun_again)
		warnings_add(profile->warnings, WARNING_WINDOWS_OVERLAP,
			     "%s came again before %s (%" PRIu64 " in all); the earlier window "
			     "then counts as unfinished, and the later one is timed",
			     options->begin, options->end, doubts.begun_again);
	if (watch->lacked_slots)
		warnings_add(
			profile->warnings, WARNING_WINDOW_RETURNS_UNWATCHED,
			"%s has more returns and more callers than can be watched%s, so calls "
			"from some places count as unfinished; %suse --begin and --end",
			options->during,
			edge_events_allow_uprobes(watch->arming.events) ? "" : " without privilege",
			edge_events_allow_uprobes(watch->arming.events) ? "" : "run as root, or ");
	else if (doubts.missed_returns)
		warnings_add(profile->warnings, WARNING_WINDOW_RETURNS_UNSEEN,
			     "calls of %s that were not seen to return (%" PRIu64 ") count as "
			     "unfinished: longjmp or an exception left them, or they were the "
			     "first from their caller",
			     options->during, doubts.missed_returns);
	if (doubts.stray_ends > counts[WINDOW_KEPT] + counts[WINDOW_TOO_FAST] &&
	    counts[WINDOW_UNFINISHED] && !options->process_scope)
		warnings_add(profile->warnings, WARNING_WINDOW_ENDS_ELSEWHERE,
			     "%s often came on a thread with no open window; if another thread "
			     "ends what one begins, give --window-scope process",
			     options->end);
}

static void warn_of_gaps(const WindowWatch *watch, Profile *profile)
{
	if (profile->window_summary.lost_events)
		warnings_add(profile->warnings, WARNING_WINDOW_EVENTS_LOST,
			     "edges came faster than they could be read; the windows around each "
			     "loss are unfinished or not counted, so choose rarer edges");
	if (watch->late_armings)
		warnings_add(
			profile->warnings, WARNING_WINDOWS_LATE,
			"new libraries, programs or threads (%" PRIu64 ") were watched only "
			"after up to %.1f ms; windows in that time are unfinished or not counted",
			watch->late_armings, (double)watch->latest_ns / NS_PER_MS);
	if (watch->missed_newborns)
		warnings_add(profile->warnings, WARNING_WINDOWS_UNWATCHED,
			     "threads or processes that started just as the edges were armed have "
			     "no windows, nor have those that they started");
	if (watch->unwatched)
		warnings_add(profile->warnings, WARNING_WINDOWS_UNWATCHED,
			     "not every process was watched: %s", watch->unwatched);
}

bool window_watch_describe(WindowWatch *watch, int64_t start_ns, Profile *profile, GError **error)
{
	if (!has_no_error(watch, error))
		return false;
	if (watch->unwatched && !window_names_all_found(watch->arming.names) && !watch->was_armed)
		return fail(error, "%s", watch->unwatched);
	if (!window_names_check(watch->arming.names, error))
		return false;
	g_autofree char *description = describe_options(&watch->options->windows);
	profile->window_summary.description = profile_intern(profile, description);
	profile->window_summary.lost_events = edge_events_lost(watch->arming.events);
	window_ledger_describe(watch->ledger, start_ns, profile);
	window_names_warn(watch->arming.names, profile);
	warn_of_doubts(watch, profile);
	warn_of_gaps(watch, profile);
	return true;
}
