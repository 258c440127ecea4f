#include "record/sampler.h"

#include "process/access.h"
#include "record/warnings.h"

/* The target's own mmap calls wait while its maps are read. */
enum { VAIN_REFRESH_ONE_PART_IN = 50 };
#define MAPS_LIFETIME_NS NS_PER_S
#define DESCRIPTION_LIFETIME_NS (100 * NS_PER_MS)

void program_close(Program *program)
{
	g_clear_pointer(&program->runtime, runtime_free);
	g_clear_pointer(&program->jit, jit_map_free);
	g_clear_pointer(&program->space, address_space_free);
}

static void open_memory(WatchedThread *thread)
{
	Program *program = &thread->process->program;
	Sampler *sampler = thread->process->sampler;
	Task *task = &thread->task;
	if (task_is_32_bit(task)) {
		sampler_warn(sampler, WARNING_32_BIT,
			     "%s (pid %d) is a 32-bit program, so its samples have "
			     "no stacks; use gdb or eu-stack for it",
			     thread->record->name, task->pid);
		return;
	}
	program->space = address_space_open(task->pid, task->tid, sampler->images);
	if (program->space)
		return;
	/* Anything but a refusal may pass: the thread may be exiting, or amid an exec. */
	int reason = program->failure = errno;
	program->is_opened = task_was_refused(task, reason);
	if (!program->is_opened && (reason == EACCES || reason == EPERM))
		program->failure = ESRCH;
	else
		warn_of_failed_look(thread, reason);
}

static bool still_has_mark(WatchedThread *thread)
{
	TaskStat stat;
	return task_read_stat(&thread->task, &stat) &&
	       same_program(&stat.program, &thread->process->program.mark);
}

static void open_runtimes(Program *program, Sampler *sampler, pid_t inner_pid)
{
	program->runtime = runtime_new(sampler->runtimes, program->space, inner_pid);
	program->jit = jit_map_new(program->space, inner_pid, sampler->pool, sampler->warnings);
}

static void open_program(WatchedThread *thread, ProgramMark mark)
{
	WatchedProcess *process = thread->process;
	Program *program = &process->program;
	Sampler *sampler = process->sampler;
	int64_t current_ns = now_ns();
	int64_t glimpsed_ns = same_program(&mark, &program->mark) ? program->glimpsed_ns : 0;
	program_close(program);
	*program = (Program){ true, program->number + 1, mark, .refreshed_ns = current_ns,
			      .may_refresh_ns = current_ns };
	open_memory(thread);
	/* What we have opened may be the result of an exec that came after the mark was read. */
	program->code_replaced_ns = glimpsed_ns && still_has_mark(thread) ? glimpsed_ns : now_ns();
	process_record_refresh(process->record, &thread->task);

	g_auto(Task) leader = task_of(thread->task.pid, thread->task.pid);
	pid_t inner_pid = task_inner_tid(&leader);
	program->in_pid_namespace = inner_pid != leader.pid;
	if (!program->space)
		return;
	note_run_name(thread);
	open_runtimes(program, sampler, inner_pid);
}

void program_open_core(WatchedProcess *process, Core *core)
{
	const CoreFile *contents = core_contents(core);
	process->program = (Program){
		true,
		1,
		{ core_auxiliary_value(contents, AT_ENTRY),
		  core_auxiliary_value(contents, AT_RANDOM) },
		core_address_space(core, process->sampler->images),
		.may_refresh_ns = INT64_MAX,
	};
	WatchedThread *leader =
		g_hash_table_lookup(process->threads.by_tid, GINT_TO_POINTER(contents->pid));
	pid_t inner_pid = leader ? thread_inner_tid(leader) : contents->pid;
	process->program.in_pid_namespace = inner_pid != contents->pid;
	if (leader)
		note_run_name(leader);
	open_runtimes(&process->program, process->sampler, inner_pid);
}

void glimpse_program(WatchedProcess *child, const Program *parents)
{
	Program *program = &child->program;
	TaskStat stat;
	if (!child->threads.all->len || !thread_read_stat(child->threads.all->pdata[0], &stat))
		return;
	program->mark = stat.program;
	program->glimpsed_ns = now_ns();
	program->runs_scripts = parents->runs_scripts && stat.program.forked_without_exec;
}

