/* Carries out an instruction whose first byte has been replaced by a trap: a copy of it runs
 * elsewhere, or, where its effect depends on its address, it is emulated. */
#pragma once

#include "arch/instruction.h"
#include "arch/registers.h"

enum { TRAP_BYTE = 0xcc, LOCK_PREFIX = 0xf0, JUMP_OPCODE = 0xe9 };
enum { JUMP_BYTES = 5, DISPLACED_BYTES = 32 };

/* Writes a copy that is to run at `new_address`, followed by a jump back. `moved_by` is how far
 * the original is from instruction->address. The two must be within 2 GiB of each other.
 * A copied call pushes the wrong return address, and a copied direct jump or branch is useless. */
void instruction_displace(const Instruction *instruction, const uint8_t *bytes, uint64_t moved_by,
			  uint64_t new_address, uint8_t copy[DISPLACED_BYTES]);

/* For bytes that cannot be decoded: whether they can be seen to mean the same at any address. */
bool unknown_bytes_can_move(const uint8_t *bytes, size_t size);

typedef struct {
	bool (*read)(void *context, uint64_t address, uint64_t *word);
	bool (*write)(void *context, uint64_t address, uint64_t word);
	void *context;
} WordAccess;

/* Performs the jump, branch or call at registers->rip. Returns false, having changed nothing, for
 * any other instruction and for one that might fault. Direct jumps and branches never fail. */
bool instruction_emulate(const Instruction *instruction, const uint8_t *bytes,
			 PtraceRegisters *registers, const WordAccess *memory);
