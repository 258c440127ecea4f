/* An image's symbols: .symtab and .dynsym, and those of its debug file, its MiniDebugInfo and its
 * Go table once image_load_debug_info has been called. All are valid as long as the image. */
#pragma once

#include "image/image.h"

typedef struct {
	const char *name; /* as in the file: mangled, and perhaps with @VERSION */
	uint64_t address, size;
	bool is_function;
	bool is_resolver; /* an IFUNC: it runs once, to choose the function that gets this name */
	bool is_exported; /* in .dynsym, and not just for programs that were linked long ago */
	bool is_local, is_weak;
} Symbol;

/* The function or object that covers the address; of several aliases, the public one. */
const Symbol *image_symbol_at(Image *image, uint64_t address);
/* The same, but `preferred` is chosen among aliases that are equally public. */
const Symbol *image_symbol_at_preferring(Image *image, uint64_t address, const char *preferred);
/* For assembly without .size: the label before the address, and the code up to the next symbol. */
const Symbol *image_label_before(Image *image, uint64_t address, Range *code);
/* A symbol that the image defines. Cheap enough to try on every module while sampling.
 * A name that ends in * stands for any that begins so.
 * The address of a thread-local variable is its offset in the image's TLS block. */
const Symbol *image_symbol_named(Image *image, const char *name);
/* Whether it imports this function of a library, or has it linked in statically. Just as cheap. */
bool image_links_to(Image *image, const char *name);
/* All of them, aliases included, by address. */
const Symbol *image_symbols(Image *image, size_t *count);

/* Positive if `a` is the better name for something that has both. `preferred` may be NULL. */
int symbol_compare_aliases(const Symbol *a, const Symbol *b, const char *preferred);

/* Whether only exported functions have names. */
bool image_is_stripped(Image *image);
/* Adds the .symtab of another file, to which the image then keeps a reference. */
void image_add_symbols_of(Image *image, Image *debug_file);
/* Adds an array of Symbol, which the image takes over. */
void image_add_symbols(Image *image, GArray *added);
