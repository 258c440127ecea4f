#include "image/question.h"

#include <inttypes.h>

#include "image/demangle.h"
#include "image/dwarf_inlining.h"
#include "image/symbols.h"

static const char *variable_at(Image *image, uint64_t address)
{
	const Symbol *symbol = image_symbol_at(image, address);
	if (!symbol || symbol->is_function)
		return NULL;
	static const char key;
	GStringChunk *strings = image_attachment(image, &key);
	if (!strings) {
		strings = g_string_chunk_new(256);
		image_attach(image, &key, strings, (GDestroyNotify)g_string_chunk_free);
	}
	g_autofree char *name = demangle_short(symbol->name);
	g_autofree char *inside = g_strdup_printf("%s+0x%" PRIx64, name, address - symbol->address);
	return g_string_chunk_insert_const(strings, address == symbol->address ? name : inside);
}

Answer image_answer(Image *image, Question question)
{
	switch (question.subject) {
	case ABOUT_CODE:
		return (Answer){ .position = image_source_at(image, question.address) };
	case ABOUT_VARIABLE:
		return (Answer){ .variable = variable_at(image, question.address) };
	default:
		return (Answer){ .has_inlined_copies =
					 dwarf_has_inlined_copies(image, question.address) };
	}
}

/* A static program that was built with -g still holds a libc that was not. */
static bool is_static_with_lines(Image *image)
{
	size_t count;
	const Segment *segments = image_segments(image, &count);
	for (size_t i = 0; i < count; i++)
		if (segments[i].type == PT_INTERP)
			return false;
	const Symbol *entry = image_symbol_named(image, "main");
	return entry && image_source_at(image, entry->address)->frames[0].file;
}

ImageTraits image_traits(Image *image)
{
	return (ImageTraits){ image_is_stripped(image), is_static_with_lines(image) };
}
