/* Reads effects and accesses from the bits of an instruction. */
#pragma once

#include "arch/instruction.h"

/* Sets its effect, its accesses and its effect on the stack. */
void instruction_find_effects(uint32_t word, Instruction *instruction);
