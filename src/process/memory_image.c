#include "process/memory_image.h"

#include <elf.h>

enum { MAX_SEGMENTS = 64 };

static size_t file_size_of(const Elf64_Phdr *segments, size_t count)
{
	size_t size = 0;
	for (const Elf64_Phdr *segment = segments; segment < segments + count; segment++) {
		if (segment->p_type != PT_LOAD)
			continue;
		if (segment->p_offset > MAX_REBUILT_BYTES ||
		    segment->p_filesz > MAX_REBUILT_BYTES - segment->p_offset)
			return 0;
		size = MAX(size, segment->p_offset + segment->p_filesz);
	}
	return size;
}

static bool copy_segments(ReadFunction read, void *source, const Elf64_Phdr *segments, size_t count,
			  uint64_t bias, uint8_t *file)
{
	for (const Elf64_Phdr *segment = segments; segment < segments + count; segment++)
		if (segment->p_type == PT_LOAD &&
		    read(source, bias + segment->p_vaddr, file + segment->p_offset,
			 segment->p_filesz) != segment->p_filesz)
			return false;
	return true;
}

GBytes *rebuild_elf(ReadFunction read, void *source, uint64_t header_address)
{
	Elf64_Ehdr header;
	if (read(source, header_address, &header, sizeof(header)) != sizeof(header) ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
	    header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_phentsize != sizeof(Elf64_Phdr) ||
	    header.e_phnum > MAX_SEGMENTS)
		return NULL;
	Elf64_Phdr segments[MAX_SEGMENTS];
	size_t count = header.e_phnum, table_size = count * sizeof(*segments);
	if (read(source, header_address + header.e_phoff, segments, table_size) != table_size)
		return NULL;

	size_t first = 0, size = file_size_of(segments, count);
	while (first < count && segments[first].p_type != PT_LOAD)
		first++;
	if (first == count || size < sizeof(header))
		return NULL;
	uint64_t bias = header_address - (segments[first].p_vaddr - segments[first].p_offset);
	g_autofree uint8_t *file = g_malloc0(size);
	if (!copy_segments(read, source, segments, count, bias, file))
		return NULL;

	header.e_shoff = header.e_shnum = header.e_shstrndx = 0;
	memcpy(file, &header, sizeof(header));
	return g_bytes_new_take(g_steal_pointer(&file), size);
}
