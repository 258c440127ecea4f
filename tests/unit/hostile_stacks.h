/* Walks made-up stacks through an image that may be damaged. Shared by a test and a fuzzer. */
#pragma once

#include "image/unwind_table.h"
#include "unwind/step.h"

enum { HOSTILE_STACK_WORDS = 128, HOSTILE_STACK_ADDRESS = 0x7ff00000, HOSTILE_BIAS = 0x10000000 };

static bool find_hostile_code(void *context, uint64_t address, Image **image, uint64_t *bias)
{
	*image = image_segment_at(context, address - HOSTILE_BIAS) ? context : NULL;
	*bias = HOSTILE_BIAS;
	return *image || address % 2;
}

static size_t read_hostile_code(void *image, uint64_t address, void *buffer, size_t size)
{
	const uint8_t *bytes = image_bytes(image, address - HOSTILE_BIAS, size);
	if (bytes)
		memcpy(buffer, bytes, size);
	return bytes ? size : 0;
}

/* Mostly return addresses and stack addresses, since other words end a walk at once. */
static uint64_t hostile_word(Image *image, const GArray *entries, GRand *random)
{
	int kind = g_rand_int_range(random, 0, 8);
	if (kind == 0 || entries->len == 0)
		return (uint64_t)g_rand_int(random) << g_rand_int_range(random, 0, 64);
	if (kind < 4)
		return HOSTILE_STACK_ADDRESS +
		       WORD_BYTES * g_rand_int_range(random, 0, HOSTILE_STACK_WORDS);

	Range code = g_array_index(entries, UnwindEntry, g_rand_int(random) % entries->len).code;
	uint64_t address = code.address + g_rand_int(random) % code.size;
	for (int i = 0; i < 64 && !image_has_code(image, address - 5, "\xe8", 1); i++)
		address++;
	return HOSTILE_BIAS + address;
}

/* Returns the greatest depth that a walk reached. */
static guint walk_hostile_stacks(Image *image, GRand *random, int walks)
{
	g_autoptr(GArray) entries = image_unwind_entries(image);
	uint64_t stack[HOSTILE_STACK_WORDS];
	for (int i = 0; i < HOSTILE_STACK_WORDS; i++)
		stack[i] = hostile_word(image, entries, random);

	g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(NativeFrame));
	guint deepest = 0;
	while (walks-- > 0) {
		Snapshot snapshot = { .in_syscall = g_rand_boolean(random),
				      .stack_address = HOSTILE_STACK_ADDRESS,
				      .stack = (const uint8_t *)stack,
				      .stack_size = sizeof(stack) };
		for (Register number = 0; number < REGISTER_COUNT; number++)
			if (number == REGISTER_PC || g_rand_boolean(random))
				register_set(&snapshot.registers, number,
					     hostile_word(image, entries, random));
		register_set(&snapshot.registers, REGISTER_SP,
			     HOSTILE_STACK_ADDRESS + WORD_BYTES * g_rand_int_range(random, 0, 32));
		CodeMap code = { find_hostile_code, image, g_rand_boolean(random),
				 read_hostile_code, image };
		g_assert_cmpuint(unwind(&snapshot, &code, frames), <=, END_TOO_DEEP);
		g_assert_true(frames->len >= 1 && frames->len <= MAX_FRAMES);
		deepest = MAX(deepest, frames->len);
	}
	return deepest;
}
