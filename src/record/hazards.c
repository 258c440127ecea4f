#include "record/sampler.h"

#include <string.h>

#include "image/symbols.h"
#include "mend/fragile.h"
#include "process/access.h"
#include "record/warnings.h"

#define RETRY_AFTER_REFUSAL_NS NS_PER_S
#define CHECK_LIFETIME_NS (100 * NS_PER_MS)
/* A thread that did a thing this lately may be doing it again. */
#define MEMORY_NS NS_PER_S
/* A new thread takes about this long to reach its first wait. */
#define START_UP_NS (5 * NS_PER_MS)
/* And this much CPU time, for which it may have to queue this long. */
#define START_UP_CPU_NS (300 * NS_PER_US)
#define LONGEST_START_UP_NS (12 * NS_PER_MS)
/* A process that asks to be traced does so within this much CPU time. */
#define YOUTH_NS (50 * NS_PER_MS)
/* Only a process that has reserved this much can have a sanitizer's heap. */
#define SANITIZER_BYTES (UINT64_C(1) << 40)

static bool has_children(WatchedThread *thread)
{
	g_autoptr(GArray) children = task_list_children(&thread->task);
	return children->len;
}

static bool turned_leak_check_off(WatchedThread *thread)
{
	g_auto(GStrv) variables = read_environment(thread->task.tid);
	for (char **variable = variables; *variable; variable++)
		if (g_regex_match_simple("^[AL]SAN_OPTIONS=.*\\bdetect_leaks=(0|false|no)\\b",
					 *variable, G_REGEX_RAW, 0))
			return true;
	return false;
}

static bool checks_leaks(WatchedThread *thread, const TaskStat *stat)
{
	ProcessHazards *hazards = &thread->process->hazards;
	const Program *program = &thread->process->program;
	if (stat->virtual_bytes < SANITIZER_BYTES || !program->space)
		return false;
	if (hazards->program == program->number)
		return hazards->checks_leaks;
	/* Its runtime was loaded before it reserved that much, but perhaps after we looked. */
	program_refresh(thread);
	hazards->program = program->number;
	hazards->checks_leaks = false;
	g_autoptr(GArray) images = address_space_images(program->space);
	for (guint i = 0; i < images->len && !hazards->checks_leaks; i++)
		hazards->checks_leaks = image_symbol_named(
			g_array_index(images, LoadedImage, i).image, "__lsan_do_leak_check");
	hazards->checks_leaks = hazards->checks_leaks && !turned_leak_check_off(thread);
	return hazards->checks_leaks;
}

/* The checker is a child of the thread that exits. So a lone thread that has none is safe for as
 * long as it does not run. */
static bool may_meet_leak_checker(WatchedThread *thread, const TaskStat *stat)
{
	if (!checks_leaks(thread, stat))
		return false;
	bool can_be_held_still =
		stat->state == 'R' && !stat->is_real_time &&
		placement_can_visit(&thread->process->sampler->placement, stat->cpu);
	return !can_be_held_still || stat->threads > 1 || has_children(thread);
}

bool hazards_hold_only_while_still(const WatchedThread *thread)
{
	const WatchedProcess *process = thread->process;
	return process->hazards.checks_leaks && process->hazards.program == process->program.number;
}

/* As a debugger's child does. Between our seize and our interrupt that would fail, with no stop at
 * which to mend it. */
static bool may_ask_to_be_traced(WatchedThread *thread)
{
	ProcessHazards *hazards = &thread->process->hazards;
	const Program *program = &thread->process->program;
	if (thread->task.tid != thread->task.pid || !program->space ||
	    thread->life.schedstat.run_ns > YOUTH_NS)
		return false;
	if (hazards->linked_program != program->number) {
		g_autoptr(GArray) images = address_space_images(program->space);
		hazards->linked_program = program->number;
		hazards->links_to_ptrace =
			images->len &&
			image_links_to(g_array_index(images, LoadedImage, 0).image, "ptrace");
	}
	return hazards->links_to_ptrace;
}

void hazards_note_wait(WatchedThread *thread, const Syscall *call)
{
	ThreadHazards *hazards = &thread->hazards;
	StopEffect effect = call ? syscall_traits(call->number)->effect : EFFECT_NONE;
	bool is_waiting = effect == EFFECT_FAILS || effect == EFFECT_FAILS_ON_SOCKET;
	if (is_waiting || hazards->is_waiting)
		hazards->waited_ns = thread->process->sampler->shot_ns;
	hazards->is_waiting = is_waiting;
	if (!is_waiting)
		return;
	if (!hazards->is_fragile && (hazards->wait.number != call->number ||
				     hazards->wait.arguments[0] != call->arguments[0])) {
		hazards->judged_ns = 0;
		thread->process->hazards.waits_have_changed = true;
	}
	hazards->wait = *call;
	thread->process->hazards.has_such_waits = true;
}

