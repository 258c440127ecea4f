/* A handle for libelf and libdw that is not on a mapping of the file, which would raise SIGBUS if
 * the file shrank. It is on private memory that holds zeros until a part is asked for. */
#pragma once

#include "image/image.h"

typedef struct ElfCopy ElfCopy;

/* Has the headers and the names of the sections; NULL if those cannot be read. The image must
 * outlive it. */
ElfCopy *elf_copy_new(Image *image);
void elf_copy_free(ElfCopy *copy);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ElfCopy, elf_copy_free)

Elf *elf_copy_handle(const ElfCopy *copy);
/* The next section that has a name, or the first after NULL. */
Elf_Scn *elf_copy_next_section(const ElfCopy *copy, Elf_Scn *section, GElf_Shdr *header,
			       const char **name);

/* Call it before libelf first touches a section, unless that is neither compressed nor typed. */
bool elf_copy_load_section(ElfCopy *copy, const GElf_Shdr *header);
/* Loads as much of this part of a section as there is. */
bool elf_copy_load(ElfCopy *copy, const Elf_Data *section, uint64_t offset, uint64_t size);

/* Whether the pointer is into the section, which may be NULL, and how far. */
bool section_holds(const Elf_Data *section, const void *pointer, uint64_t *offset);
