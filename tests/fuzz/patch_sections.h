/* Damages chosen sections of a real program and leaves its layout alone, which reaches deeper
 * into their readers than changing the file as a whole. */
#pragma once

#include <string.h>

#include "image/image.h"

/* An edit is a section, three bytes of offset and the new byte. */
enum { EDIT_BYTES = 5, MAX_EDITS = 64 };

/* One of the programs that tests/unit/naming.mk builds. */
static inline GBytes *read_sample(const char *name)
{
	g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
	g_autofree char *directory = g_path_get_dirname(self);
	g_autofree char *path = g_build_filename(directory, "..", "samples", name, NULL);
	char *contents;
	size_t size;
	g_assert_true(g_file_get_contents(path, &contents, &size, NULL));
	return g_bytes_new_take(contents, size);
}

/* A copy of the program with the edits made. "" stands for the whole file. */
static inline uint8_t *patch_sections(GBytes *program, const char *const *sections,
				      const uint8_t *edits, size_t size)
{
	g_autoptr(Image) image = image_from_bytes(program, "sample", NULL);
	uint8_t *copy = g_memdup2(g_bytes_get_data(program, NULL), g_bytes_get_size(program));
	for (size = MIN(size, MAX_EDITS * EDIT_BYTES); size >= EDIT_BYTES;
	     edits += EDIT_BYTES, size -= EDIT_BYTES) {
		const char *name = sections[edits[0] % g_strv_length((char **)sections)];
		GElf_Shdr section = { .sh_size = g_bytes_get_size(program) };
		if (*name && !image_section_header(image, name, &section))
			continue;
		/* The top bits shrink the offset, so that headers get their share. */
		uint32_t offset =
			(edits[1] | edits[2] << 8 | (edits[3] & 0xf) << 16) >> (edits[3] >> 4);
		copy[section.sh_offset + offset % section.sh_size] = edits[4];
	}
	return copy;
}

#define DWARF_SECTIONS                                                                             \
	".debug_info", ".debug_abbrev", ".debug_line", ".debug_str", ".debug_line_str",            \
		".debug_rnglists", ".debug_ranges", ".debug_addr", ".debug_str_offsets",           \
		".debug_loclists", ".debug_loc"
#define GO_SECTIONS ".gopclntab", ".noptrdata", ".go.module", ".rodata"
