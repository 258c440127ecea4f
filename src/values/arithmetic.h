/* The numbers of DWARF's expressions, and the operations on them. */
#pragma once

#include <elfutils/libdw.h>

#include "base/base.h"

/* With nothing but its bits set, it is of DWARF's generic type. */
typedef struct {
	uint64_t bits;
	uint8_t size;
	bool is_unsigned, is_real;
} Number;

/* From a base type. False if it is too wide. */
bool number_take_type(Number *number, Dwarf_Die *type);
/* With the bits above its size as its type has them. */
Number number_fitted(Number number);

bool takes_one_operand(unsigned atom);
/* Leaves the result in `left`. False for what is no arithmetic on integers. */
bool number_apply(Number *left, const Dwarf_Op *operation, Number right);
