#include <sys/wait.h>

#include "count/bank.h"
#include "count/select.h"
#include "count/tracer.h"
#include "profile/secrets.h"

/* How long to wait for a thread that does not stop, such as the parent in a vfork, or one that is
 * finishing a transfer. */
#define RELEASE_TIMEOUT_NS (2 * NS_PER_S)

static void describe_run(Profile *run, const Counter *counter)
{
	profile_set_command(&run->summary.command, counter->options->launch->argv);
	run->summary.pid = counter->launch->pid;
	run->summary.host = profile_intern(run, g_get_host_name());
	profile_set_start(run, (double)g_get_real_time() / G_USEC_PER_SEC);
	profile_mask_secrets(run);
}

/* The child starts with every signal blocked, and gets the true mask at its exec. Stopped by a
 * signal before that, it would wait for us while launch_release waits for it. */
static bool launch_traced(Counter *counter, GError **error)
{
	g_autofree char *path = g_find_program_in_path(counter->options->launch->argv[0]);
	sigset_t mask;
	pthread_sigmask(SIG_SETMASK, NULL, &counter->original_mask);
	if (would_lose_privilege(getpid(), gettid(), path))
		return fail(
			error,
			"%s is setuid or has capabilities, which it would lose while counted; run stackshot as root",
			path);
	sigfillset(&mask);
	pthread_sigmask(SIG_SETMASK, &mask, NULL);
	counter->launch = launch_prepare(counter->options->launch, error);
	mask = counter->original_mask;
	sigaddset(&mask, SIGCHLD);
	pthread_sigmask(SIG_SETMASK, &mask, NULL);
	if (!counter->launch)
		return false;
	if (ptrace(PTRACE_SEIZE, counter->launch->pid, NULL, (long)PTRACE_O_TRACEEXEC))
		return fail(
			error,
			"cannot trace %s: %s; count needs ptrace, which another tracer, a "
			"container's seccomp profile or kernel.yama.ptrace_scope above 1 can deny",
			counter->launch->program, g_strerror(errno));
	add_first_tracee(counter, counter->launch->pid);
	return launch_release(counter->launch, error);
}

Counter *counter_start(const CountOptions *options, GError **error)
{
	g_autoptr(Counter) counter = g_new(Counter, 1);
	*counter = (Counter){
		.options = options,
		.counts = counts_new(),
		.started_ns = now_ns(),
		.tracees = g_hash_table_new_full(NULL, NULL, NULL, tracee_free),
		.early_stops = g_hash_table_new(NULL, NULL),
		.images = image_cache_new(),
		.plans = g_ptr_array_new_with_free_func((GDestroyNotify)plan_free),
		.matched_globs = g_hash_table_new(g_str_hash, g_str_equal),
		.shared_cpu = -1,
	};
	if (!launch_traced(counter, error))
		return NULL;
	describe_run(counter->counts->run, counter);
	return g_steal_pointer(&counter);
}

void counter_free(Counter *counter)
{
	if (!counter)
		return;
	g_queue_clear_full(&counter->events, g_free);
	g_hash_table_unref(counter->tracees);
	g_hash_table_unref(counter->early_stops);
	g_hash_table_unref(counter->matched_globs);
	g_ptr_array_unref(counter->plans);
	image_cache_free(counter->images);
	counts_free(counter->counts);
	launch_free(counter->launch);
	pthread_sigmask(SIG_SETMASK, &counter->original_mask, NULL);
	g_free(counter);
}

/* Takes every stop before handling any, because waitpid favours the newest threads. */
static void collect_events(Counter *counter)
{
	TraceEvent event;
	while ((event.tid = waitpid(-1, &event.status, WNOHANG | __WALL)) > 0) {
		Tracee *tracee = g_hash_table_lookup(counter->tracees, GINT_TO_POINTER(event.tid));
		if (tracee)
			tracee_queue(tracee, &counter->events, event.status, false);
		else
			handle_event(counter, event);
		if (g_hash_table_size(counter->tracees) == 1)
			break;
	}
}

static void handle_events(Counter *counter, int64_t deadline_ns)
{
	collect_events(counter);
	if (g_queue_is_empty(&counter->events))
		wait_for_child(deadline_ns);
	for (TraceEvent *event; (event = g_queue_pop_head(&counter->events)); g_free(event))
		handle_event(counter, *event);
}

static bool has_more_to_count(const Counter *counter)
{
	if (!counter->launch->exited)
		return true;
	g_autoptr(GPtrArray) tracees = list_tracees(counter);
	for_each (Tracee, tracee, tracees) {
		if (tracee->mode == MODE_FINISHING_EXEC || tracee->is_loading)
			return true;
		if (tracee->process->space)
			for_each (PlanPlacement, placement, tracee->process->space->placements)
				if (placement->plan->functions->len)
					return true;
	}
	return false;
}

