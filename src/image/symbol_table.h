/* ELF symbol tables and relocations as they are stored, for either word size. */
#pragma once

#include "image/image.h"

typedef struct {
	const uint8_t *entries;
	size_t count, word_size;
	const char *strings; /* the last is terminated */
	size_t strings_size;
	const uint8_t *versions; /* or NULL */
	bool is_dynamic;
} SymbolTable;

/* Each is valid as long as the image, and has no entries if the image lacks it. */
SymbolTable image_full_symbol_table(Image *image);
/* Found through PT_DYNAMIC, so it needs no section headers. */
SymbolTable image_dynamic_symbol_table(Image *image);

/* Returns the entry's name, or NULL if it has none. */
const char *symbol_table_entry(const SymbolTable *table, size_t index, GElf_Sym *entry);
/* Whether it is a version that only programs linked long ago still use. */
bool symbol_table_is_obsolete(const SymbolTable *table, size_t index);

typedef struct {
	uint64_t address, addend;
	uint32_t symbol; /* in the dynamic table; 0 for none */
} Relocation;

/* What the dynamic linker patches. The caller frees the array. */
GArray *image_relocations(Image *image);
