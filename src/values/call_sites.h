/* What a function was passed, as its caller's record of the call tells. */
#pragma once

#include "values/stack.h"

/* False unless the frame's function has DWARF, and that is quick to get at. */
bool activation_at(ValueStack *stack, guint index, Activation *activation);
/* The address of its first instruction. */
uint64_t function_entry(Dwarf_Die *function);

/* In the register of this number, or else for that parameter. As the evaluators' results. */
ValueState value_passed(const Activation *callee, int register_number, Dwarf_Die *parameter,
			uint64_t *value);
