#include "record/sampler.h"

#include <string.h>
#include <unistd.h>

enum { WARM_BUFFER_BYTES = 256 << 10 };
/* So at most one sample in this many is taken again for want of one. */
enum { LIVE_WALKS = 200 };
#define NAME_LIFETIME_NS (100 * NS_PER_MS)

void walk_buffers_init(WalkBuffers *buffers)
{
	buffers->locations = g_array_new(FALSE, FALSE, sizeof(Location));
	/* Touched now, so that its page faults do not fall into a pause. */
	buffers->stack = g_byte_array_set_size(g_byte_array_new(), WARM_BUFFER_BYTES);
	memset(buffers->stack->data, 0, WARM_BUFFER_BYTES);
}

void walk_buffers_clear(WalkBuffers *buffers)
{
	g_array_unref(buffers->locations);
	g_byte_array_unref(buffers->stack);
}

void walk_clear(Walk *walk)
{
	g_clear_pointer(&walk->script, script_stack_free);
	g_clear_pointer(&walk->frames, g_array_unref);
	g_clear_pointer(&walk->states, g_array_unref);
	g_clear_pointer(&walk->values, g_ptr_array_unref);
	g_clear_pointer(&walk->path, g_free);
}

static Walking *walking_of(WatchedThread *thread)
{
	uint32_t program = thread->process->program.number;
	if (thread->walking.program != program)
		thread->walking = (Walking){ program, .extent.tid = thread->task.tid };
	return &thread->walking;
}

void walk_prepare(WatchedThread *thread)
{
	if (!thread->process->program.space)
		return;
	program_prepare(thread);
	inner_tid(thread);
}

void walk_rehearse(WatchedThread *thread)
{
	const Program *program = &thread->process->program;
	Walking *walking = walking_of(thread);
	rehearse_copy(program->space, &walking->extent, thread->process->sampler->buffers.stack);
	if (!walking->had_script_frames)
		return;
	Snapshot last = { .thread_pointer = walking->thread_pointer };
	register_set(&last.registers, REGISTER_SP, walking->extent.address + RED_ZONE_BYTES);
	runtime_rehearse(program->runtime, inner_tid(thread), &last);
}

static bool find_code(void *context, uint64_t address, Image **image, uint64_t *bias)
{
	Walk *walk = context;
	const Program *program = &walk->thread->process->program;
	if (!program_has_code_at(program, address) && !walk->has_refreshed) {
		walk->has_refreshed = true;
		program_look_for_code(walk->thread, address);
	}
	LoadedImage code = { 0 };
	if (!program_has_code_at(program, address))
		return false;
	bool found = address_space_image_at(program->space, address, &code);
	*image = found ? code.image : NULL;
	*bias = found ? code.bias : 0;
	return true;
}

static bool has_code_at(void *walk, uint64_t address)
{
	return program_has_code_at(&((Walk *)walk)->thread->process->program, address);
}

static GArray *list_code(void *walk)
{
	return address_space_images(((Walk *)walk)->thread->process->program.space);
}

static void unwind_snapshot(Walk *walk)
{
	const WatchedProcess *process = walk->thread->process;
	CodeMap code = {
		.find = find_code,
		.context = walk,
		.trust_frame_pointers = jit_map_exists(process->program.jit),
		.read_code = address_space_read,
		.code_source = process->program.space,
		.has_code_at = has_code_at,
		.list = list_code,
	};
	if (process->sampler->values.pool)
		code.states = walk->states = g_array_new(FALSE, FALSE, sizeof(FrameState));
	runtime_join_walk(process->program.runtime, &code);
	walk->frames = g_array_sized_new(FALSE, FALSE, sizeof(NativeFrame), 64);
	walk->end = unwind(&walk->snapshot, &code, walk->frames);
}

static void capture_script(Walk *walk, bool moving)
{
	WatchedThread *thread = walk->thread;
	walk->generation = address_space_generation(thread->process->program.space);
	walk->script = runtime_capture(thread->process->program.runtime, inner_tid(thread),
				       &walk->snapshot, moving);
}

static bool fits_copy(const Walk *walk)
{
	const Snapshot *snapshot = &walk->snapshot;
	for (guint i = 0; i < walk->frames->len; i++)
		if (g_array_index(walk->frames, NativeFrame, i).sp - snapshot->stack_address >
		    snapshot->stack_size)
			return false;
	return walk->end != END_UNREADABLE_STACK;
}

void walk_copy(Walk *walk, GByteArray *buffer, ReadFunction read_live, void *live_source)
{
	WatchedThread *thread = walk->thread;
	Snapshot *snapshot = &walk->snapshot;
	Walking *walking = walking_of(thread);
	if (snapshot->thread_pointer)
		walking->thread_pointer = snapshot->thread_pointer;
	snapshot->thread_pointer = walking->thread_pointer;
	copy_stack(thread->process->program.space, thread->process->program.mark.stack_start,
		   &walking->extent, buffer, snapshot);
	capture_script(walk, false);
	walking->had_script_frames = script_stack_has_frames(walk->script);
	const WantedValues *wanted = &thread->process->sampler->options->values;
	if (wants_values(wanted))
		runtime_read_values(thread->process->program.runtime, wanted, walk->script);
	walk->may_retry_live =
		!walking->live_walks_left && !walk->is_only_chance && !wants_values(wanted);
	if (!walk->may_retry_live) {
		snapshot->read_live = read_live;
		snapshot->live_source = live_source;
		unwind_snapshot(walk);
		snapshot->read_live = NULL;
		if (walking->live_walks_left)
			walking->live_walks_left =
				fits_copy(walk) ? walking->live_walks_left - 1 : LIVE_WALKS;
	}
	if (wants_values(wanted))
		read_values(walk, true);
}

