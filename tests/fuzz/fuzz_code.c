/* Bytes as an instruction that is to be moved, and as a table of landing pads. */
#include "arch/instruction_displace_x86_64.h"
#include "image/landing_pads.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool read_word(void *context, uint64_t address, uint64_t *word)
{
	*word = address;
	return true;
}

static bool write_word(void *context, uint64_t address, uint64_t word)
{
	return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	enum { PC = 0x100000 };
	g_autoptr(GArray) pads = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	if (!read_landing_pads(data, size, PC, PC, pads))
		g_assert_cmpuint(pads->len, ==, 0);

	Instruction instruction;
	if (!instruction_decode(data, size, PC, &instruction))
		return 0;
	g_autofree uint8_t *bytes = g_memdup2(data, instruction.size);
	g_autofree uint8_t *copy = g_malloc(DISPLACED_BYTES);
	instruction_displace(&instruction, bytes, 0, 2 * PC, copy);
	Instruction moved;
	g_assert_true(instruction_decode(copy, DISPLACED_BYTES, 2 * PC, &moved));
	g_assert_cmpuint(moved.size, ==, instruction.size);
	g_assert_cmpuint((uint32_t)moved.memory_operand, ==, (uint32_t)instruction.memory_operand);
	instruction_emulate(&instruction, bytes, &(PtraceRegisters){ .rip = PC },
			    &(WordAccess){ read_word, write_word });
	return 0;
}