static bool stray_signal_would_break(WatchedThread *thread, const Syscall *wait)
{
	const Program *program = &thread->process->program;
	Caller caller = caller_of(thread);
	Fragility fragility = judge_fragility(&caller, wait);
	Signals signals;
	if (fragility < WAIT_FAILS || !task_read_signals(&thread->task, &signals))
		return false;
	/* Python and Ruby always have this handler, and so go back to a wait that was interrupted.
	 */
	bool waits_again = program->runs_scripts && signals.caught & signal_bit(SIGINT);
	if (waits_again && fragility == WAIT_FAILS)
		return false;
	return signals.discarded & (signal_bit(SIGCHLD) | signal_bit(SIGWINCH));
}

static bool is_fragile(WatchedThread *thread, int64_t current_ns)
{
	ThreadHazards *hazards = &thread->hazards;
	if (!hazards->waited_ns ||
	    (!hazards->is_waiting && current_ns - hazards->waited_ns > MEMORY_NS))
		return false;
	if (current_ns - hazards->judged_ns < MEMORY_NS || hazards->judged_ns > hazards->waited_ns)
		return hazards->is_fragile;
	/* Once the call is over, its descriptor may be another one. */
	if (!hazards->is_waiting && syscall_traits(hazards->wait.number)->descriptor)
		return hazards->is_fragile;
	hazards->judged_ns = current_ns;
	hazards->is_fragile = stray_signal_would_break(thread, &hazards->wait);
	return hazards->is_fragile;
}

static bool has_fragile_sibling(WatchedThread *thread, int64_t current_ns)
{
	ProcessHazards *hazards = &thread->process->hazards;
	if (hazards->waits_have_changed || current_ns - hazards->listed_ns > CHECK_LIFETIME_NS) {
		size_t found = 0;
		memset(hazards->fragile, 0, sizeof hazards->fragile);
		for_each (WatchedThread, each, thread->process->threads.all)
			if (found < G_N_ELEMENTS(hazards->fragile) && is_fragile(each, current_ns))
				hazards->fragile[found++] = each->task.tid;
		hazards->waits_have_changed = false;
		hazards->listed_ns = current_ns;
	}
	return hazards->fragile[hazards->fragile[0] == thread->task.tid];
}

/* Our pause would give such a thread the CPU that it needs to reach its first wait. Only the first
 * threads count, or a process that keeps starting them would never be paused. */
static bool first_siblings_are_starting(WatchedThread *thread, const TaskStat *stat,
					int64_t current_ns)
{
	WatchedProcess *process = thread->process;
	ProcessHazards *hazards = &process->hazards;
	if (stat->threads < 2)
		return false;
	hazards->first_siblings_ns = hazards->first_siblings_ns ?: current_ns;
	if (current_ns - hazards->first_siblings_ns > LONGEST_START_UP_NS)
		return false;
	for_each (WatchedThread, each, process->threads.all)
		if (each != thread && habits_ran_at_last_look(&each->habits) &&
		    each->life.schedstat.run_ns < START_UP_CPU_NS)
			return true;
	return stat->threads > process->threads.all->len;
}

/* While a thread is traced, a signal that names it is queued though it would have been discarded,
 * and while it is stopped, that wakes a sibling instead. Signals name the main thread, and a
 * parent. */
static bool may_misdirect_signal(WatchedThread *thread, const TaskStat *stat, int64_t current_ns)
{
	ThreadHazards *hazards = &thread->hazards;
	const WatchedProcess *process = thread->process;
	bool has_new_siblings = stat->threads > process->threads.all->len ||
				current_ns - process->threads.newest_ns < START_UP_NS;
	bool is_main = thread->task.tid == thread->task.pid;
	hazards->has_fragile_sibling = false;
	hazards->must_wait = is_main && first_siblings_are_starting(thread, stat, current_ns);
	if (stat->threads < 2 || !process->program.space ||
	    !(process->hazards.has_such_waits || has_new_siblings))
		return false;
	Signals signals;
	if (has_children(thread) && task_read_signals(&thread->task, &signals) &&
	    signals.discarded & signal_bit(SIGCHLD))
		hazards->had_children_ns = current_ns;
	bool is_parent =
		hazards->had_children_ns && current_ns - hazards->had_children_ns < MEMORY_NS;
	bool expects_signal = is_parent || (is_main && process->hazards.gets_stray_signals);
	hazards->has_fragile_sibling =
		(is_main || is_parent) && has_fragile_sibling(thread, current_ns);
	hazards->must_wait |= is_parent && has_new_siblings;
	return expects_signal && hazards->has_fragile_sibling;
}

static bool escapes_our_quota(WatchedProcess *process)
{
	const CpuQuota *quota = &process->sampler->quota;
	ProcessHazards *hazards = &process->hazards;
	if (hazards->quota_read_ns != quota->quota_read_ns)
		hazards->escapes_our_quota = cpu_quota_excludes(quota, process->record->pid);
	hazards->quota_read_ns = quota->quota_read_ns;
	return hazards->escapes_our_quota;
}

