/* Decodes machine code. */
#pragma once

#include "arch/instruction_effect.h"

typedef enum {
	FLOW_NEXT,
	FLOW_JUMP,
	FLOW_BRANCH, /* to its target or to the next instruction */
	FLOW_CALL,
	FLOW_RETURN,
	FLOW_SYSCALL,
	FLOW_TRAP, /* ud2, int3, brk */
} Flow;

typedef enum {
	STACK_UNCHANGED,
	STACK_MOVED, /* by stack_delta; a call counts as unchanged */
	STACK_FROM_FRAME_POINTER, /* sp = fp + stack_delta, as by leave */
	STACK_UNKNOWN, /* alloca, alignment */
	STACK_SETS_FRAME_POINTER, /* fp = sp + stack_delta */
} StackEffect;

typedef struct {
	uint64_t address;
	uint8_t size;
	Flow flow;
	uint64_t target; /* of a direct jump, branch or call; else 0 */
	uint64_t memory_operand; /* its address, where that is fixed (a GOT slot); else 0 */
	StackEffect stack_effect;
	int64_t stack_delta;
	Effect effect;
	Access accesses[MAX_ACCESSES];
	uint8_t access_count;
	uint8_t displacement_offset; /* of the four bytes of a pc-relative memory operand; else 0 */
	bool loads_address; /* that of its memory operand, as lea does */
	bool is_opaque; /* the disassembler does not know it, and its text is its bytes */
	char mnemonic[32];
	char operands[200];
} Instruction;

/* False for bytes that the disassembler does not know, unless their encoding alone gives their
 * length and shows that they do not branch. Thread-safe. */
bool instruction_decode(const uint8_t *bytes, size_t size, uint64_t address,
			Instruction *instruction);
/* "mov eax, 1" */
char *instruction_text(const Instruction *instruction);
/* Stands for bytes that are no known instruction: ".byte 0x62, 0xf3" */
Instruction instruction_from_bytes(const uint8_t *bytes, size_t size, uint64_t address);

static inline bool instruction_transfers(const Instruction *instruction)
{
	return instruction->flow == FLOW_JUMP || instruction->flow == FLOW_BRANCH ||
	       instruction->flow == FLOW_CALL;
}
