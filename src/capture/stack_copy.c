#include "capture/stack_copy.h"

#include <unistd.h>

#include "process/task.h"

enum { MAX_REHEARSED_BYTES = 256 << 10 };
/* A coroutine's stack may lie anywhere in a huge heap, whose end says nothing about its top. */
enum { MAX_GUESSED_BYTES = 512 << 10, HEAP_STACK_BYTES = 32 << 10 };

static size_t bytes_above(AddressSpace *space, uint64_t main_stack_start, pid_t tid,
			  const Snapshot *snapshot)
{
	uint64_t sp = snapshot->registers.values[REGISTER_SP];
	/* The main stack grows, so sp may be below the mapping as we last saw it. */
	if (sp <= main_stack_start && main_stack_start - sp <= MAX_STACK_COPY_BYTES)
		return main_stack_start - sp + sizeof sp;
	const Mapping *mapping = address_space_mapping_at(space, sp);
	if (!mapping)
		return HEAP_STACK_BYTES;
	/* A thread's control block lies just above its stack, and from glibc 2.42 other threads'
	 * stacks follow in the same mapping. The main thread's lies anywhere. */
	uint64_t control_block = snapshot->thread_pointer;
	if (sp < control_block && control_block < mapping->end &&
	    control_block - sp <= MAX_STACK_COPY_BYTES && tid != address_space_pid(space))
		return control_block - sp;
	return mapping->end - sp <= MAX_GUESSED_BYTES ? mapping->end - sp : HEAP_STACK_BYTES;
}

void rehearse_copy(AddressSpace *space, StackExtent *extent, GByteArray *buffer)
{
	if (!extent->size || extent->size > MAX_REHEARSED_BYTES)
		return;
	g_byte_array_set_size(buffer, extent->size);
	extent->is_rehearsed =
		address_space_read(space, extent->address, buffer->data, extent->size) ==
			extent->size &&
		read_present_memory(extent->tid, extent->address, buffer->data, extent->size);
}

static bool is_on_rehearsed_pages(const StackExtent *extent, uint64_t address, size_t size)
{
	uint64_t page_bytes = getpagesize();
	return extent->is_rehearsed && address / page_bytes >= extent->address / page_bytes &&
	       address + size <= extent->address + extent->size;
}

void copy_stack(AddressSpace *space, uint64_t main_stack_start, StackExtent *extent,
		GByteArray *buffer, Snapshot *snapshot)
{
	uint64_t address = snapshot->registers.values[REGISTER_SP] - RED_ZONE_BYTES;
	size_t size = RED_ZONE_BYTES + bytes_above(space, main_stack_start, extent->tid, snapshot),
	       done = 0;
	g_byte_array_set_size(buffer, size);
	/* Twice as fast, and these pages are known not to be under userfaultfd. */
	if (is_on_rehearsed_pages(extent, address, size))
		done = read_present_memory(extent->tid, address, buffer->data, size);
	if (!done)
		done = address_space_read(space, address, buffer->data, size);
	if (!done) { /* the red zone can reach into a guard page */
		address += RED_ZONE_BYTES;
		done = address_space_read(space, address, buffer->data, size - RED_ZONE_BYTES);
	}
	*extent = (StackExtent){ extent->tid, address, done };
	snapshot->stack = buffer->data;
	snapshot->stack_address = address;
	snapshot->stack_size = done;
}
