#include "image/function_exits.h"

#include <string.h>

#include "image/disassembly.h"

enum { MAX_PARTS = 16 };

typedef struct {
	Image *image;
	uint64_t entry;
	Range parts[MAX_PARTS];
	size_t part_count;
	FunctionExits *exits;
} ExitSearch;

static bool decode_in(Image *image, Range range, uint64_t address, Instruction *instruction)
{
	return image_instruction_at(image, address, range_end(range), instruction);
}

static void doubt(ExitSearch *walk, ExitCoverage coverage)
{
	walk->exits->coverage = MAX(walk->exits->coverage, coverage);
}

static void add_part(ExitSearch *walk, uint64_t address)
{
	for (size_t i = 0; i < walk->part_count; i++)
		if (range_contains(walk->parts[i], address))
			return;
	if (walk->part_count < MAX_PARTS &&
	    image_function_at(walk->image, address, &walk->parts[walk->part_count]))
		walk->part_count++;
	else
		doubt(walk, EXITS_INCOMPLETE);
}

static void follow_jump(ExitSearch *walk, const Instruction *jump)
{
	walk->exits->jumps_to_entry |= jump->target == walk->entry;
	if (jump->target)
		add_part(walk, jump->target);
	else
		doubt(walk, jump->memory_operand ? EXITS_INCOMPLETE : EXITS_LIKELY);
}

static void read_part(ExitSearch *walk, Range part)
{
	Instruction instruction;
	for (uint64_t at = part.address; range_contains(part, at); at += instruction.size) {
		if (!decode_in(walk->image, part, at, &instruction)) {
			doubt(walk, EXITS_INCOMPLETE);
			return;
		}
		if (instruction.flow == FLOW_RETURN)
			g_array_append_val(walk->exits->returns, at);
		else if (instruction.flow == FLOW_JUMP || instruction.flow == FLOW_BRANCH)
			follow_jump(walk, &instruction);
	}
}

/* A uprobe in the middle of an instruction would corrupt it. */
static bool starts_instruction(Image *image, uint64_t address)
{
	Range function;
	Instruction instruction;
	if (!image_function_at(image, address, &function))
		return false;
	uint64_t at = function.address;
	while (at < address && decode_in(image, function, at, &instruction))
		at += instruction.size;
	return at == address;
}

static void find_callers_in(ExitSearch *walk, const Segment *segment)
{
	GArray *callers = walk->exits->callers;
	const uint8_t *code = image_file_bytes(walk->image, segment->offset, segment->file_size);
	for (size_t i = 0; code && i + DIRECT_CALL_BYTES <= segment->file_size;
	     i += SHORTEST_INSTRUCTION_BYTES) {
		uint64_t call = segment->address + i, next = call + DIRECT_CALL_BYTES;
		if (direct_call_target(code + i, call) == walk->entry &&
		    callers->len <= MAX_CALLERS && !range_contains(walk->parts[0], call) &&
		    starts_instruction(walk->image, call))
			g_array_append_val(callers, next);
	}
}

FunctionExits *function_exits_find(Image *image, uint64_t entry)
{
	FunctionExits *exits = g_new0(FunctionExits, 1);
	exits->returns = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	exits->callers = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	ExitSearch walk = { image, entry, .exits = exits };
	add_part(&walk, entry);
	for (size_t i = 0; i < walk.part_count; i++)
		read_part(&walk, walk.parts[i]);

	size_t count;
	const Segment *segments = image_segments(image, &count);
	for (size_t i = 0; i < count; i++)
		if (segments[i].type == PT_LOAD && segments[i].flags & PF_X)
			find_callers_in(&walk, &segments[i]);
	if (exits->callers->len > MAX_CALLERS)
		g_array_set_size(exits->callers, 0);
	return exits;
}

void function_exits_free(FunctionExits *exits)
{
	if (!exits)
		return;
	g_array_unref(exits->returns);
	g_array_unref(exits->callers);
	g_free(exits);
}
