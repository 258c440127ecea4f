#include "count/counts.h"

static void function_free(void *data)
{
	FunctionCount *function = data;
	g_array_unref(function->instructions);
	g_array_unref(function->blocks);
	g_free(function);
}

Counts *counts_new(void)
{
	Counts *counts = g_new0(Counts, 1);
	counts->run = profile_new();
	counts->functions = g_ptr_array_new_with_free_func(function_free);
	counts->mnemonics = g_ptr_array_new_with_free_func(g_free);
	return counts;
}

void counts_free(Counts *counts)
{
	if (!counts)
		return;
	profile_free(counts->run);
	g_ptr_array_unref(counts->functions);
	g_ptr_array_unref(counts->mnemonics);
	g_free(counts);
}

FunctionCount *counts_add_function(Counts *counts)
{
	FunctionCount *function = g_new0(FunctionCount, 1);
	function->instructions = g_array_new(FALSE, FALSE, sizeof(InstructionCount));
	function->blocks = g_array_new(FALSE, FALSE, sizeof(BlockCount));
	g_ptr_array_add(counts->functions, function);
	return function;
}

void function_add_instruction(FunctionCount *function, const InstructionCount *instruction,
			      bool starts_block)
{
	guint index = function->instructions->len;
	if (starts_block || !index ||
	    instruction_of(function, index - 1)->count != instruction->count)
		g_array_append_vals(function->blocks, &(BlockCount){ index, 0, instruction->count },
				    1);
	g_array_index(function->blocks, BlockCount, function->blocks->len - 1).length++;
	g_array_append_vals(function->instructions, instruction, 1);
	function->executed += instruction->count;
}

static int compare_functions(const void *left, const void *right)
{
	const FunctionCount *a = *(FunctionCount *const *)left, *b = *(FunctionCount *const *)right;
	return a->executed != b->executed ? COMPARE(b->executed, a->executed)
					  : strcmp(a->full_name, b->full_name);
}

static int compare_mnemonics(const void *left, const void *right)
{
	const MnemonicCount *a = *(MnemonicCount *const *)left, *b = *(MnemonicCount *const *)right;
	return a->count != b->count ? COMPARE(b->count, a->count)
				    : strcmp(a->mnemonic, b->mnemonic);
}

static void add_to_mnemonic(Counts *counts, GHashTable *rows, const InstructionCount *instruction)
{
	MnemonicCount *row = g_hash_table_lookup(rows, instruction->mnemonic);
	if (!row) {
		row = g_new(MnemonicCount, 1);
		*row = (MnemonicCount){ instruction->mnemonic };
		g_hash_table_insert(rows, (void *)row->mnemonic, row);
		g_ptr_array_add(counts->mnemonics, row);
	}
	row->count += instruction->count;
}

void counts_finish(Counts *counts)
{
	g_autoptr(GHashTable) rows = g_hash_table_new(NULL, NULL);
	for_each (FunctionCount, function, counts->functions) {
		counts->executed += function->executed;
		for (guint i = 0; i < function->instructions->len; i++)
			if (instruction_of(function, i)->count)
				add_to_mnemonic(counts, rows, instruction_of(function, i));
	}
	g_ptr_array_sort(counts->functions, compare_functions);
	g_ptr_array_sort(counts->mnemonics, compare_mnemonics);
}
