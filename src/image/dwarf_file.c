#include "image/dwarf_file.h"

#include <dwarf.h>
#include <string.h>

#include "image/debug_problem.h"
#include "image/split_unit.h"

struct DwarfFile {
	Image *image;
	DwarfSections own, shared;
	SplitUnits split_units;
};

DwarfFile *dwarf_file_open(Image *image, Image *file, Image *shared, bool with_locations)
{
	DwarfFile *dwarf = g_new(DwarfFile, 1);
	*dwarf = (DwarfFile){ image,
			      dwarf_sections_open(image, file, with_locations),
			      dwarf_sections_open(image, shared, with_locations),
			      { image, -1 } };
	if (!dwarf->own.handle) {
		if (image_confirm_intact(image, file))
			image_add_debug_problem(
				image, WARNING_UNREADABLE_DEBUG_INFO,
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
	dwarf_sections_close(&dwarf->own);
	dwarf_sections_close(&dwarf->shared);
	close_descriptor(&dwarf->split_units.package_fd);
	g_free(dwarf);
}

Dwarf *dwarf_file_handle(DwarfFile *dwarf)
{
	bool intact =
		image_confirm_intact(dwarf->image, dwarf->own.file) &&
		(!dwarf->shared.file || image_confirm_intact(dwarf->image, dwarf->shared.file));
	return intact ? dwarf->own.handle : NULL;
}

static bool load_unit(DwarfFile *dwarf, const Dwarf_Die *member)
{
	return dwarf_sections_load_unit(&dwarf->own, member) &&
	       dwarf_sections_load_unit(&dwarf->shared, member);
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

bool die_follow_link(DwarfFile *dwarf, Dwarf_Die *die)
{
	Dwarf_Attribute link;
	Dwarf_Die target;
	bool found = (dwarf_attr(die, DW_AT_abstract_origin, &link) ||
		      dwarf_attr(die, DW_AT_specification, &link) ||
		      dwarf_attr(die, DW_AT_signature, &link)) &&
		     resolve_reference(&link, &target) && load_unit(dwarf, &target);
	if (found)
		*die = target;
	return found;
}

static bool find_attribute(DwarfFile *dwarf, Dwarf_Die at, unsigned name, Dwarf_Attribute *found)
{
	for (int links = 0; !dwarf_attr(&at, name, found); links++)
		if (links == MAX_DIE_LINKS || !die_follow_link(dwarf, &at))
			return false;
	return true;
}

bool die_follow(DwarfFile *dwarf, Dwarf_Die *die, unsigned attribute, Dwarf_Die *target)
{
	Dwarf_Attribute link;
	return find_attribute(dwarf, *die, attribute, &link) && resolve_reference(&link, target) &&
	       load_unit(dwarf, target);
}

const char *die_string(DwarfFile *dwarf, Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Attribute found;
	if (!find_attribute(dwarf, *die, attribute, &found))
		return NULL;
	const char *text = dwarf_formstring(&found);
	if (!text || !dwarf_sections_load_string(&dwarf->own, text) ||
	    !dwarf_sections_load_string(&dwarf->shared, text))
		return NULL;
	return *text ? text : NULL;
}

/* The linker leaves the lines of a function that it dropped at addresses from 0 on, and libdw sorts
 * them in among those of real code. So each "set the address to 0" is made to set a far one. */
static void move_dropped_lines(uint8_t *program, uint64_t length, size_t word)
{
	size_t size = 3 + word;
	const uint8_t set_to_zero[3 + 8] = { 0, 1 + word, DW_LNE_set_address };
	uint8_t *end = program + length;
	for (uint8_t *at = program; (at = memmem(at, end - at, set_to_zero, size)); at += size)
		at[size - 1] = 0xf0;
}

static void prepare_lines(DwarfFile *dwarf, Dwarf_Die *unit)
{
	Dwarf_Attribute attribute;
	Dwarf_Word offset;
	if (dwarf_formudata(dwarf_attr(unit, DW_AT_stmt_list, &attribute), &offset) != 0)
		return;
	uint64_t length;
	uint8_t *program = dwarf_sections_load_lines(&dwarf->own, offset, &length);
	if (program)
		move_dropped_lines(program, length, image_word_size(dwarf->image));
}

bool dwarf_file_prepare_unit(DwarfFile *dwarf, Dwarf_Die *unit, Dwarf_Die *root)
{
	if (!load_unit(dwarf, unit))
		return false;
	/* This also loads it for libdw, which puts it before the names of files. */
	const char *compiled_in = die_string(dwarf, unit, DW_AT_comp_dir);
	prepare_lines(dwarf, unit);
	*root = *unit;
	uint8_t type;
	if (dwarf_cu_info(unit->cu, NULL, &type, NULL, NULL, NULL, NULL, NULL) == 0 &&
	    type == DW_UT_skeleton) {
		const char *name = die_string(dwarf, unit, DW_AT_dwo_name)
					   ?: die_string(dwarf, unit, DW_AT_GNU_dwo_name);
		Dwarf_Die split = split_unit_find(&dwarf->split_units, &dwarf->own,
						  &(Skeleton){ unit, name, compiled_in });
		if (split.addr)
			*root = split;
	}
	return dwarf_file_handle(dwarf);
}
