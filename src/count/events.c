/* Follows threads and processes as they start, exec and end, and hands each stop to its handler. */
#include <sys/syscall.h>
#include <sys/wait.h>

#include "count/entries.h"
#include "count/select.h"
#include "count/tracer.h"

/* Not before the first exec: a program that cannot be started must be free to exit. */
enum {
	TRACE_OPTIONS = PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT | PTRACE_O_TRACESYSGOOD |
			PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK
};

static Tracee *find_tracee(const Counter *counter, pid_t tid)
{
	return g_hash_table_lookup(counter->tracees, GINT_TO_POINTER(tid));
}

GPtrArray *list_tracees(const Counter *counter)
{
	GPtrArray *list = g_ptr_array_new();
	GHashTableIter iterator;
	g_hash_table_iter_init(&iterator, counter->tracees);
	for (void *tracee; g_hash_table_iter_next(&iterator, NULL, &tracee);)
		g_ptr_array_add(list, tracee);
	return list;
}

static Tracee *add_tracee(Counter *counter, pid_t tid, TracedProcess *process)
{
	Tracee *tracee = g_new(Tracee, 1);
	*tracee = (Tracee){ .tid = tid, .process = process };
	g_hash_table_insert(counter->tracees, GINT_TO_POINTER(tid), tracee);
	return tracee;
}

static TracedProcess *new_process(TracedProcess model)
{
	return g_rc_box_dup(sizeof model, &model);
}

static void clear_process(void *process)
{
	trapped_space_unref(((TracedProcess *)process)->space);
}

void tracee_free(void *tracee)
{
	g_clear_pointer(&((Tracee *)tracee)->mend, mend_release);
	g_rc_box_release_full(((Tracee *)tracee)->process, clear_process);
	g_free(tracee);
}

void add_first_tracee(Counter *counter, pid_t pid)
{
	Tracee *tracee = add_tracee(counter, pid, new_process((TracedProcess){ pid }));
	if (tracee_signal_set(tracee, "SigIgn") & signal_bit(SIGTRAP))
		tracee->process->trap_action.handler = (uint64_t)SIG_IGN;
}

static Plan *plan_for(void *context, Image *image)
{
	Counter *counter = context;
	for_each (Plan, known, counter->plans)
		if (known->image == image)
			return known;
	Plan *plan = plan_new(image, counter->counts->run);
	g_ptr_array_add(counter->plans, plan);
	select_functions(plan, counter->options, counter->matched_globs);
	plan_size_rooms(plan);
	add_entry_sites(plan);
	add_watch_sites(plan);
	if (counter->watches_syscall_function) {
		watch_syscall_function(plan);
	} else if (needs_syscall_function_watched(plan)) {
		counter->watches_syscall_function = true;
		for_each (Plan, each, counter->plans)
			watch_syscall_function(each);
	}
	return plan;
}

static void warn_of_undumpable(const Counter *counter)
{
	warnings_add(counter->counts->run->warnings, WARNING_NOT_COUNTED,
		     "A process made itself undumpable, so the counts in its children, and in "
		     "libraries that it loaded later, may be too low.");
}

void follow_libraries(Counter *counter, Tracee *tracee)
{
	if (!trapped_space_refresh(tracee, plan_for, counter) && errno == EACCES)
		warn_of_undumpable(counter);
	trapped_space_plant(tracee);
	update_viewpoints(tracee, false);
}

static uint64_t clone_flags(const Tracee *parent, const PtraceRegisters *registers)
{
	uint64_t flags = 0;
	if (registers->orig_rax == SYS_clone)
		flags = registers->rdi;
	else if (registers->orig_rax == SYS_vfork)
		flags = CLONE_VM | CLONE_VFORK;
	else if (registers->orig_rax == SYS_clone3 && parent->process->space)
		trapped_space_read(parent->process->space, registers->rdi, &flags, sizeof flags);
	return flags;
}

static TracedProcess *process_of_child(const Tracee *parent, pid_t tid, uint64_t flags)
{
	TrappedSpace *space = parent->process->space;
	if (space && !(flags & CLONE_VFORK))
		trapped_space_share(space);
	if (flags & CLONE_THREAD)
		return g_rc_box_acquire(parent->process);
	if (space && flags & CLONE_VM)
		space = g_rc_box_acquire(space);
	else if (space)
		space = trapped_space_copy(space, tid, parent->plantings_seen == space->plantings);
	return new_process((TracedProcess){ tid, space, parent->process->trap_action });
}