void hazards_check(WatchedThread *thread, const TaskStat *stat)
{
	Sampler *sampler = thread->process->sampler;
	ThreadHazards *hazards = &thread->hazards;
	hazards->checked_ns = now_ns();
	bool has_quota = escapes_our_quota(thread->process);
	hazards->we_may_stall = has_quota || sampler->placement.yields_to_others;
	hazards->present = HAZARD_NONE;
	if (has_quota && cpu_quota_is_low(&sampler->quota))
		hazards->present = HAZARD_QUOTA;
	if (may_misdirect_signal(thread, stat, hazards->checked_ns))
		hazards->present = HAZARD_STRAY_SIGNAL;
	if (may_ask_to_be_traced(thread))
		hazards->present = HAZARD_ASKS_FOR_TRACER;
	if (may_meet_leak_checker(thread, stat))
		hazards->present = HAZARD_LEAK_CHECK;
}

void hazards_review(WatchedThread *thread, const TaskStat *stat)
{
	const Sampler *sampler = thread->process->sampler;
	const ThreadHazards *hazards = &thread->hazards;
	bool may_have_become_sanitized =
		stat->virtual_bytes >= SANITIZER_BYTES &&
		thread->process->hazards.program != thread->process->program.number;
	if (sampler->options->method != METHOD_NO_PAUSE &&
	    (hazards->present || may_have_become_sanitized ||
	     sampler->shot_ns - hazards->checked_ns > CHECK_LIFETIME_NS))
		hazards_check(thread, stat);
}

Hazard hazards_of(const WatchedThread *thread)
{
	const ThreadHazards *hazards = &thread->hazards;
	if (hazards->has_unmended_call)
		return HAZARD_UNMENDED_CALL;
	return thread->process->sampler->shot_ns < hazards->refused_until_ns ? HAZARD_REFUSED
									     : hazards->present;
}

void hazards_explain(WatchedThread *thread, Hazard hazard)
{
	static const char *const causes[] = {
		[HAZARD_UNMENDED_CALL] =
			"a pause disturbed one of its calls in a way that cannot be mended",
		[HAZARD_LEAK_CHECK] =
			"its leak checker fails if a thread is traced when it exits (ASAN_OPTIONS="
			"detect_leaks=0 turns that off)",
		[HAZARD_ASKS_FOR_TRACER] =
			"it uses ptrace, and in its first 50 ms of CPU time may ask to be traced, which "
			"would fail during a pause",
		[HAZARD_STRAY_SIGNAL] =
			"during a pause, a signal that it ignores, such as a child's SIGCHLD, would make "
			"another thread's wait fail",
		[HAZARD_QUOTA] =
			"stackshot's own CPU quota was about to run out, which would have left it "
			"stopped (a lower -r uses less)",
	};
	const char *cause = causes[hazard];
	if (cause)
		sampler_warn(
			thread->process->sampler, WARNING_NOT_PAUSED,
			"running samples of %s lack stacks: %s. Run as root, or allow perf events",
			thread->record->name, cause);
}

void hazards_note_refusal(WatchedThread *thread)
{
	bool is_traced;
	g_autofree char *cause = task_explain_refused_pause(&thread->task, &is_traced);
	if (!cause)
		return;
	thread->hazards.refused_until_ns = now_ns() + RETRY_AFTER_REFUSAL_NS;
	sampler_warn(thread->process->sampler,
		     is_traced ? WARNING_ALREADY_TRACED : WARNING_CANNOT_PAUSE,
		     "process %d cannot be paused, so running threads have stacks only if perf "
		     "events are allowed: %s",
		     thread->task.pid, cause);
}

void hazards_note_mend(WatchedThread *thread)
{
	thread->hazards.has_had_mend = true;
}

void hazards_note_failed_mend(WatchedThread *thread, long syscall)
{
	thread->hazards.has_unmended_call = true;
	sampler_warn(
		thread->process->sampler, WARNING_SHORT_TRANSFER,
		"a pause may have disturbed a call of %s in thread %d (%s), which could not be "
		"mended, so it was not paused again",
		syscall_name(syscall), thread->task.tid, thread->record->name);
}

bool hazards_call_for_listening(const WatchedThread *thread)
{
	return thread->hazards.has_fragile_sibling && !thread->process->hazards.was_listened_to;
}

void hazards_note_stop(WatchedThread *thread, int signal_number)
{
	ProcessHazards *hazards = &thread->process->hazards;
	Signals signals;
	if (!thread->hazards.has_fragile_sibling || !task_read_signals(&thread->task, &signals))
		return;
	hazards->was_listened_to = true;
	/* These two come from what the thread itself did, and are for it alone. */
	uint64_t stray = signals.discarded & ~(signal_bit(SIGPIPE) | signal_bit(SIGXFSZ));
	if ((signals.pending | signal_bit(signal_number)) & stray) {
		hazards->gets_stray_signals = true;
		thread->hazards.present = HAZARD_STRAY_SIGNAL;
	}
}