bool confirm_program(WatchedThread *thread, const TaskStat *stat)
{
	const Program *program = &thread->process->program;
	if (stat->has_no_user_stack)
		return true;
	ProgramMark mark = stat->program;
	/* The flag is set in every thread but the main one. */
	if (thread->task.tid != thread->task.pid)
		mark.forked_without_exec = program->mark.forked_without_exec;
	if (program->is_opened && same_program(&mark, &program->mark))
		return true;
	open_program(thread, mark);
	return false;
}

static void open_ahead(WatchedThread *thread)
{
	const Program *program = &thread->process->program;
	TaskStat stat;
	if (program->is_opened || !thread_read_stat(thread, &stat))
		return;
	confirm_program(thread, &stat);
	if (program->space)
		program_prepare(thread);
}

void open_watched_processes(const GPtrArray *processes)
{
	for_each (WatchedProcess, process, processes)
		for_each (WatchedThread, thread, process->threads.all)
			open_ahead(thread);
	/* Last, since a large program takes long to search for interpreters. */
	Schedstat baseline;
	for_each (WatchedProcess, process, processes)
		for_each (WatchedThread, thread, process->threads.all)
			thread_read_schedstat(thread, &baseline);
}

static void refresh_unless_vain(WatchedThread *thread)
{
	Program *program = &thread->process->program;
	int64_t began_ns = now_ns();
	if (began_ns < program->may_refresh_ns)
		return;
	uint32_t generation = address_space_generation(program->space);
	if (!address_space_refresh(program->space, thread->task.tid))
		warn_of_lack_of_descriptors(thread->process->sampler, errno);
	ProcessRecord *record = thread->process->record;
	if (generation != address_space_generation(program->space) ||
	    began_ns - program->described_ns > DESCRIPTION_LIFETIME_NS) {
		process_record_refresh(record, &thread->task);
		program->described_ns = began_ns;
	}
	program->maps_are_stale = false;
	program->refreshed_ns = now_ns();
	if (generation == address_space_generation(program->space))
		program->may_refresh_ns =
			began_ns + (program->refreshed_ns - began_ns) * VAIN_REFRESH_ONE_PART_IN;
}

void program_refresh(WatchedThread *thread)
{
	thread->process->program.may_refresh_ns = 0;
	refresh_unless_vain(thread);
}

void program_prepare(WatchedThread *thread)
{
	Program *program = &thread->process->program;
	const Threads *threads = &thread->process->threads;
	/* Most of the maps of a process with many threads are their stacks. */
	int64_t lifetime_ns = MAPS_LIFETIME_NS * (1 + threads->all->len / 100);
	if (program->maps_are_stale || threads->newest_ns > program->refreshed_ns ||
	    now_ns() - program->refreshed_ns > lifetime_ns)
		refresh_unless_vain(thread);
	program->runs_scripts = program->runtime && runtime_prepare(program->runtime);
	values_prepare(thread->process);
}

Caller caller_of(WatchedThread *thread)
{
	return (Caller){ &thread->task, address_space_read, thread->process->program.space };
}

bool program_has_code_at(const Program *program, uint64_t address)
{
	const Mapping *mapping = address_space_mapping_at(program->space, address);
	return mapping && mapping->executable;
}

void program_look_for_code(WatchedThread *thread, uint64_t address)
{
	Program *program = &thread->process->program;
	if (thread->task.is_dead)
		return;
	/* Unknown code is most likely new code, unless the last time it was not. */
	if (!program->has_shown_wild_code)
		program->may_refresh_ns = 0;
	refresh_unless_vain(thread);
	program->has_shown_wild_code = !program_has_code_at(program, address);
}

void program_note_replaced_code(WatchedThread *thread)
{
	thread->process->program.code_replaced_ns = now_ns();
	program_refresh(thread);
}

void program_note_stale_maps(Program *program)
{
	program->maps_are_stale = true;
}

pid_t inner_tid(WatchedThread *thread)
{
	return thread->process->program.in_pid_namespace ? thread_inner_tid(thread)
							 : thread->task.tid;
}

pid_t outer_tid(WatchedProcess *process, pid_t inner)
{
	if (!process->program.in_pid_namespace)
		return inner;
	for_each (WatchedThread, thread, process->threads.all)
		if (thread_inner_tid(thread) == inner)
			return thread->task.tid;
	return 0;
}
