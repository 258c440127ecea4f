#include "record/core_shot.h"

#include "core/crash.h"
#include "record/sampler.h"
#include "record/warnings.h"
#include "wait/futexes.h"

/* A damaged core can give all its threads one huge stack. */
#define MAX_WALKED_BYTES (UINT64_C(8) << 30)
enum { FRAME_WEIGHT_BYTES = 2048, BLOCK_ALIGNMENT = 32, LARGEST_BLOCK_BYTES = 2560 };

/* gcore gives the ids that are seen from outside a container, and locks hold those inside. */
static pid_t inner_tid_of(const CoreFile *contents, const CoreThread *dumped)
{
	Snapshot snapshot = { 0 };
	registers_from_ptrace(&dumped->registers, &snapshot, &(Syscall){ 0 });
	WaitContext memory = { .read = core_file_read, .memory = (void *)contents };
	pid_t tid = thread_id_in_block(&memory, snapshot.thread_pointer);
	/* The block ends where that storage begins, and its size depends on glibc's version. */
	for (uint64_t size = BLOCK_ALIGNMENT;
	     !tid && dumped->thread_storage && size <= LARGEST_BLOCK_BYTES; size += BLOCK_ALIGNMENT)
		tid = thread_id_in_block(&memory, dumped->thread_storage - size);
	return tid ?: dumped->tid;
}

static void add_threads(WatchedProcess *process, const CoreFile *contents)
{
	for (guint i = 0; i < contents->threads->len; i++) {
		const CoreThread *dumped = &g_array_index(contents->threads, CoreThread, i);
		WatchedThread *thread =
			add_thread(process, dead_task_of(contents->pid, dumped->tid),
				   inner_tid_of(contents, dumped));
		if (thread && dumped->tid == contents->pid)
			g_strlcpy(thread->record->name, contents->name ?: "", THREAD_NAME_SIZE);
		if (thread && i == 0) {
			thread->record->signal = crash_signal_name(contents);
			thread->record->signal_cause = crash_cause(contents);
		}
	}
}

/* What ended the process cut every wait short, and left the mark of that in its result. */
static bool was_blocked(const PtraceRegisters *registers, const Syscall *call)
{
	return call->number != NO_SYSCALL && syscall_was_interrupted(syscall_result(registers));
}

static void warn_of_binaries(Core *core, const Walk *walk)
{
	for (guint i = 0; i < walk->frames->len; i++) {
		const NativeFrame *frame = &g_array_index(walk->frames, NativeFrame, i);
		if (!frame->image || !image_is_from_memory(frame->image))
			core_warn_of_binary_at(core, frame->address + frame->bias,
					       walk->thread->process->sampler->warnings);
	}
}

/* Returns a measure of the work. */
static uint64_t read_thread(WatchedThread *thread, const CoreThread *dumped, Core *core)
{
	WatchedProcess *process = thread->process;
	g_auto(Walk) walk = { thread, .is_only_chance = true };
	Syscall call;
	PtraceRegisters registers = dumped->registers;
	registers_find_call(&registers, address_space_read, process->program.space);
	registers_from_ptrace(&registers, &walk.snapshot, &call);
	Row *row =
		recording_add_row(process->sampler->recording, thread->record,
				  was_blocked(&registers, &call) ? STATE_BLOCKED : STATE_RUNNING);
	walk_copy(&walk, process->sampler->buffers.stack, address_space_read,
		  process->program.space);
	row->stack = walk_finish(&walk);
	row->syscall = syscall_name(call.number);
	describe_wait(thread, row, &call, walk.snapshot.registers.values[REGISTER_PC]);
	add_setting(thread, row);
	warn_of_binaries(core, &walk);
	return walk.snapshot.stack_size + (uint64_t)walk.frames->len * FRAME_WEIGHT_BYTES;
}

static void read_threads(WatchedProcess *process, Core *core)
{
	const GArray *threads = core_contents(core)->threads;
	uint64_t work = 0;
	guint next = 0;
	for (guint i = 0; i < threads->len && next < process->threads.all->len; i++) {
		const CoreThread *dumped = &g_array_index(threads, CoreThread, i);
		WatchedThread *thread = process->threads.all->pdata[next];
		if (thread->task.tid != dumped->tid) /* it is listed twice */
			continue;
		if (work > MAX_WALKED_BYTES) {
			sampler_warn(process->sampler, WARNING_CORE_DAMAGED,
				     "The core's stacks are larger than any real ones, so only the "
				     "first %u threads are shown.",
				     next);
			return;
		}
		work += read_thread(thread, dumped, core);
		next++;
	}
}

WatchedProcess *shoot_core(Sampler *sampler, Core *core)
{
	const CoreFile *contents = core_contents(core);
	WatchedProcess *process = sampler_add_process(sampler, contents->pid);
	process->record->ppid = contents->ppid;
	process->record->command = g_strdupv((char **)core_command(core));
	core_warn_of_damage(core, sampler->warnings);
	add_threads(process, contents);
	program_open_core(process, core);
	sampler_begin_shot(sampler);
	walk_prepare(process->threads.all->pdata[0]);
	look_at_tasks(process);
	read_threads(process, core);
	return process;
}
