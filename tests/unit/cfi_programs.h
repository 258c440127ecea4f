/* Gives libunwind any bytes as a function's unwind program. Shared by a test and a fuzzer. */
#pragma once

#include "unwind/step.h"

enum { TINY_CODE_ADDRESS = 0x1000, TINY_CODE_BYTES = 64, MAX_TINY_PROGRAM_BYTES = 1024 };

/* A function of nothing but `call *%rax`, which starts with the return address at sp. */
static Image *image_with_cfi_program(const void *program, size_t size)
{
	struct __attribute__((packed)) TinyFile {
		Elf64_Ehdr header;
		Elf64_Phdr segments[2];
		uint8_t index[12];
		uint32_t cie_size;
		uint8_t cie[16];
		uint32_t fde_size, cie_distance;
		uint64_t code_address, code_size;
		uint8_t program[MAX_TINY_PROGRAM_BYTES];
	} start = {
		.header = { ELFMAG "\2\1\1", ET_DYN, EM_X86_64, EV_CURRENT,
			    .e_phoff = sizeof(Elf64_Ehdr), .e_phentsize = sizeof(Elf64_Phdr),
			    .e_phnum = 2 },
		.segments = { { PT_LOAD, PF_R | PF_X,
				.p_filesz = TINY_CODE_ADDRESS + TINY_CODE_BYTES,
				.p_memsz = TINY_CODE_ADDRESS + TINY_CODE_BYTES },
			      { PT_GNU_EH_FRAME, .p_vaddr = offsetof(struct TinyFile, index),
				.p_filesz = 8 } },
		.index = { 1, 0x1b, 0xff, 0xff, 8 }, /* with no table */
		.cie_size = 16,
		.cie = { 0, 0, 0, 0, 1, 0, 1, 0x78, REGISTER_PC, 0x0c, REGISTER_SP, 8, 0x90, 1 },
		.fde_size = 20 + MIN(size, MAX_TINY_PROGRAM_BYTES),
		.cie_distance = 24,
		.code_address = TINY_CODE_ADDRESS,
		.code_size = TINY_CODE_BYTES,
	};
	memcpy(start.program, program, MIN(size, MAX_TINY_PROGRAM_BYTES));

	uint8_t file[TINY_CODE_ADDRESS + TINY_CODE_BYTES] = { 0 };
	memcpy(file, &start, sizeof(start));
	for (size_t at = TINY_CODE_ADDRESS; at < sizeof(file); at++)
		file[at] = at % 2 ? 0xd0 : 0xff;
	g_autoptr(GBytes) bytes = g_bytes_new(file, sizeof(file));
	return image_from_bytes(bytes, "tiny", NULL);
}
