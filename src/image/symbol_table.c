#include "image/symbol_table.h"

#include <string.h>

enum { MAX_DYNAMIC_ENTRIES = 4096, SMALLEST_PAGE_BYTES = 4096, VERSION_IS_HIDDEN = 0x8000 };

typedef struct {
	uint64_t values[DT_NUM];
	uint64_t gnu_hash, versions;
} Dynamic;

static size_t entry_size(size_t word_size)
{
	return word_size == 8 ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
}

static SymbolTable checked(SymbolTable table)
{
	const char *end = table.strings ? memrchr(table.strings, '\0', table.strings_size) : NULL;
	if (!table.entries || !end)
		return (SymbolTable){ 0 };
	table.strings_size = end - table.strings;
	return table;
}

SymbolTable image_full_symbol_table(Image *image)
{
	SymbolTable table = { .word_size = image_word_size(image) };
	size_t size = 0;
	table.entries = image_section_bytes(image, ".symtab", &size);
	table.count = size / entry_size(table.word_size);
	table.strings = (const char *)image_section_bytes(image, ".strtab", &table.strings_size);
	return checked(table);
}

/* In a copy from a process, glibc has added the load address to these. Linkers put the first of
 * the tables in the first page, which tells what was added. */
static void undo_relocation(Image *image, Dynamic *dynamic, uint64_t first_address)
{
	uint64_t *values = dynamic->values;
	uint64_t *pointers[] = { &values[DT_SYMTAB], &values[DT_STRTAB], &values[DT_HASH],
				 &dynamic->gnu_hash, &dynamic->versions, &values[DT_RELA],
				 &values[DT_REL],    &values[DT_JMPREL] };
	uint64_t lowest = UINT64_MAX;
	for (size_t i = 0; i < G_N_ELEMENTS(pointers); i++)
		if (*pointers[i] && !image_segment_at(image, *pointers[i]))
			lowest = MIN(lowest, *pointers[i]);
	uint64_t bias = (lowest - first_address) & -(uint64_t)SMALLEST_PAGE_BYTES;
	for (size_t i = 0; i < G_N_ELEMENTS(pointers); i++)
		if (*pointers[i] >= lowest)
			*pointers[i] -= bias;
}

static Dynamic read_dynamic(Image *image)
{
	Dynamic dynamic = { 0 };
	size_t count, word = image_word_size(image);
	const Segment *segments = image_segments(image, &count);
	uint64_t at = 0, first_address = UINT64_MAX, tag, value;
	for (size_t i = 0; i < count; i++) {
		if (segments[i].type == PT_DYNAMIC)
			at = segments[i].address;
		if (segments[i].type == PT_LOAD)
			first_address = MIN(first_address, segments[i].address);
	}
	for (int i = 0; at && i < MAX_DYNAMIC_ENTRIES; i++, at += 2 * word) {
		if (!image_read_number(image, at, word, &tag) || tag == DT_NULL ||
		    !image_read_number(image, at + word, word, &value))
			break;
		if (tag < DT_NUM)
			dynamic.values[tag] = value;
		else if (tag == DT_GNU_HASH)
			dynamic.gnu_hash = value;
		else if (tag == DT_VERSYM)
			dynamic.versions = value;
	}
	undo_relocation(image, &dynamic, first_address);
	return dynamic;
}

/* The last symbol ends the chain of the highest bucket. */
static uint64_t count_by_gnu_hash(Image *image, uint64_t address)
{
	struct {
		uint32_t buckets, first_symbol, filter_words, shift;
	} header;
	const uint8_t *bytes = image_bytes(image, address, sizeof header);
	if (!bytes)
		return 0;
	memcpy(&header, bytes, sizeof header);
	uint64_t buckets = address + sizeof header + header.filter_words * image_word_size(image);
	uint64_t chains = buckets + 4 * (uint64_t)header.buckets, last = 0, value;
	for (uint64_t at = buckets; at < chains && image_read_number(image, at, 4, &value); at += 4)
		last = MAX(last, value);
	if (last < header.first_symbol)
		return header.first_symbol;
	while (image_read_number(image, chains + 4 * (last - header.first_symbol), 4, &value) &&
	       !(value & 1))
		last++;
	return last + 1;
}

