#include "image/elf_copy.h"

#include "image/file_cache.h"

struct ElfCopy {
	FileCache *bytes;
	Elf *elf;
	size_t names_index;
};

static bool load_headers(ElfCopy *copy, Range section_table)
{
	uint64_t size = file_cache_size(copy->bytes);
	if (!file_cache_bytes(copy->bytes, 0, MIN(size, sizeof(Elf64_Ehdr))) ||
	    !file_cache_bytes(copy->bytes, section_table.address, section_table.size))
		return false;
	copy->elf = elf_memory((char *)file_cache_start(copy->bytes), size);
	GElf_Shdr names;
	return copy->elf && elf_getshdrstrndx(copy->elf, &copy->names_index) == 0 &&
	       gelf_getshdr(elf_getscn(copy->elf, copy->names_index), &names) &&
	       elf_copy_load_section(copy, &names);
}

ElfCopy *elf_copy_new(Image *image)
{
	g_autoptr(ElfCopy) copy = g_new0(ElfCopy, 1);
	copy->bytes = file_cache_overlay(image_file(image));
	if (!copy->bytes || !load_headers(copy, image_section_table(image)))
		return NULL;
	return g_steal_pointer(&copy);
}

void elf_copy_free(ElfCopy *copy)
{
	if (!copy)
		return;
	elf_end(copy->elf);
	file_cache_free(copy->bytes);
	g_free(copy);
}

Elf *elf_copy_handle(const ElfCopy *copy)
{
	return copy->elf;
}

Elf_Scn *elf_copy_next_section(const ElfCopy *copy, Elf_Scn *section, GElf_Shdr *header,
			       const char **name)
{
	while ((section = elf_nextscn(copy->elf, section))) {
		*name = gelf_getshdr(section, header)
				? elf_strptr(copy->elf, copy->names_index, header->sh_name)
				: NULL;
		if (*name)
			break;
	}
	return section;
}

bool elf_copy_load_section(ElfCopy *copy, const GElf_Shdr *header)
{
	return file_cache_bytes(copy->bytes, header->sh_offset, header->sh_size);
}

bool elf_copy_load(ElfCopy *copy, const Elf_Data *section, uint64_t offset, uint64_t size)
{
	if (!section || !section->d_buf || offset >= section->d_size)
		return false;
	uint64_t in_file = (uintptr_t)section->d_buf - (uintptr_t)file_cache_start(copy->bytes);
	bool was_inflated = in_file >= file_cache_size(copy->bytes);
	return was_inflated ||
	       file_cache_bytes(copy->bytes, in_file + offset, MIN(size, section->d_size - offset));
}

bool section_holds(const Elf_Data *section, const void *pointer, uint64_t *offset)
{
	if (!section)
		return false;
	*offset = (uintptr_t)pointer - (uintptr_t)section->d_buf;
	return *offset < section->d_size;
}
