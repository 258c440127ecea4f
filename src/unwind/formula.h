/* Runs code in terms of the registers that it started with, whatever those held. */
#pragma once

#include "arch/instruction_effect.h"

enum { MOST_LOADS = 2, MOST_STORES = 32 };

/* A register's first value plus the first offset. Each load then takes the word at that address,
 * as it was at the start, and adds the next offset. */
typedef struct {
	int32_t offsets[MOST_LOADS + 1];
	uint16_t base; /* a Register; REGISTER_COUNT for what is unknown */
	uint16_t loads;
} Formula;

typedef struct {
	Formula address, value;
	int64_t size;
} Store;

typedef struct {
	Formula registers[REGISTER_PC];
	/* Those to the stack. No other store is taken to touch what a function has saved there. */
	Store stores[MOST_STORES];
	uint8_t store_count;
	bool has_lost_stores;
} Machine;

static inline bool formula_is_known(Formula formula)
{
	return formula.base != REGISTER_COUNT;
}

bool formulas_are_equal(Formula a, Formula b);
/* a - b, if they differ by a constant. */
bool formula_distance(Formula a, Formula b, int64_t *distance);

void machine_init(Machine *machine);
void machine_apply(Machine *machine, const Effect *effect);
Formula machine_read(const Machine *machine, Operand operand);