void walk_adopt(Walk *walk)
{
	walk->snapshot.thread_pointer = walking_of(walk->thread)->thread_pointer;
	capture_script(walk, true);
}

static bool is_still_valid(Walk *walk)
{
	WatchedThread *thread = walk->thread;
	WatchedProcess *process = thread->process;
	bool images_are_confirmed = address_space_confirm_images(process->program.space);
	/* The registers may then be those of the next program. */
	if (!walk->snapshot.stack_size && address_space_has_ended(process->program.space))
		return false;
	/* And until the very end of an exec, they are those of the one before. */
	if (!program_has_code_at(&process->program, walk->snapshot.registers.values[REGISTER_PC]))
		return false;
	/* The walk has only now come upon the interpreter or libc, so the script was not read. */
	if (!script_stack_has_frames(walk->script) &&
	    walk->generation != address_space_generation(process->program.space)) {
		walk_prepare(thread);
		if (process->program.runs_scripts)
			return false;
	}
	if (images_are_confirmed && walk->end == END_ROOT)
		return true;
	TaskStat stat;
	/* A process that has exited since can no longer confirm anything, nor have changed.
	 * A stack or maps that could not be read then make a miss, as when it runs away. */
	if (!thread_read_stat(thread, &stat) || stat.has_no_user_stack)
		return walk->end != END_UNREADABLE_STACK &&
		       !(walk->end == END_UNKNOWN_CODE && walk->has_refreshed);
	if (!confirm_program(thread, &stat))
		return false;
	if (!images_are_confirmed) {
		program_note_replaced_code(thread);
		return false;
	}
	if (walk->end == END_UNREADABLE_STACK && walk->may_retry_live) {
		walking_of(thread)->live_walks_left = LIVE_WALKS;
		program_note_stale_maps(&process->program);
		return false;
	}
	return true;
}

static void renew_script_name(const Walk *walk)
{
	WatchedThread *thread = walk->thread;
	Walking *walking = walking_of(thread);
	int64_t shot_ns = thread->process->sampler->shot_ns;
	if (walking->named_ns && shot_ns - walking->named_ns < NAME_LIFETIME_NS)
		return;
	char *name = runtime_thread_name(thread->process->program.runtime, inner_tid(thread),
					 walk->script);
	if (!name)
		return;
	walking->named_ns = shot_ns;
	g_free(thread->record->script_name);
	thread->record->script_name = name;
}

static const Frame *name_code_in_no_image(const Walk *walk, const NativeFrame *frame)
{
	const WatchedProcess *process = walk->thread->process;
	if (frame->notes.kind && !process->sampler->options->native_only)
		return NULL; /* its engine will */
	const Mapping *mapping =
		walk->thread->task.is_dead
			? address_space_mapping_at(process->program.space, frame->address)
			: NULL;
	if (!mapping || !mapping->inode)
		return jit_map_frame_at(process->program.jit, frame->address);
	g_autofree char *file = g_path_get_basename(mapping->path);
	g_autofree char *name = g_strdup_printf("[unknown in %s]", file);
	return frame_pool_add(process->sampler->pool,
			      &(Frame){ .function = name, .full_name = name });
}

RawStack *walk_finish(Walk *walk)
{
	WatchedProcess *process = walk->thread->process;
	if (!walk->frames)
		unwind_snapshot(walk);
	if (!walk->thread->task.is_dead && !is_still_valid(walk))
		return NULL;

	if (walk->states && !walk->values)
		read_values(walk, false);
	GArray *locations = process->sampler->buffers.locations;
	g_array_set_size(locations, walk->frames->len);
	for (guint i = 0; i < walk->frames->len; i++) {
		const NativeFrame *frame = &g_array_index(walk->frames, NativeFrame, i);
		const Frame *named = frame->image ? NULL : name_code_in_no_image(walk, frame);
		g_array_index(locations, Location, i) =
			(Location){ frame->image, named ? 0 : frame->address, named,
				    walk->values ? walk->values->pdata[i] : NULL };
	}
	if (runtime_interleave(process->program.runtime, walk->script, walk->frames, walk->end,
			       locations))
		renew_script_name(walk);
	Recording *recording = process->sampler->recording;
	keep_values(process->sampler, locations);
	guint known = g_hash_table_size(recording->stacks);
	RawStack *stack =
		recording_stack(recording, (Location *)locations->data, locations->len, walk->end);
	release_values(locations);
	/* New code can name new files, and the process may have become another user to run it. */
	if (g_hash_table_size(recording->stacks) > known && geteuid() == 0)
		process_record_update_viewpoint(process->record, &walk->thread->task);
	return stack;
}
