#include "arch/instruction.h"

#include <stdio.h>

uint64_t access_address(const Access *access, const Registers *registers)
{
	uint64_t base = access->base < REGISTER_COUNT ? registers->values[access->base] : 0;
	uint64_t index = access->index < REGISTER_COUNT ? registers->values[access->index] : 0;
	return base + index * access->scale + access->displacement;
}

Instruction instruction_from_bytes(const uint8_t *bytes, size_t size, uint64_t address)
{
	Instruction instruction = { .address = address,
				    .size = MIN(size, MAX_INSTRUCTION_BYTES),
				    .effect.spoilt = SCRATCH_REGISTERS,
				    .is_opaque = true,
				    .mnemonic = ".byte" };
	char *end = instruction.operands;
	for (size_t i = 0; i < instruction.size; i++)
		end += sprintf(end, "%s0x%02x", i ? ", " : "", bytes[i]);
	return instruction;
}

char *instruction_text(const Instruction *instruction)
{
	return g_strconcat(instruction->mnemonic, *instruction->operands ? " " : "",
			   instruction->operands, NULL);
}
