#include "runtime/go/go_stack.h"

#include <string.h>

#include "arch/snapshot.h"
#include "image/go_table.h"

enum { MOST_KNOWN_ADDRESSES = 100000 };

struct GoStacks {
	LoadedImage program;
	GHashTable *frames; /* of GoFrame, by address; without a name if there is none */
};

GoStacks *go_stacks_new(LoadedImage program)
{
	GoStacks *stacks = g_new(GoStacks, 1);
	*stacks = (GoStacks){ program, g_hash_table_new_full(NULL, NULL, NULL, g_free) };
	return stacks;
}

void go_stacks_free(GoStacks *stacks)
{
	g_hash_table_unref(stacks->frames);
	g_free(stacks);
}

/* Valid until the next call. NULL outside the program's code. */
static const GoFrame *frame_at(GoStacks *stacks, uint64_t address)
{
	GoFrame *frame = g_hash_table_lookup(stacks->frames, GSIZE_TO_POINTER(address));
	if (!frame) {
		if (g_hash_table_size(stacks->frames) >= MOST_KNOWN_ADDRESSES)
			g_hash_table_remove_all(stacks->frames);
		frame = g_new(GoFrame, 1);
		if (!image_go_frame_at(stacks->program.image, address, frame))
			frame->name = NULL;
		g_hash_table_insert(stacks->frames, GSIZE_TO_POINTER(address), frame);
	}
	return frame->name ? frame : NULL;
}

Location go_stacks_call_before(GoStacks *stacks, uint64_t pc)
{
	uint64_t address = pc - stacks->program.bias - 1;
	return frame_at(stacks, address) ? (Location){ stacks->program.image, address }
					 : (Location){ 0 };
}

StackEnd go_stacks_walk(GoStacks *stacks, uint64_t pc, uint64_t link, const uint8_t *stack,
			size_t size, GArray *locations)
{
	const GoFrame *first = frame_at(stacks, pc - stacks->program.bias);
	bool has_begun = !first || first->code.address != pc - stacks->program.bias;
	bool in_call = has_begun;
	for (size_t at = 0, depth = 0; depth < MAX_TASK_FRAMES; depth++) {
		uint64_t address = pc - stacks->program.bias - in_call;
		const GoFrame *frame = frame_at(stacks, address);
		if (!frame)
			return END_UNKNOWN_CODE;
		if (!frame->is_wrapper || !depth)
			g_array_append_vals(locations,
					    &(Location){ stacks->program.image, address }, 1);
		if (frame->is_top)
			return END_ROOT;
		size_t slot = at + (PUSHED_BY_CALL ? frame->frame_size : 0);
		at += (size_t)frame->frame_size + PUSHED_BY_CALL;
		size_t injected = frame->is_injected ? GO_INJECTED_BYTES : 0;
		if (MAX(slot + WORD_BYTES, at + injected) > size)
			return END_UNREADABLE_STACK;
		if (at > slot)
			memcpy(&link, stack + slot, sizeof link);
		pc = link;
		link = 0;
		if (injected)
			memcpy(&link, stack + at, sizeof link);
		at += injected;
		in_call = !frame->is_injected;
	}
	return END_TOO_DEEP;
}
