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
double number_as_real(Number number);
/* To the type that `to` has. False from a real to an integer. */
bool number_convert(Number *to, Number from);

bool takes_one_operand(unsigned atom);
/* Leaves the result in `left`. False for what it cannot work out. */
bool number_apply(Number *left, const Dwarf_Op *operation, Number right);
