/* Reads effects and accesses from what capstone has decoded. */
#pragma once

#include <capstone.h>

#include "arch/instruction_effect.h"

/* Those of its operands that general registers alone lead to. Returns how many there are. */
uint8_t instruction_accesses(const cs_insn *decoded, Access accesses[MAX_ACCESSES]);

/* Of a call or a return, it leaves out the return address. */
Effect instruction_effect(csh capstone, const cs_insn *decoded);
