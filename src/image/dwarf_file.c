#include "image/dwarf_file.h"

#include <dwarf.h>
#include <string.h>
#include <sys/stat.h>

#include "image/debug_problem.h"

enum { COMPRESSED_WITH_ZSTD = 2 };
#define MAX_INFLATED_BYTES (UINT64_C(4) << 30)

typedef struct {
	Image *file;
	Elf *elf;
	Dwarf *handle;
	Elf_Data *line_programs; /* or NULL */
} Opened;

struct DwarfFile {
	Image *image;
	Opened own, shared;
};

/* libdw inflates every section that it knows, and these are a third of the work. Given the link to
 * a dwz file, it would open the path unchecked. */
static bool is_unwanted(const char *name)
{
	static const char *const endings[] = {
		"debug_loc",	  "debug_loclists",   "debug_macro", "debug_macinfo", "debug_frame",
		"debug_pubnames", "gnu_debugaltlink", "debug_sup",   "debug_aranges"
	};
	for (size_t i = 0; i < G_N_ELEMENTS(endings); i++)
		if (g_str_has_suffix(name, endings[i]))
			return true;
	return false;
}

/* libdw 0.188 takes a string from a section without checking that it ends there. */
static bool ends_its_strings(Elf_Scn *section, const char *name)
{
	if (!g_str_has_suffix(name, "debug_str") && !g_str_has_suffix(name, "debug_line_str"))
		return true;
	Elf_Data *data = elf_getdata(section, NULL);
	return data && data->d_buf && data->d_size && !((char *)data->d_buf)[data->d_size - 1];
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
			image, "unreadable_debug_info",
			"%s has no lines: its debug information is compressed with zstd, which "
			"this libelf cannot read. Make a copy with objcopy "
			"--decompress-debug-sections and name its directory with --debug-dir.",
			image_name(image));
	return false;
}

/* Hides sections from libdw, in our private mapping of the file. */
static void prepare_sections(Image *image, Opened *opened)
{
	Elf *elf = opened->elf;
	size_t names;
	if (elf_getshdrstrndx(elf, &names) != 0)
		return;
	GElf_Shdr header;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		const char *name = gelf_getshdr(section, &header)
					   ? elf_strptr(elf, names, header.sh_name)
					   : NULL;
		if (!name || !strstr(name, "debug"))
			continue;
		if (is_unwanted(name) || !inflate_section(image, section, name) ||
		    !ends_its_strings(section, name)) {
			header.sh_type = SHT_NOBITS;
			gelf_update_shdr(section, &header);
		} else if (!strcmp(name, ".debug_line") || !strcmp(name, ".zdebug_line")) {
			opened->line_programs = elf_getdata(section, NULL);
		}
	}
}

static Opened open_file(Image *image, Image *file)
{
	Opened opened = { file, file ? image_map_elf(file) : NULL };
	if (opened.elf) {
		prepare_sections(image, &opened);
		opened.handle = dwarf_begin_elf(opened.elf, DWARF_C_READ, NULL);
	}
	return opened;
}

DwarfFile *dwarf_file_open(Image *image, Image *file, Image *shared)
{
	DwarfFile *dwarf = g_new(DwarfFile, 1);
	*dwarf = (DwarfFile){ image, open_file(image, file), open_file(image, shared) };
	if (!dwarf->own.handle) {
		if (image_confirm_intact(image, file))
			image_add_debug_problem(
				image, "unreadable_debug_info",
				"%s has no lines: the debug information in %s is damaged or too "
				"large. Build or install it again.",
				image_name(image), image_path(file));
		dwarf_file_close(dwarf);
		return NULL;
	}
	if (dwarf->shared.handle)
		dwarf_setalt(dwarf->own.handle, dwarf->shared.handle);
	return dwarf;
}

void dwarf_file_close(DwarfFile *dwarf)
{
	if (!dwarf)
		return;
	dwarf_end(dwarf->own.handle);
	dwarf_end(dwarf->shared.handle);
	elf_end(dwarf->own.elf);
	elf_end(dwarf->shared.elf);
	g_free(dwarf);
}

Dwarf *dwarf_file_handle(DwarfFile *dwarf)
{
	bool intact =
		image_confirm_intact(dwarf->image, dwarf->own.file) &&
		(!dwarf->shared.file || image_confirm_intact(dwarf->image, dwarf->shared.file));
	return intact ? dwarf->own.handle : NULL;
}

/* libdw 0.188 looks up DWARF 5's references to a dwz file in the wrong file. */
static bool resolve_reference(Dwarf_Attribute *link, Dwarf_Die *target)
{
	if (link->form != DW_FORM_ref_sup4 && link->form != DW_FORM_ref_sup8)
		return dwarf_formref_die(link, target);
	Dwarf_Attribute number = *link;
	number.code = DW_AT_const_value;
	number.form = link->form == DW_FORM_ref_sup4 ? DW_FORM_data4 : DW_FORM_data8;
	Dwarf_Word offset;
	return dwarf_formudata(&number, &offset) == 0 &&
	       dwarf_offdie(dwarf_getalt(dwarf_cu_getdwarf(link->cu)), offset, target);
}