static void adopt(Counter *counter, const Tracee *parent, const PtraceRegisters *registers,
		  pid_t tid)
{
	siginfo_t unused;
	if (find_tracee(counter, tid) ||
	    waitid(P_PID, tid, &unused, WEXITED | WNOHANG | WNOWAIT | __WALL))
		return;
	Tracee *child = add_tracee(counter, tid,
				   process_of_child(parent, tid, clone_flags(parent, registers)));
	if (child->process->space && child->process->space->memory_fd < 0)
		warn_of_undumpable(counter);
	child->mode = MODE_STARTING;
	child->blocks_trap = parent->blocks_trap;
	unpin_child(counter, parent, child);
	void *status;
	if (g_hash_table_steal_extended(counter->early_stops, GINT_TO_POINTER(tid), NULL, &status))
		tracee_queue(child, &counter->events, GPOINTER_TO_INT(status), false);
}

static void on_clone(Counter *counter, Tracee *parent)
{
	unsigned long tid = 0;
	siginfo_t info;
	PtraceRegisters registers;
	ptrace(PTRACE_GETEVENTMSG, parent->tid, NULL, &tid);
	if (!tracee_get_registers(parent, &registers) || !tracee_get_signal(parent, &info))
		return;
	if (info.si_code >> 8 == PTRACE_EVENT_EXIT)
		on_exit_stop(counter, parent);
	else
		adopt(counter, parent, &registers, (pid_t)tid);
}

void on_exit_stop(Counter *counter, Tracee *tracee)
{
	PtraceRegisters registers;
	if (!tracee_get_registers(tracee, &registers))
		return;
	long call = (long)registers.orig_rax;
	/* A thread that is killed in the middle of a fork does not report its child. */
	if (syscall_traits(call)->changes == CHANGES_TASKS && syscall_result(&registers) > 0)
		adopt(counter, tracee, &registers, (pid_t)syscall_result(&registers));
	uncount_at_exit(tracee);
	update_viewpoints(tracee, tracee->tid == tracee->process->pid);
	tracee->is_exiting = true;
}

static void on_death(Counter *counter, Tracee *tracee, int status)
{
	uncount_at_exit(tracee);
	if (tracee->tid == counter->launch->pid && !counter->launch->exited) {
		counter->launch->exited = true;
		counter->launch->exit_code = exit_code_of(status);
	}
	g_hash_table_remove(counter->tracees, GINT_TO_POINTER(tracee->tid));
}

/* Whichever thread made the call now has the process's id. */
static void on_exec(Counter *counter, Tracee *tracee)
{
	unsigned long former_tid = tracee->tid;
	ptrace(PTRACE_GETEVENTMSG, tracee->tid, NULL, &former_tid);
	const Tracee *caller = find_tracee(counter, (pid_t)former_tid);
	if (caller && caller != tracee) {
		uncount_at_exit(tracee); /* the main thread, whose death is never reported */
		unpin_child(counter, caller, tracee);
		g_hash_table_remove(counter->tracees, GINT_TO_POINTER(former_tid));
	}
	if (!counter->has_execed) {
		uint64_t mask;
		memcpy(&mask, &counter->original_mask, sizeof mask);
		tracee_set_signal_mask(tracee, mask);
		ptrace(PTRACE_SETOPTIONS, tracee->tid, NULL, (long)TRACE_OPTIONS);
		counter->has_execed = true;
	}
	update_viewpoints(tracee, true);
	TracedProcess *process = tracee->process;
	g_clear_pointer(&process->space, trapped_space_unref);
	if (process->trap_action.handler != (uint64_t)SIG_IGN)
		process->trap_action = (KernelSigaction){ 0 };
	tracee->mode = MODE_FINISHING_EXEC;
	tracee->is_loading = tracee->is_exiting = false;
}

