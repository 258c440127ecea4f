/* How many times each instruction of some functions ran. */
#pragma once

#include "profile/profile.h"

typedef struct {
	uint64_t offset; /* in its function */
	const char *mnemonic, *text, *file;
	uint32_t line;
	const char *source; /* the text of that line, if it may be quoted */
	uint64_t count;
} InstructionCount;

typedef struct {
	uint32_t first, length; /* in the function's instructions */
	uint64_t count;
} BlockCount;

typedef struct {
	const char *name, *full_name, *module;
	uint64_t address; /* in the ELF file */
	uint64_t calls, executed;
	bool was_stepped;
	GArray *instructions; /* of InstructionCount, by offset; empty if it never ran */
	GArray *blocks; /* of BlockCount, by offset */
} FunctionCount;

typedef struct {
	const char *mnemonic;
	uint64_t count;
} MnemonicCount;

typedef struct {
	Profile *run; /* without samples: the summary, the warnings and the owner of the strings */
	bool was_interrupted;
	uint64_t executed, stops;
	GPtrArray *functions; /* of FunctionCount, the most executed first */
	GPtrArray *mnemonics; /* of MnemonicCount, likewise */
} Counts;

Counts *counts_new(void);
void counts_free(Counts *counts);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Counts, counts_free)

FunctionCount *counts_add_function(Counts *counts);
/* Also starts a block where the count changes. */
void function_add_instruction(FunctionCount *function, const InstructionCount *instruction,
			      bool starts_block);
/* Once every function is in: adds up and sorts. */
void counts_finish(Counts *counts);

static inline const InstructionCount *instruction_of(const FunctionCount *function, size_t index)
{
	return &g_array_index(function->instructions, InstructionCount, index);
}
