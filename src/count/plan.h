/* Where the traps go in one file, and what they have counted, for every process that maps it.
 * Addresses are the file's own.
 *
 * At first only the ways into a function have traps. When one is reached, the code that follows
 * from it by direct jumps is decoded and cut into blocks: it is "established". An indirect jump has
 * a trap of its own, which shows where it goes, so jump tables need not be understood and no byte
 * is taken for code unless the program can get there. */
#pragma once

#include "arch/instruction_displace.h"
#include "image/disassembly.h"
#include "image/symbols.h"
#include "process/viewpoint.h"

typedef struct InstructionTally {
	uint64_t address;
	int64_t count;
	struct InstructionTally *next; /* in its block; NULL for the last */
	uint8_t size;
	bool starts_block; /* it has a site, which counts for the whole block */
} InstructionTally;

typedef struct {
	Range code;
	const Symbol *symbol; /* NULL in a stripped file */
	bool is_listed; /* asked for by name, so it is reported even if it never runs */
	bool is_stepped; /* what was not established before this was found out never will be */
	uint64_t jumps_to_start; /* which are not calls */
	InstructionTally **
		established; /* for each byte, the instruction that covers it; NULL until it runs */
	GHashTable *stepped; /* of InstructionTally, by address; NULL until one is stepped */
	uint8_t *sweep; /* SWEPT_* for each byte; NULL until needed */
} PlannedFunction;

/* An instruction whose first byte is replaced by a trap. */
typedef struct {
	Instruction instruction;
	const uint8_t *bytes;
	uint32_t index;
	bool is_unknown; /* its size is only an upper bound */
	bool is_loader_hook;
} TrapSite;

typedef struct {
	Image *image;
	Profile *run; /* owns the strings of the results, and the warnings */
	GPtrArray *functions; /* of PlannedFunction, by address; they do not overlap */
	GPtrArray *sites; /* only ever added to */
	GHashTable *sites_by_address;
	GPtrArray *tallies;
	Viewpoint *viewpoint; /* from which its source is quoted */
} Plan;

Plan *plan_new(Image *image, Profile *run);
void plan_free(Plan *plan);

PlannedFunction *plan_function_at(const Plan *plan, uint64_t address);
TrapSite *plan_site_at(const Plan *plan, uint64_t address);
/* The address must be known to start an instruction. NULL, with a warning, if it cannot be moved.
 */
TrapSite *plan_add_site(Plan *plan, uint64_t address);

/* The established instruction that starts here, or NULL. */
InstructionTally *function_tally_at(const PlannedFunction *function, uint64_t address);
/* The same, for an address that a thread has reached: NULL means that it must be single-stepped. */
InstructionTally *plan_establish(Plan *plan, PlannedFunction *function, uint64_t address);
InstructionTally *plan_stepped_tally(Plan *plan, PlannedFunction *function, uint64_t address);

/* Whether decoding the function straight through finds an instruction here. */
bool plan_sweep_agrees(Plan *plan, PlannedFunction *function, uint64_t address);
