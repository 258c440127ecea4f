#include "record/sampler.h"

#include <string.h>

#include "arch/instruction.h"
#include "process/mapped_file.h"
#include "process/maps.h"
#include "wait/waiting.h"

/* Most programs fault once or twice as they start. */
enum { FAULTING_LOOKS = 4 };
#define FAULT_MEMORY_NS (50 * NS_PER_MS)
/* The faults in between get the file from others at the same place, if all of those agree. */
#define PAUSE_GAP_NS (20 * NS_PER_MS)

void subjects_clear(WatchedThread *thread)
{
	g_clear_pointer(&thread->subjects.faulted, row_release);
}

static bool works_on_descriptor(const SyscallTraits *traits)
{
	return traits->awaits == AWAITS_DESCRIPTOR && traits->shape != SHAPE_COPY;
}

static char *look_up_argument(WatchedThread *thread, const Syscall *call)
{
	const SyscallTraits *traits = syscall_traits(call->number);
	uint64_t argument = syscall_argument(call, traits->subject);
	if (traits->awaits == AWAITS_PATH)
		return read_path(address_space_read, thread->process->program.space, argument);
	return works_on_descriptor(traits) ? task_descriptor_target(&thread->task, (int)argument)
					   : NULL;
}

void copy_path_argument(Walk *walk, const Syscall *call)
{
	walk->path = look_up_argument(walk->thread, call);
}

static FileSubject subject_of_call(Walk *walk, const Syscall *call)
{
	WatchedThread *thread = walk->thread;
	const SyscallTraits *traits = syscall_traits(call->number);
	uint64_t argument = syscall_argument(call, traits->subject);
	FileSubject subject = { g_steal_pointer(&walk->path), RESOURCE_FILE };
	if (!subject.path && traits->awaits == AWAITS_PATH)
		subject.path = read_path(snapshot_read, &walk->snapshot, argument);
	if (!subject.path) {
		subject.path = look_up_argument(thread, call);
		if (subject.path)
			subject.trust = meanings_note(
				&thread->meanings, (MeaningKey){ argument, MEANS_PATH },
				g_str_hash(subject.path), thread->process->sampler->shot_ns);
	}
	if (subject.path && works_on_descriptor(traits) && *subject.path != '/')
		g_clear_pointer(&subject.path, g_free);
	return subject;
}

static bool faults_often(const WatchedThread *thread)
{
	return thread->subjects.faulting_looks >= FAULTING_LOOKS;
}

static const Mapping *confirmed_file_at(WatchedThread *thread, uint64_t address)
{
	Program *program = &thread->process->program;
	const Mapping *mapping = address_space_mapping_at(program->space, address);
	if (mapping && !mapping->inode)
		return NULL;
	if (mapping && mapped_file_state(mapping, thread->task.tid) == MAPPING_UNCHANGED)
		return mapping;
	program_note_stale_maps(program);
	return NULL;
}

/* The file that the next instruction is to touch; NULL if there is none, or two. */
static const Mapping *touched_file(WatchedThread *thread, const Registers *registers)
{
	uint64_t pc = registers->values[REGISTER_PC];
	uint8_t bytes[MAX_INSTRUCTION_BYTES];
	size_t size = address_space_read(thread->process->program.space, pc, bytes, sizeof bytes);
	Instruction instruction;
	if (!instruction_decode(bytes, size, pc, &instruction))
		return NULL;
	const Mapping *found = NULL;
	for (uint8_t i = 0; i < instruction.access_count; i++) {
		const Mapping *mapping = confirmed_file_at(
			thread, access_address(&instruction.accesses[i], registers));
		if (found && mapping && !maps_same_file(found, mapping))
			return NULL;
		found = mapping ?: found;
	}
	return found;
}

/* A program's own variables are in a file too, and are touched all the time. */
static char *faulted_data_file(WatchedThread *thread, const Registers *registers)
{
	const Mapping *file = faults_often(thread) ? touched_file(thread, registers) : NULL;
	LoadedImage image;
	return file && !address_space_image_at(thread->process->program.space, file->start, &image)
		       ? g_strdup(file->path)
		       : NULL;
}

static Syscall call_of_tick(const Walk *walk)
{
	enum { CALLERS_CALLER = 2 };
	uint64_t arguments = walk->frames->len > CALLERS_CALLER
				     ? g_array_index(walk->frames, NativeFrame, CALLERS_CALLER).sp
				     : 0;
	return registers_made_call(&walk->snapshot, arguments, address_space_read,
				   walk->thread->process->program.space);
}

RawStack *with_subject(Walk *walk, const Syscall *call, RawStack *stack)
{
	const WatchedProcess *process = walk->thread->process;
	const Snapshot *snapshot = &walk->snapshot;
	if (!stack)
		return NULL;
	FileSubject subject;
	if (snapshot->in_syscall) {
		Syscall made = call ? *call : call_of_tick(walk);
		subject = subject_of_call(walk, &made);
	} else {
		subject = (FileSubject){ faulted_data_file(walk->thread, &snapshot->registers),
					 RESOURCE_MAPPED_FILE };
	}
	g_autofree char *path = subject.path;
	if (!path)
		return stack;
	g_autoptr(RawStack) plain = stack;
	return recording_stack_about(process->sampler->recording, plain, subject);
}

void subjects_note_look(WatchedThread *thread, const TaskStat *stat)
{
	Subjects *subjects = &thread->subjects;
	int64_t shot_ns = thread->process->sampler->shot_ns;
	if (stat->major_faults > subjects->major_faults) {
		subjects->faulting_looks = MIN(subjects->faulting_looks + 1, FAULTING_LOOKS);
		subjects->faulted_ns = shot_ns;
	} else if (shot_ns - subjects->faulted_ns > FAULT_MEMORY_NS) {
		subjects->faulting_looks = 0;
	}
	subjects->major_faults = stat->major_faults;
}

bool is_fault_worth_a_pause(const WatchedThread *thread, const Row *row)
{
	return row->wait && row->wait->wait.kind == WAIT_PAGE_FAULT && faults_often(thread) &&
	       thread->process->sampler->shot_ns - thread->subjects.paused_ns > PAUSE_GAP_NS;
}

void note_pause_for_fault(WatchedThread *thread, Row *row, uint64_t pc)
{
	subjects_clear(thread);
	thread->subjects.faulted = g_rc_box_acquire(row);
	thread->subjects.fault_pc = pc;
	thread->subjects.paused_ns = thread->process->sampler->shot_ns;
}

/* The thread stops on its way back to the instruction, which has yet to be carried out. */
void name_faulted_file(WatchedThread *thread, const Snapshot *snapshot)
{
	const Registers *registers = &snapshot->registers;
	Row *row = thread->subjects.faulted;
	const Mapping *file = row && registers->values[REGISTER_PC] == thread->subjects.fault_pc
				      ? touched_file(thread, registers)
				      : NULL;
	if (file)
		row->wait->wait.resource =
			(Resource){ .kind = RESOURCE_MAPPED_FILE, .label = g_strdup(file->path) };
	subjects_clear(thread);
}
