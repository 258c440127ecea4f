/* The length of instructions that can be measured without being understood. */
#pragma once

#include "base/base.h"

typedef struct {
	uint8_t size; /* 0 when the encoding does not settle it */
	uint8_t displacement_offset; /* of a pc-relative memory operand; else 0 */
} InstructionLength;

/* For VEX and EVEX, and for the groups of older opcodes that newer processors have added to.
 * None of them branches. */
InstructionLength instruction_measure(const uint8_t *bytes, size_t size);

/* How many legacy and REX prefixes come before the opcode. */
size_t instruction_prefix_size(const uint8_t *bytes, size_t size);
