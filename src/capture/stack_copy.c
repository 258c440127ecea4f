#include "capture/stack_copy.h"

/* A coroutine's stack may lie anywhere in a huge heap, whose end says nothing about its top. */
enum { MAX_GUESSED_BYTES = 512 << 10, HEAP_STACK_BYTES = 32 << 10 };

static size_t bytes_above(AddressSpace *space, uint64_t main_stack_start, const Snapshot *snapshot)
{
	uint64_t sp = snapshot->registers.values[REGISTER_SP];
	/* The main stack grows, so sp may be below the mapping as we last saw it. */
	if (sp <= main_stack_start && main_stack_start - sp <= MAX_STACK_COPY_BYTES)
		return main_stack_start - sp + sizeof sp;
	const Mapping *mapping = address_space_mapping_at(space, sp);
	if (!mapping)
		return HEAP_STACK_BYTES;
	/* A thread's control block lies just above its stack. */
	uint64_t control_block = snapshot->thread_pointer;
	if (sp < control_block && control_block < mapping->end &&
	    control_block - sp <= MAX_STACK_COPY_BYTES &&
	    mapping->end - control_block < HEAP_STACK_BYTES)
		return control_block - sp;
	return mapping->end - sp <= MAX_GUESSED_BYTES ? mapping->end - sp : HEAP_STACK_BYTES;
}

void copy_stack(AddressSpace *space, uint64_t main_stack_start, GByteArray *buffer,
		Snapshot *snapshot)
{
	size_t size = RED_ZONE_BYTES + bytes_above(space, main_stack_start, snapshot);
	g_byte_array_set_size(buffer, size);
	snapshot->stack = buffer->data;
	snapshot->stack_address = snapshot->registers.values[REGISTER_SP] - RED_ZONE_BYTES;
	snapshot->stack_size =
		address_space_read(space, snapshot->stack_address, buffer->data, size);
	if (snapshot->stack_size)
		return;
	/* The red zone can reach into a guard page. */
	snapshot->stack_address += RED_ZONE_BYTES;
	snapshot->stack_size = address_space_read(space, snapshot->stack_address, buffer->data,
						  size - RED_ZONE_BYTES);
}
