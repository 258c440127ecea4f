/* How one file is counted, and what has been counted, for every process that maps it. Addresses
 * are the file's own.
 *
 * At first only the ways into a function have traps. When one is reached, the code that follows
 * from it by direct jumps is decoded and cut into blocks: it is "established". From then on it runs
 * from stubs that count it, and its own bytes are all traps. Where a call returns to or an indirect
 * jump leads is established only once a thread gets there, so jump tables need not be understood
 * and no byte is taken for code unless the program can get there. */
#pragma once

#include "arch/stubs_x86_64.h"
#include "image/disassembly.h"
#include "image/symbols.h"
#include "process/viewpoint.h"

typedef struct InstructionTally {
	uint64_t address;
	int64_t count;
	struct InstructionTally *next; /* in its block; NULL for the last */
	/* In the stubs: its copy, and a way there that counts the rest of its block, or 0. */
	uint32_t body, entrance;
	uint8_t size;
	bool starts_block;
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

/* An instruction whose first byte is replaced by a trap, and which has a displaced copy. */
typedef struct {
	Instruction instruction;
	const uint8_t *bytes;
	uint32_t index;
	bool is_unknown; /* its size is only an upper bound */
	bool is_watched; /* the tracer must see it run, so it is never established */
	bool is_loader_hook;
	bool is_padding; /* no thread is expected here */
} TrapSite;

/* What a counter in the stubs counts: the rest of a block, or else a function's jumps_to_start. */
typedef struct {
	InstructionTally *block;
	PlannedFunction *function;
} CounterOwner;

typedef struct {
	Image *image;
	Profile *run; /* owns the strings of the results, and the warnings */
	GPtrArray *functions; /* of PlannedFunction, by address; they do not overlap */
	GHashTable *sites_by_address;
	GHashTable *callees; /* by address: whether data may follow a call of it */
	GPtrArray *tallies;
	int64_t executed;
	Viewpoint *viewpoint; /* from which its source is quoted */

	/* These are only ever added to. */
	GPtrArray *sites;
	GArray *fills; /* of Range: the established code, and padding */
	GArray *counters; /* of CounterOwner */
	Stubs *stubs;
	uint32_t stubs_room, data_room, copies_room; /* in bytes, and in this order in a process */
} Plan;

Plan *plan_new(Image *image, Profile *run);
void plan_free(Plan *plan);
/* Once the functions are chosen. */
void plan_size_rooms(Plan *plan);
/* From the first function to the end of the last. */
Range plan_span(const Plan *plan);

PlannedFunction *plan_function_at(const Plan *plan, uint64_t address);
TrapSite *plan_site_at(const Plan *plan, uint64_t address);
/* The address must be known to start an instruction. NULL, with a warning, if it cannot be moved.
 */
TrapSite *plan_add_site(Plan *plan, uint64_t address);
/* The same, only if the address is in one of the functions. */
void plan_add_entry(Plan *plan, uint64_t address);

/* The established instruction that starts here, or NULL. */
InstructionTally *function_tally_at(const PlannedFunction *function, uint64_t address);
InstructionTally *plan_tally_at(const Plan *plan, uint64_t address);
/* Whether this byte is part of an established instruction. */
bool plan_is_filled(const Plan *plan, uint64_t address);
/* For an address that a thread has reached. If it has no tally then, it must be single-stepped. */
void plan_establish(Plan *plan, PlannedFunction *function, uint64_t address);
/* Fills with traps the padding that follows established code in this range. */
void plan_fill_padding(Plan *plan, Range wanted);
/* Whether this byte is a trap to which no thread is sent. */
bool plan_is_spare(const Plan *plan, uint64_t address);
InstructionTally *plan_stepped_tally(Plan *plan, PlannedFunction *function, uint64_t address);
void plan_add_to_block(Plan *plan, InstructionTally *from, int64_t amount);

/* Whether decoding the function straight through finds an instruction here. */
bool plan_sweep_agrees(Plan *plan, PlannedFunction *function, uint64_t address);

static inline bool is_jump_to_start(const PlannedFunction *function, const Instruction *instruction)
{
	return instruction->flow != FLOW_CALL && instruction->target == function->code.address;
}
