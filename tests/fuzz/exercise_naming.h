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
	image_load_debug_info(image, NULL);

	size_t count, with_line = 0;
	const Symbol *symbols = image_symbols(image, &count);
	for (size_t i = 1; i < count; i++)
		g_assert_true(symbols[i - 1].address <= symbols[i].address && *symbols[i].name);
	const Segment *segments = image_segments(image, &count);
	for (size_t i = 0; i < count; i++) {
		if (segments[i].type != PT_LOAD || !(segments[i].flags & PF_X))
			continue;
		uint64_t stride = MAX(segments[i].memory_size / steps, 1);
		for (uint64_t step = 0; step < steps; step++)
			with_line += exercise_address(image, segments[i].address + step * stride);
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
