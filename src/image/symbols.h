/* An image's symbols: .symtab and .dynsym, and those of its debug file and MiniDebugInfo once
 * image_load_debug_info has been called. */
#pragma once

#include "image/image.h"

typedef struct {
	const char *name; /* as in the file: mangled */
	uint64_t address, size;
	bool is_function;
} Symbol;

/* The function or object that covers the address; of several aliases, the public one. */
const Symbol *image_symbol_at(Image *image, uint64_t address);
/* A symbol that the image defines. Cheap enough to try on every module while sampling. */
const Symbol *image_symbol_named(Image *image, const char *name);
/* All of them, aliases included, by address. */
const Symbol *image_symbols(Image *image, size_t *count);