static uint64_t count_dynamic_symbols(Image *image, const Dynamic *dynamic)
{
	Range section;
	uint64_t count = 0;
	if (image_section(image, ".dynsym", &section))
		return section.size / entry_size(image_word_size(image));
	if (dynamic->values[DT_HASH])
		image_read_number(image, dynamic->values[DT_HASH] + 4, 4, &count);
	else if (dynamic->gnu_hash)
		count = count_by_gnu_hash(image, dynamic->gnu_hash);
	return count;
}

SymbolTable image_dynamic_symbol_table(Image *image)
{
	Dynamic dynamic = read_dynamic(image);
	if (!dynamic.values[DT_SYMTAB])
		return (SymbolTable){ 0 };
	SymbolTable table = { .count = count_dynamic_symbols(image, &dynamic),
			      .word_size = image_word_size(image),
			      .strings_size = dynamic.values[DT_STRSZ],
			      .is_dynamic = true };
	table.entries = image_bytes(image, dynamic.values[DT_SYMTAB],
				    table.count * entry_size(table.word_size));
	table.strings =
		(const char *)image_bytes(image, dynamic.values[DT_STRTAB], table.strings_size);
	if (dynamic.versions)
		table.versions = image_bytes(image, dynamic.versions, 2 * table.count);
	if (table.strings && table.strings_size && table.strings[0] != '\0')
		return (SymbolTable){ 0 };
	return checked(table);
}

const char *symbol_table_entry(const SymbolTable *table, size_t index, GElf_Sym *entry)
{
	if (index >= table->count)
		return NULL;
	if (table->word_size == 8) {
		memcpy(entry, table->entries + index * sizeof *entry, sizeof *entry);
	} else {
		Elf32_Sym narrow;
		memcpy(&narrow, table->entries + index * sizeof narrow, sizeof narrow);
		*entry = (GElf_Sym){ narrow.st_name,  narrow.st_info,  narrow.st_other,
				     narrow.st_shndx, narrow.st_value, narrow.st_size };
	}
	if (entry->st_name >= table->strings_size || !table->strings[entry->st_name])
		return NULL;
	return table->strings + entry->st_name;
}

bool symbol_table_is_obsolete(const SymbolTable *table, size_t index)
{
	uint16_t version = 0;
	if (table->versions)
		memcpy(&version, table->versions + 2 * index, sizeof version);
	return version & VERSION_IS_HIDDEN;
}

static void add_relocations(GArray *relocations, Image *image, Range table, bool has_addends)
{
	size_t word = image_word_size(image), size = (2 + has_addends) * word;
	const uint8_t *bytes = table.address ? image_bytes(image, table.address, table.size) : NULL;
	for (size_t at = 0; bytes && at + size <= table.size; at += size) {
		Relocation relocation = { 0 };
		uint64_t info = 0;
		memcpy(&relocation.address, bytes + at, word);
		memcpy(&info, bytes + at + word, word);
		relocation.symbol = word == 8 ? ELF64_R_SYM(info) : ELF32_R_SYM(info);
		if (has_addends)
			memcpy(&relocation.addend, bytes + at + 2 * word, word);
		else
			image_read_number(image, relocation.address, word, &relocation.addend);
		g_array_append_val(relocations, relocation);
	}
}

GArray *image_relocations(Image *image)
{
	GArray *relocations = g_array_new(FALSE, FALSE, sizeof(Relocation));
	Dynamic dynamic = read_dynamic(image);
	const uint64_t *values = dynamic.values;
	add_relocations(relocations, image, (Range){ values[DT_RELA], values[DT_RELASZ] }, true);
	add_relocations(relocations, image, (Range){ values[DT_REL], values[DT_RELSZ] }, false);
	add_relocations(relocations, image, (Range){ values[DT_JMPREL], values[DT_PLTRELSZ] },
			values[DT_PLTREL] == DT_RELA);
	Range static_table;
	if (!values[DT_SYMTAB] && image_section(image, ".rela.plt", &static_table))
		add_relocations(relocations, image, static_table, true);
	return relocations;
}
