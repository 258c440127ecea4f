/* Calls everything that names code, and aborts if an answer breaks its contract. Shared by the
 * fuzzers and the property tests. */
#pragma once

#include <string.h>

#include "image/demangle.h"
#include "image/demangler.h"
#include "image/go_table.h"
#include "image/short_name.h"
#include "image/source.h"
#include "image/symbols.h"
#include "values/arguments.h"

static inline size_t read_anything(void *source, uint64_t address, void *buffer, size_t size)
{
	for (size_t i = 0; i < size; i++)
		((uint8_t *)buffer)[i] = (address + i) % 8 < 2 ? (uint8_t)((address + i) * 37) : 0;
	return address % 11 ? size : 0;
}

static inline bool any_image(void *source, Image *image)
{
	return true;
}

static inline bool any_address(void *source, Image *image, uint64_t address)
{
	return true;
}

/* As if it had been called from the other address. */
static inline void exercise_arguments(Image *image, uint64_t address, uint64_t caller)
{
	g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(NativeFrame));
	g_autoptr(GArray) states = g_array_new(FALSE, FALSE, sizeof(FrameState));
	for (int i = 0; i < 2; i++) {
		FrameState state = { .in_call = i, .frame_address = 0x9000 };
		for (Register number = 0; number < REGISTER_COUNT; number++)
			register_set(&state.registers, number, 0x8000 + 8 * number);
		g_array_append_val(states, state);
		g_array_append_vals(frames, &(NativeFrame){ image, i ? caller : address }, 1);
	}
	g_auto(WantedValues) wanted = { .all_arguments = true };
	wanted_values_add_all(&wanted, (char *[]){ "*:argv[1]", "*:this->_M_impl._M_start", NULL });
	ValueSet *sets[2] = { 0 };
	read_native_values(&(ValueStack){ frames, states, read_anything, any_image, any_address,
					  .stands_still = address % 2 },
			   &wanted, sets);
	for (int i = 0; i < 2; i++)
		g_clear_pointer(&sets[i], value_set_release);
}

/* Returns whether the address has a line. */
static inline bool exercise_address(Image *image, uint64_t address)
{
	const SourcePosition *position = image_source_at(image, address);
	g_assert_true(position->count >= 1);
	g_assert_true(!position->function.size || range_contains(position->function, address));
	for (size_t i = 0; i < position->count; i++) {
		const SourceFrame *frame = &position->frames[i];
		g_assert_true(strlen(frame->function) > 0 && strlen(frame->full_name) > 0);
		g_assert_true(frame->file ? strlen(frame->file) > 0 : frame->line == 0);
		g_assert_true(frame->inlined == (i + 1 < position->count));
	}
	GoFrame frame;
	if (image_go_frame_at(image, address, &frame))
		g_assert_true(range_contains(frame.code, address));
	return position->frames[0].line;
}

/* Looks up `steps` addresses spread over the code, and returns how many of them have a line. */
static inline size_t exercise_image(const uint8_t *data, size_t size, uint64_t steps)
{
	g_autoptr(GBytes) bytes = g_bytes_new_static(data, size);
	g_autoptr(GError) error = NULL;
	g_autoptr(Image) image = image_from_bytes(bytes, "/nonexistent/damaged", &error);
	g_assert_true(!image != !error);
	if (!image)
		return 0;
	image_symbol_named(image, "main");
	image_load_debug_info(image, &(DebugOptions){ .with_locations = true });

	size_t count, with_line = 0;
	const Symbol *symbols = image_symbols(image, &count);
	for (size_t i = 1; i < count; i++)
		g_assert_true(symbols[i - 1].address <= symbols[i].address && *symbols[i].name);
	const Segment *segments = image_segments(image, &count);
	for (size_t i = 0; i < count; i++) {
		if (segments[i].type != PT_LOAD || !(segments[i].flags & PF_X))
			continue;
		uint64_t stride = MAX(segments[i].memory_size / steps, 1);
		for (uint64_t step = 0; step < steps; step++) {
			uint64_t address = segments[i].address + step * stride;
			with_line += exercise_address(image, address);
			exercise_arguments(image, address, address - step % 64 * 5);
		}
		break;
	}
	return with_line;
}

static inline void exercise_demangling(const char *symbol)
{
	char *(*const functions[])(const char *) = { demangle_full, demangle_short,
						     shorten_cxx_name, shorten_rust_name,
						     shorten_go_name };
	for (size_t i = 0; i < G_N_ELEMENTS(functions); i++) {
		g_autofree char *name = functions[i](symbol);
		g_assert_true(!*name == !*symbol);
		g_assert_true(strlen(name) <= MAX_DEMANGLED_BYTES + 3 * strlen(symbol));
	}
}
