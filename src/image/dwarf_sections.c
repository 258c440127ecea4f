#include "image/dwarf_sections.h"

#include <dwarf.h>
#include <string.h>

#include "image/debug_problem.h"

enum { COMPRESSED_WITH_ZSTD = 2, MAX_ROOT_ENTRY_BYTES = 4096, STRING_STEP_BYTES = 256 };
#define MAX_INFLATED_BYTES (UINT64_C(4) << 30)

/* The "info" of .debug_info and .zdebug_info; "" for a section that is not DWARF. */
static const char *kind_of(const char *name)
{
	bool is_dwarf = g_str_has_prefix(name, ".debug_") || g_str_has_prefix(name, ".zdebug_");
	return is_dwarf ? strchr(name, '_') + 1 : "";
}

/* libdw inflates every section that it knows, and the others are a third of the work. Given the
 * link to a dwz file, it would open the path unchecked. */
static bool is_wanted(const char *name, bool with_locations)
{
	static const char *const kinds[] = { "info",   "types",	   "abbrev", "addr",
					     "line",   "line_str", "str",    "str_offsets",
					     "ranges", "rnglists", NULL };
	return g_strv_contains(kinds, kind_of(name)) ||
	       (with_locations && g_str_has_prefix(kind_of(name), "loc"));
}

/* libdw 0.188 takes a string from a section without checking that it ends there. */
static bool ends_its_strings(ElfCopy *copy, Elf_Scn *section, const char *name)
{
	if (!g_str_has_suffix(name, "debug_str") && !g_str_has_suffix(name, "debug_line_str"))
		return true;
	Elf_Data *data = elf_getdata(section, NULL);
	return data && elf_copy_load(copy, data, data->d_size - 1, 1) &&
	       !((char *)data->d_buf)[data->d_size - 1];
}

static bool inflate_section(Image *image, Elf_Scn *section, const char *name)
{
	if (g_str_has_prefix(name, ".z"))
		elf_compress_gnu(section, 0, 0);
	GElf_Chdr compression;
	if (!gelf_getchdr(section, &compression) ||
	    (compression.ch_size <= MAX_INFLATED_BYTES && elf_compress(section, 0, 0) >= 0))
		return true;
	if (compression.ch_type == COMPRESSED_WITH_ZSTD)
		image_add_debug_problem(
			image, WARNING_UNREADABLE_DEBUG_INFO,
			"%s has no lines: its debug information is compressed with zstd, which "
			"this libelf cannot read. Make a copy with objcopy "
			"--decompress-debug-sections and name its directory with --debug-dir.",
			image_name(image));
	return false;
}

/* Where a section is noted that can be loaded in parts; NULL for any other. */
static Elf_Data **slot_of(DwarfSections *sections, const char *name)
{
	const char *kind = kind_of(name);
	Elf_Data **slot = !strcmp(kind, "info")	  ? &sections->entries
			  : !strcmp(kind, "line") ? &sections->line_programs
			  : !strcmp(kind, "str")  ? &sections->strings
						  : NULL;
	return slot && !*slot ? slot : NULL;
}

static bool prepare_section(Image *image, DwarfSections *sections, Elf_Scn *section,
			    const GElf_Shdr *header, const char *name)
{
	Elf_Data **slot = slot_of(sections, name);
	bool is_plain = header->sh_type == SHT_PROGBITS && !(header->sh_flags & SHF_COMPRESSED) &&
			!g_str_has_prefix(name, ".z");
	if (!(slot && is_plain) && !elf_copy_load_section(sections->copy, header))
		return false;
	if (!inflate_section(image, section, name) ||
	    !ends_its_strings(sections->copy, section, name))
		return false;
	if (slot)
		*slot = elf_getdata(section, NULL);
	if (slot == &sections->strings)
		sections->raw_strings = elf_rawdata(section, NULL);
	return true;
}

/* Hides from libdw what it should not see. */
static void prepare_sections(Image *image, DwarfSections *sections, bool with_locations)
{
	GElf_Shdr header;
	const char *name;
	for (Elf_Scn *section = NULL;
	     (section = elf_copy_next_section(sections->copy, section, &header, &name));) {
		if (!strstr(name, "debug") || header.sh_type == SHT_NOBITS)
			continue;
		if (!is_wanted(name, with_locations) ||
		    !prepare_section(image, sections, section, &header, name)) {
			header.sh_type = SHT_NOBITS;
			gelf_update_shdr(section, &header);
		}
	}
}