static void on_new_program(Counter *counter, Tracee *tracee, PtraceRegisters *registers)
{
	tracee->mode = MODE_RUNNING;
	tracee->blocks_trap = tracee_signal_mask(tracee) & signal_bit(SIGTRAP);
	TrappedSpace *space = trapped_space_new(tracee, &counter->events, counter->images);
	if (!space) {
		if (!tracee->has_event && !tracee->was_killed)
			warnings_add(
				counter->counts->run->warnings, WARNING_UNSUPPORTED_PROGRAM,
				"A program could not be counted: it is 32-bit, or may be run but not read.");
		return;
	}
	tracee->process->space = space;
	space->takes_no_more = counter->is_releasing;
	restore_trap_action(tracee);
	follow_libraries(counter, tracee);
	count_arrival(tracee, registers);
}

static void on_syscall_stop(Counter *counter, Tracee *tracee)
{
	PtraceRegisters registers;
	if (!tracee_get_registers(tracee, &registers))
		return;
	if (tracee->mode == MODE_FINISHING_EXEC)
		on_new_program(counter, tracee, &registers);
	else if (tracee->mode == MODE_ENTERING_SYSCALL || tracee->mode == MODE_IN_SYSCALL)
		on_stepped_syscall(tracee, &registers);
	else if (registers.orig_rax == SYS_close && syscall_result(&registers) == 0)
		follow_libraries(counter, tracee); /* the loader is done mapping one */
}

/* Returns whether the thread is to be resumed. */
static bool on_event_stop(Counter *counter, Tracee *tracee, bool by_job_control)
{
	PtraceRegisters registers;
	if (tracee->mode == MODE_STARTING && tracee_get_registers(tracee, &registers)) {
		trapped_space_plant(tracee);
		count_arrival(tracee, &registers);
	}
	if (!by_job_control)
		mend_disturbed_call(tracee);
	if (tracee->has_event || tracee->was_killed || tracee->mend)
		return false;
	if (counter->is_releasing && has_unreported_trap(tracee))
		return true;
	tracee->is_parked = counter->is_releasing;
	if (by_job_control && !tracee->is_parked)
		tracee_request(tracee, PTRACE_LISTEN);
	return !by_job_control && !tracee->is_parked;
}

static void resume(Counter *counter, Tracee *tracee)
{
	/* Every stop cancels an interrupt, so it is asked for anew until it is answered. */
	if (counter->is_releasing && !has_unreported_trap(tracee))
		ptrace(PTRACE_INTERRUPT, tracee->tid, NULL, NULL);
	note_stop(counter, tracee);
	tracee->was_pinned = tracee->is_pinned;
	if (tracee->process->space)
		tracee->plantings_seen = tracee->process->space->plantings;
	if (tracee->mode == MODE_STEPPING || tracee->mode == MODE_ENTERING_HANDLER)
		tracee_request(tracee, PTRACE_SINGLESTEP);
	else if (tracee->mode != MODE_RUNNING || tracee->is_loading)
		tracee_request(tracee, PTRACE_SYSCALL);
	else
		tracee_request(tracee, PTRACE_CONT);
}

void handle_event(Counter *counter, TraceEvent event)
{
	Tracee *tracee = find_tracee(counter, event.tid);
	if (!tracee) {
		if (WIFSTOPPED(event.status))
			g_hash_table_insert(counter->early_stops, GINT_TO_POINTER(event.tid),
					    GINT_TO_POINTER(event.status));
		return;
	}
	tracee->has_event = tracee->is_parked = tracee->was_killed = false;
	if (goes_on_mending(tracee, event.status))
		return;
	if (!WIFSTOPPED(event.status)) {
		on_death(counter, tracee, event.status);
		return;
	}
	counter->counts->stops++;
	int number = WSTOPSIG(event.status), kind = event.status >> 16;
	if (kind == PTRACE_EVENT_STOP && !on_event_stop(counter, tracee, number != SIGTRAP))
		return;
	if (kind == PTRACE_EVENT_CLONE || kind == PTRACE_EVENT_FORK || kind == PTRACE_EVENT_VFORK)
		on_clone(counter, tracee);
	else if (kind == PTRACE_EVENT_EXEC)
		on_exec(counter, tracee);
	else if (kind == PTRACE_EVENT_EXIT)
		on_exit_stop(counter, tracee);
	else if (!kind && number == SYSCALL_STOP)
		on_syscall_stop(counter, tracee);
	else if (!kind)
		on_signal(counter, tracee, number);
	if (!tracee->has_event && !tracee->was_killed && !tracee->mend)
		resume(counter, tracee);
}
