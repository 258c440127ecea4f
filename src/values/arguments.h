/* The arguments of native frames, by their DWARF. It sees registers, bytes and images, and never a
 * process. */
#pragma once

#include "profile/split.h"
#include "values/stack.h"

/* Fills in a set, or NULL, for each frame. */
void read_native_values(ValueStack *stack, const WantedValues *wanted, ValueSet **sets);
