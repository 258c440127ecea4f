/* Evaluates DWARF's expressions, which libdw only decodes. Each function gives VALUE_CURRENT, or
 * why there is no result. */
#pragma once

#include "values/stack.h"

typedef struct {
	Dwarf_Attribute attribute;
	Dwarf_Op *operations;
	size_t count;
} Expression;

/* The one that this attribute of the entry has at the frame's address. */
bool find_expression(const Activation *activation, Dwarf_Die *die, unsigned name,
		     Expression *expression);
/* As a description of where something is. */
ValueState evaluate_location(const Activation *activation, Expression *expression,
			     Storage *storage);
/* As a number. */
ValueState evaluate_number(const Activation *activation, Expression *expression, uint64_t *number);
/* The register that is its whole content, or -1. */
int sole_register(const Expression *expression);