bool counter_step(Counter *counter, int64_t duration_ns)
{
	for (int64_t end_ns = now_ns() + duration_ns; now_ns() < end_ns;) {
		int64_t period_end_ns = now_ns() + AFFINITY_PERIOD_NS;
		while (now_ns() < period_end_ns && g_hash_table_size(counter->tracees))
			handle_events(counter, period_end_ns);
		unpin_quiet_tracees(counter);
		if (counter->conflict || !has_more_to_count(counter))
			return false;
	}
	return true;
}

static bool has_functions(const Counter *counter)
{
	for_each (Plan, plan, counter->plans)
		if (plan->functions->len)
			return true;
	return false;
}

static void collect_counts(Counter *counter)
{
	g_autoptr(GHashTable) collected = g_hash_table_new(NULL, NULL);
	g_autoptr(GPtrArray) tracees = list_tracees(counter);
	for_each (Tracee, tracee, tracees)
		if (tracee->process->space)
			for_each (PlanPlacement, placement, tracee->process->space->placements)
				if (placement->bank && g_hash_table_add(collected, placement->bank))
					bank_collect(placement->bank);
}

CountProgress counter_progress(Counter *counter)
{
	collect_counts(counter);
	int64_t executed = 0;
	for_each (Plan, plan, counter->plans)
		executed += plan->executed;
	return (CountProgress){ (double)(now_ns() - counter->started_ns) / NS_PER_S,
				MAX(executed, 0), has_functions(counter) };
}

Launch *counter_launch(Counter *counter)
{
	return counter->launch;
}

/* A main thread that has exited before the others neither stops nor dies. */
static bool all_are_parked(const Counter *counter, bool or_mending)
{
	g_autoptr(GPtrArray) tracees = list_tracees(counter);
	for_each (Tracee, tracee, tracees)
		if (!tracee->is_parked && !tracee->is_exiting && !(or_mending && tracee->mend))
			return false;
	return true;
}

static bool park_all(Counter *counter, bool or_mending)
{
	int64_t deadline_ns = now_ns() + RELEASE_TIMEOUT_NS;
	while (!all_are_parked(counter, or_mending) && now_ns() < deadline_ns)
		handle_events(counter, deadline_ns);
	return all_are_parked(counter, false);
}

static void detach_parked(Counter *counter)
{
	g_autoptr(GPtrArray) tracees = list_tracees(counter);
	for_each (Tracee, tracee, tracees) {
		update_viewpoints(tracee, false);
		if (tracee->process->space)
			trapped_space_lift(tracee);
		PtraceRegisters registers;
		if (!tracee->is_parked || !tracee_get_registers(tracee, &registers))
			continue;
		return_to_original(tracee, &registers);
		restore_trap_action(tracee);
		tracee_request(tracee, PTRACE_DETACH);
		g_hash_table_remove(counter->tracees, GINT_TO_POINTER(tracee->tid));
	}
}

bool counter_release(Counter *counter)
{
	counter->counts->was_interrupted = has_more_to_count(counter);
	counter->counts->run->summary.wall_seconds = counter_progress(counter).seconds;
	counter->is_releasing = true;
	unpin_all(counter);
	g_autoptr(GPtrArray) tracees = list_tracees(counter);
	for_each (Tracee, tracee, tracees)
		ptrace(PTRACE_INTERRUPT, tracee->tid, NULL, NULL);
	/* The parent in a vfork, and a transfer, can end only once the other side has been let go.
	 */
	enum { BUT_TRANSFERS, WITH_TRANSFERS, CUTTING_TRANSFERS, ROUNDS };
	bool all_stopped = false;
	for (int round = 0; round < ROUNDS && !all_stopped; round++) {
		if (round == CUTTING_TRANSFERS)
			give_up_mending(counter);
		all_stopped = park_all(counter, round == BUT_TRANSFERS);
		detach_parked(counter);
	}
	return all_stopped;
}

Counts *counter_take_counts(Counter *counter, GError **error)
{
	Counts *counts = counter->counts;
	g_autoptr(GPtrArray) unmatched =
		describe_unmatched(counter->options, counter->matched_globs, counter->plans);
	if (counter->conflict)
		warnings_add(counts->run->warnings, WARNING_LET_GO,
			     "The program was about to %s, so it was let go, and ran on uncounted.",
			     counter->conflict);
	if (!has_functions(counter)) {
		const Warnings *warnings = counts->run->warnings;
		if (unmatched->len && counter->plans->len && !counter->conflict)
			fail(error, "%s", (char *)unmatched->pdata[0]);
		else
			fail(error, "no function could be counted. %s",
			     warnings->all->len ? warnings_at(warnings, 0)->message
						: "What was named has no code.");
		return NULL;
	}
	for_each (char, line, unmatched)
		warnings_add(counts->run->warnings, WARNING_NO_MATCH, "%c%s",
			     g_ascii_toupper(*line), line + 1);
	counts->run->summary.exit_code = counter->launch->exited ? counter->launch->exit_code : -1;
	collect_counts(counter);
	for_each (Plan, plan, counter->plans)
		add_plan_counts(plan, counts);
	counts_finish(counts);
	return g_steal_pointer(&counter->counts);
}