/* libdw goes through the headers of all units to find any one. */
static void list_units(DwarfSections *sections)
{
	for (Dwarf_Off at = 0, next;
	     elf_copy_load(sections->copy, sections->entries, at, MAX_ROOT_ENTRY_BYTES) &&
	     dwarf_nextcu(sections->handle, at, &next, NULL, NULL, NULL, NULL) == 0 && next > at;
	     at = next)
		g_array_append_vals(sections->units, &(Range){ at, next - at }, 1);
}

DwarfSections dwarf_sections_open(Image *image, Image *file, bool with_locations)
{
	DwarfSections sections = { file, file ? elf_copy_new(file) : NULL,
				   .units = g_array_new(FALSE, FALSE, sizeof(Range)) };
	if (!sections.copy)
		return sections;
	prepare_sections(image, &sections, with_locations);
	sections.handle = dwarf_begin_elf(elf_copy_handle(sections.copy), DWARF_C_READ, NULL);
	if (sections.handle)
		list_units(&sections);
	return sections;
}

void dwarf_sections_close(DwarfSections *sections)
{
	dwarf_end(sections->handle);
	elf_copy_free(sections->copy);
	g_array_unref(sections->units);
}

static int compare_unit_with_offset(const void *unit, const void *offset)
{
	const Range *range = unit;
	uint64_t wanted = *(const uint64_t *)offset;
	return range_contains(*range, wanted) ? 0 : COMPARE(range->address, wanted);
}

bool dwarf_sections_load_unit(DwarfSections *sections, const Dwarf_Die *member)
{
	uint64_t offset;
	guint index;
	if (!section_holds(sections->entries, member->addr, &offset))
		return true;
	if (!g_array_binary_search(sections->units, &offset, compare_unit_with_offset, &index))
		return false;
	Range unit = g_array_index(sections->units, Range, index);
	return elf_copy_load(sections->copy, sections->entries, unit.address, unit.size);
}

bool dwarf_sections_load_string(DwarfSections *sections, const char *text)
{
	const Elf_Data *strings = sections->strings;
	uint64_t at;
	if (!section_holds(strings, text, &at))
		return true;
	for (; elf_copy_load(sections->copy, strings, at, STRING_STEP_BYTES);
	     at += STRING_STEP_BYTES)
		if (memchr((char *)strings->d_buf + at, 0,
			   MIN(STRING_STEP_BYTES, strings->d_size - at)))
			return true;
	return false;
}

/* DWARF 5 lets the names of files lie among the other strings, where libdw takes them unasked.
 * Compilers put them elsewhere, as the form of the first directory shows. */
static bool has_names_of_its_own(const uint8_t *program, uint64_t size, size_t offset_size)
{
	enum { BEFORE_HEADER_LENGTH = 4, BEFORE_OPCODE_BASE = 5, BEFORE_FORM = 2 };
	uint64_t at = BEFORE_HEADER_LENGTH + offset_size + BEFORE_OPCODE_BASE;
	if (at >= size || program[0] < 5)
		return true;
	at += program[at] + BEFORE_FORM;
	return at >= size || program[at] == DW_FORM_line_strp || program[at] == DW_FORM_string;
}

static bool read_number(DwarfSections *sections, uint64_t *offset, size_t size, uint64_t *number)
{
	const Elf_Data *lines = sections->line_programs;
	if (!elf_copy_load(sections->copy, lines, *offset, size) || size > lines->d_size - *offset)
		return false;
	*number = 0;
	memcpy(number, (uint8_t *)lines->d_buf + *offset, size);
	*offset += size;
	return true;
}

uint8_t *dwarf_sections_load_lines(DwarfSections *sections, uint64_t offset, uint64_t *size)
{
	const Elf_Data *lines = sections->line_programs;
	if (!read_number(sections, &offset, 4, size))
		return NULL;
	bool is_64_bit = *size == UINT32_MAX;
	if ((is_64_bit && !read_number(sections, &offset, 8, size)) ||
	    *size > lines->d_size - offset || !elf_copy_load(sections->copy, lines, offset, *size))
		return NULL;
	uint8_t *program = (uint8_t *)lines->d_buf + offset;
	if (!has_names_of_its_own(program, *size, is_64_bit ? 8 : 4))
		elf_copy_load(sections->copy, sections->strings, 0, UINT64_MAX);
	return program;
}
