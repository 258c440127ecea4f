/* What an instruction does to the general registers and to memory, as far as that is a copy of a
 * whole word, or the adding of a constant. Any other result is unknown. */
#pragma once

#include "arch/snapshot.h"

/* A register plus a constant, or the word at that address. */
typedef struct {
	int32_t offset;
	uint8_t base; /* a Register; REGISTER_COUNT for what is unknown */
	bool is_in_memory;
} Operand;

typedef struct {
	Operand to, from;
	uint8_t size; /* of what it writes */
} Assignment;

/* The assignments come one after the other, and then the registers are spoilt. */
typedef struct {
	Assignment assignments[3];
	uint8_t count;
	uint32_t spoilt; /* a bit for each Register */
} Effect;

/* A place in memory: base + index * scale + displacement. */
typedef struct {
	int64_t displacement;
	uint8_t base, index; /* Registers; REGISTER_COUNT for none */
	uint8_t scale;
} Access;

enum { MAX_ACCESSES = 2 };

uint64_t access_address(const Access *access, const Registers *registers);
