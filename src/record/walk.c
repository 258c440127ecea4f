#include "record/walk.h"

#include "record/watched.h"

#define MAPS_LIFETIME_NS NS_PER_S

void walk_clear(Walk *walk)
{
	g_clear_pointer(&walk->script, script_stack_free);
	g_clear_pointer(&walk->frames, g_array_unref);
}

bool walk_prepare(WatchedThread *thread)
{
	WatchedProcess *process = thread->process;
	if (!process->space)
		return false;
	/* Most of the maps of a process with many threads are their stacks. */
	int64_t lifetime_ns = MAPS_LIFETIME_NS * (1 + process->threads->len / 100);
	if (process->maps_are_stale || now_ns() - process->refreshed_ns > lifetime_ns)
		refresh_maps(thread);
	return process->runtime && runtime_prepare(process->runtime, thread->task.tid);
}

static bool is_executable(AddressSpace *space, uint64_t address)
{
	const Mapping *mapping = address_space_mapping_at(space, address);
	return mapping && mapping->executable;
}

static bool find_code(void *context, uint64_t address, Image **image, uint64_t *bias)
{
	Walk *walk = context;
	WatchedProcess *process = walk->thread->process;
	if (!is_executable(process->space, address) && !walk->has_refreshed) {
		walk->has_refreshed = true;
		/* Unknown code is most likely new code, unless the last time it was not. */
		if (!process->has_shown_wild_code)
			process->may_refresh_ns = 0;
		refresh_maps(walk->thread);
		process->has_shown_wild_code = !is_executable(process->space, address);
	}
	LoadedImage code = { 0 };
	if (!is_executable(process->space, address))
		return false;
	bool found = address_space_image_at(process->space, address, &code);
	*image = found ? code.image : NULL;
	*bias = found ? code.bias : 0;
	return true;
}

static void unwind_snapshot(Walk *walk)
{
	const WatchedProcess *process = walk->thread->process;
	CodeMap code = {
		.find = find_code,
		.context = walk,
		.trust_frame_pointers = jit_map_keeps_frame_pointers(process->jit),
		.read_code = address_space_read,
		.code_source = process->space,
	};
	walk->frames = g_array_sized_new(FALSE, FALSE, sizeof(NativeFrame), 64);
	walk->end = unwind(&walk->snapshot, &code, walk->frames);
}

static void capture_script(Walk *walk, bool moving)
{
	WatchedThread *thread = walk->thread;
	walk->generation = address_space_generation(thread->process->space);
	if (thread->process->runtime)
		walk->script = runtime_capture(thread->process->runtime, thread->inner_tid,
					       &walk->snapshot, moving);
}

void walk_copy(Walk *walk, GByteArray *buffer, ReadFunction read_live, void *live_source)
{
	WatchedThread *thread = walk->thread;
	Snapshot *snapshot = &walk->snapshot;
	if (snapshot->thread_pointer)
		thread->thread_pointer = snapshot->thread_pointer;
	snapshot->thread_pointer = thread->thread_pointer;
	copy_stack(thread->process->space, thread->process->program.stack_start,
		   &thread->stack_extent, buffer, snapshot);
	capture_script(walk, false);
	walk->may_retry_live = !thread->needs_live_walk;
	if (thread->needs_live_walk) {
		snapshot->read_live = read_live;
		snapshot->live_source = live_source;
		unwind_snapshot(walk);
		snapshot->read_live = NULL;
	}
}

void walk_adopt(Walk *walk)
{
	walk->snapshot.thread_pointer = walk->thread->thread_pointer;
	capture_script(walk, true);
}

static bool is_still_valid(Walk *walk)
{
	WatchedThread *thread = walk->thread;
	WatchedProcess *process = thread->process;
	bool images_are_confirmed = address_space_confirm_images(process->space);
	/* The walk has only now come upon the interpreter, so the script was not read. */
	if (!walk->script && walk->generation != address_space_generation(process->space) &&
	    walk_prepare(thread))
		return false;
	if (images_are_confirmed && walk->end == END_ROOT)
		return true;
	TaskStat stat;
	/* A process that has exited since can no longer confirm anything, nor have changed. */
	if (!thread_read_stat(thread, &stat) || stat.has_no_user_stack)
		return true;
	if (!confirm_program(thread, &stat))
		return false;
	if (!images_are_confirmed) {
		process->code_replaced_ns = now_ns();
		process->may_refresh_ns = 0;
		refresh_maps(thread);
		return false;
	}
	if (walk->end == END_UNREADABLE_STACK && walk->may_retry_live) {
		thread->needs_live_walk = process->maps_are_stale = true;
		return false;
	}
	return true;
}

RawStack *walk_finish(Walk *walk)
{
	WatchedProcess *process = walk->thread->process;
	if (!walk->frames)
		unwind_snapshot(walk);
	if (!is_still_valid(walk))
		return NULL;

	GArray *locations = process->sampler->locations;
	g_array_set_size(locations, walk->frames->len);
	for (guint i = 0; i < walk->frames->len; i++) {
		const NativeFrame *frame = &g_array_index(walk->frames, NativeFrame, i);
		const Frame *named =
			frame->image ? NULL : jit_map_frame_at(process->jit, frame->address);
		g_array_index(locations, Location, i) =
			(Location){ frame->image, named ? 0 : frame->address, named };
	}
	if (process->runtime)
		runtime_interleave(process->runtime, walk->script, walk->frames, walk->end,
				   locations);
	return recording_stack(process->sampler->recording, (Location *)locations->data,
			       locations->len, walk->end);
}
