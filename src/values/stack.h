/* What the files of this folder share: a walked stack, and the things that lie in it. */
#pragma once

#include "image/dwarf_index.h"
#include "profile/value_set.h"
#include "unwind/unwind.h"

typedef struct {
	const GArray *frames, *states; /* of NativeFrame and of FrameState */
	ReadFunction read;
	bool (*is_of_interest)(void *source, Image *image);
	/* Loads it, unless that would take too long just now. */
	bool (*may_read_dwarf)(void *source, Image *image, uint64_t address);
	void *source;
	/* Otherwise the thread has moved on, and what `read` refuses is merely not read. */
	bool stands_still;

	bool lacks_registers; /* that a pause would show */
	/* For one argument */
	uint32_t steps_left; /* since expressions can loop */
	bool lacked_dwarf;
} ValueStack;

static inline bool has_dwarf_at_hand(ValueStack *stack, Image *image, uint64_t address)
{
	bool may_read = stack->may_read_dwarf(stack->source, image, address);
	stack->lacked_dwarf |= !may_read;
	return may_read;
}

/* A frame of machine code. */
typedef struct {
	ValueStack *stack;
	guint index;
	Dwarf_Die function;
	DwarfIndex *dwarf;
} Activation;

static inline const NativeFrame *frame_of(const Activation *activation)
{
	return &g_array_index(activation->stack->frames, NativeFrame, activation->index);
}

static inline const FrameState *state_of(const Activation *activation)
{
	return &g_array_index(activation->stack->states, FrameState, activation->index);
}

enum { MAX_LOOSE_BYTES = 64 };

/* Where a thing is: in memory, or else in registers and pieces, which are gathered here. */
typedef struct {
	bool is_in_memory;
	uint64_t address;
	uint8_t bytes[MAX_LOOSE_BYTES];
	uint8_t states[MAX_LOOSE_BYTES]; /* a ValueState for each */
} Storage;

/* The rest of it is optimised out. */
static inline Storage storage_of_bytes(const void *bytes, size_t size)
{
	Storage storage = { 0 };
	size = MIN(size, MAX_LOOSE_BYTES);
	if (size)
		memcpy(storage.bytes, bytes, size);
	memset(storage.states + size, VALUE_OPTIMISED_OUT, MAX_LOOSE_BYTES - size);
	return storage;
}

/* VALUE_ABSENT for memory that is not there. */
static inline ValueState storage_read(const ValueStack *stack, const Storage *storage,
				      uint64_t offset, void *buffer, size_t size)
{
	if (storage->is_in_memory)
		return stack->read(stack->source, storage->address + offset, buffer, size) == size
			       ? VALUE_CURRENT
		       : stack->stands_still ? VALUE_ABSENT
					     : VALUE_NOT_READ;
	if (offset > MAX_LOOSE_BYTES || size > MAX_LOOSE_BYTES - offset)
		return VALUE_NOT_READ;
	for (size_t i = 0; i < size; i++)
		if (storage->states[offset + i])
			return storage->states[offset + i];
	memcpy(buffer, storage->bytes + offset, size);
	return VALUE_CURRENT;
}

static inline uint64_t extend_bits(uint64_t value, unsigned bits, bool is_signed)
{
	if (!bits || bits >= 64)
		return value;
	uint64_t mask = (UINT64_C(1) << bits) - 1;
	return is_signed && value >> (bits - 1) & 1 ? value | ~mask : value & mask;
}