bool die_follow_link(Dwarf_Die *die)
{
	Dwarf_Attribute link;
	Dwarf_Die target;
	bool found = (dwarf_attr(die, DW_AT_abstract_origin, &link) ||
		      dwarf_attr(die, DW_AT_specification, &link) ||
		      dwarf_attr(die, DW_AT_signature, &link)) &&
		     resolve_reference(&link, &target);
	if (found)
		*die = target;
	return found;
}

const char *die_string(Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Die at = *die;
	Dwarf_Attribute found;
	for (int links = 0; !dwarf_attr(&at, attribute, &found); links++)
		if (links == MAX_DIE_LINKS || !die_follow_link(&at))
			return NULL;
	const char *text = dwarf_formstring(&found);
	return text && *text ? text : NULL;
}

static bool is_special_file(const char *directory, const char *middle, const char *name)
{
	g_autofree char *path = g_path_is_absolute(name) ? g_strdup(name)
				: g_path_is_absolute(middle)
					? g_build_filename(middle, name, NULL)
					: g_build_filename(directory, middle, name, NULL);
	struct stat status;
	return stat(path, &status) == 0 && !S_ISREG(status.st_mode);
}

/* libdw looks beside the file, in the directory of the compilation, and since 0.191 for a .dwp.
 * It checks the unit's id, but would wait for ever on a FIFO. */
static bool may_open_split_unit(DwarfFile *dwarf, Dwarf_Die *unit, const char *name)
{
	g_autofree char *link =
		g_strdup_printf("/proc/self/fd/%d", image_descriptor(dwarf->own.file));
	g_autofree char *path = g_file_read_link(link, NULL);
	g_autofree char *directory = g_path_get_dirname(path ? path : "/");
	g_autofree char *package = g_strconcat(path ? path : "", ".dwp", NULL);
	const char *compiled_in = die_string(unit, DW_AT_comp_dir);
	return !is_special_file(directory, "", name) && !is_special_file(directory, "", package) &&
	       !(compiled_in && is_special_file(directory, compiled_in, name));
}

static void explain_missing_unit(DwarfFile *dwarf, const char *name)
{
	Image *image = dwarf->image;
	g_autofree char *package = g_strconcat(image_path(image), ".dwp", NULL);
	if (g_file_test(package, G_FILE_TEST_IS_REGULAR))
		image_add_debug_problem(image, "missing_debug_file",
					"%s has lines but no inlined calls: this libdw cannot read "
					"%s. Keep the .dwo files where they were built.",
					image_name(image), package);
	else
		image_add_debug_problem(image, "missing_debug_file",
					"%s has lines but no inlined calls: %s is missing or from "
					"another build. Keep the .dwo files where they were built.",
					image_name(image), name ? name : "a .dwo file");
}

/* The linker leaves the lines of a function that it dropped at addresses from 0 on, and libdw sorts
 * them in among those of real code. So each "set the address to 0" is made to set a far one. */
static void move_dropped_lines(DwarfFile *dwarf, Dwarf_Die *unit)
{
	const Elf_Data *data = dwarf->own.line_programs;
	Dwarf_Attribute attribute;
	Dwarf_Word offset;
	uint32_t length;
	if (!data || !data->d_buf ||
	    dwarf_formudata(dwarf_attr(unit, DW_AT_stmt_list, &attribute), &offset) != 0 ||
	    offset >= data->d_size || data->d_size - offset < sizeof length)
		return;
	uint8_t *at = (uint8_t *)data->d_buf + offset + sizeof length;
	memcpy(&length, at - sizeof length, sizeof length);
	if (length > data->d_size - offset - sizeof length)
		return;
	size_t word = image_word_size(dwarf->image), size = 3 + word;
	const uint8_t set_to_zero[3 + 8] = { 0, 1 + word, DW_LNE_set_address };
	for (uint8_t *end = at + length; (at = memmem(at, end - at, set_to_zero, size)); at += size)
		at[size - 1] = 0xf0;
}

Dwarf_Die dwarf_file_prepare_unit(DwarfFile *dwarf, Dwarf_Die *unit)
{
	move_dropped_lines(dwarf, unit);
	uint8_t type;
	if (dwarf_cu_info(unit->cu, NULL, &type, NULL, NULL, NULL, NULL, NULL) != 0 ||
	    type != DW_UT_skeleton)
		return *unit;
	const char *name = die_string(unit, DW_AT_dwo_name);
	if (!name)
		name = die_string(unit, DW_AT_GNU_dwo_name);
	Dwarf_Die split = { 0 };
	if (name && may_open_split_unit(dwarf, unit, name))
		dwarf_cu_info(unit->cu, NULL, NULL, NULL, &split, NULL, NULL, NULL);
	if (split.addr)
		return split;
	explain_missing_unit(dwarf, name);
	return *unit;
}
