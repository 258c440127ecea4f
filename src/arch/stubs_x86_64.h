/* Writes the code that a program runs in place of its own while it is counted: copies of its
 * instructions, with additions to counters between them.
 *
 * The code is the same for every process but for its fixes. Each instruction written has a point,
 * which tells where the program would be without us, so a thread can be taken out at any moment. */
#pragma once

#include "arch/instruction_displace_x86_64.h"

enum { MOST_BYTES_OF_COUNT = 48, MOST_BYTES_OF_TRANSFER = 128 };

typedef struct {
	uint64_t address; /* in the file, of the program's next instruction */
	bool is_counted; /* that instruction and the rest of its block */
} StubMeaning;

typedef struct {
	StubMeaning meaning;
	uint32_t offset;
	uint8_t depth; /* how far the stack pointer is below the program's */
	bool rax_is_saved : 1, rcx_is_saved : 1, flags_are_saved : 1;
	bool uses_stack : 1; /* where the program would not, so a fault here is not its own */
	bool is_miss : 1; /* a trap: an indirect jump's target is not in the table */
} StubPoint;

/* The memory that the code shares with the tracer. */
typedef struct {
	/* An indirect jump to one of the `size` bytes from `start` goes to base + table[that byte],
	 * a table of int32_t in which 0 is a miss. Other jumps go where they say. */
	uint64_t start, size, table, base;
	_Alignas(64) uint64_t counters[];
} StubData;

typedef struct {
	GByteArray *code;
	GArray *points, *fixes;
	uint32_t data_offset; /* of the StubData, from the start of the code */
	uint8_t red_zone; /* bytes below the stack pointer that the next code must leave alone */
	StubPoint next;
} Stubs;

/* A jump that has been written without its destination. 0 is none. */
typedef uint32_t StubLink;

Stubs *stubs_new(void);
void stubs_free(Stubs *stubs);

/* Whether the instruction can run from a stub at all. */
bool stubs_can_copy(const Instruction *instruction, const uint8_t *bytes);

typedef enum { FLAGS_UNUSED, FLAGS_OVERWRITTEN, FLAGS_MAY_BE_READ } FlagUse;
/* What the instruction does with the flags that adding to a counter changes. */
FlagUse stubs_flag_use(const Instruction *instruction);

void stubs_count(Stubs *stubs, uint32_t counter, bool keeps_flags, StubMeaning before,
		 StubMeaning after);
/* Gives the link to a direct target. A call pushes the return address that the original would. */
StubLink stubs_copy(Stubs *stubs, const Instruction *instruction, const uint8_t *bytes);
StubLink stubs_jump(Stubs *stubs, StubMeaning meaning);
void stubs_link(Stubs *stubs, StubLink link, uint32_t offset);
void stubs_link_to_file(Stubs *stubs, StubLink link, uint64_t address);

typedef struct {
	uint64_t base, bias; /* where the code is, and how far the file has moved */
	bool is_shared; /* several threads may add to a counter at once */
} StubSetting;

/* The code from this offset on, as one process needs it. The caller frees it. */
uint8_t *stubs_fixed(const Stubs *stubs, uint32_t from, StubSetting setting);

/* Of the instruction that holds this byte, or NULL. Valid until more is written. */
const StubPoint *stubs_point_at(const Stubs *stubs, uint64_t offset);
/* Gives the program its registers back, except for the pc. False if its stack cannot be read. */
bool stub_point_undo(const StubPoint *point, PtraceRegisters *registers, const WordAccess *memory);
uint64_t stub_missed_target(const PtraceRegisters *registers);
