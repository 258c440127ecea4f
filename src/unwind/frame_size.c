#include "unwind/frame_size.h"

#include "unwind/step.h"

enum { UNKNOWN_DEPTH = INT32_MIN };

/* Before an instruction, in bytes below the function's first sp. */
typedef struct {
	int32_t sp, fp;
	bool reached;
	uint8_t instruction_size;
} Depths;

typedef struct {
	Image *image;
	Range function;
	Depths *at_offset;
	GArray *pending; /* of offsets */
	Depths at_indirect_jumps;
} Analysis;

/* Returns whether anything changed. A depth changes at most twice, so the analysis ends. */
static bool merge(Depths *into, Depths from)
{
	Depths before = *into;
	into->sp = !before.reached || before.sp == from.sp ? from.sp : UNKNOWN_DEPTH;
	into->fp = !before.reached || before.fp == from.fp ? from.fp : UNKNOWN_DEPTH;
	into->reached = true;
	return !before.reached || into->sp != before.sp || into->fp != before.fp;
}

static void flow_to(Analysis *analysis, uint64_t address, Depths depths)
{
	uint32_t offset = address - analysis->function.address;
	if (range_contains(analysis->function, address) &&
	    merge(&analysis->at_offset[offset], depths))
		g_array_append_val(analysis->pending, offset);
}

static int32_t moved(int32_t depth, int64_t delta)
{
	int32_t result;
	bool lost = depth == UNKNOWN_DEPTH || __builtin_sub_overflow(depth, delta, &result);
	return lost ? UNKNOWN_DEPTH : result;
}

static Depths after(const Instruction *instruction, Depths depths)
{
	if (instruction->stack_effect == STACK_MOVED)
		depths.sp = moved(depths.sp, instruction->stack_delta);
	else if (instruction->stack_effect == STACK_FROM_FRAME_POINTER)
		depths.sp = moved(depths.fp, instruction->stack_delta);
	else if (instruction->stack_effect == STACK_SETS_FRAME_POINTER)
		depths.fp = moved(depths.sp, instruction->stack_delta);
	else if (instruction->stack_effect == STACK_UNKNOWN)
		depths.sp = UNKNOWN_DEPTH;
	return depths;
}

static bool follow_pending(Analysis *analysis)
{
	GArray *pending = analysis->pending;
	while (pending->len) {
		uint32_t offset = g_array_index(pending, uint32_t, pending->len - 1);
		g_array_set_size(pending, pending->len - 1);
		Instruction next;
		if (!decode_in_image(analysis->image, analysis->function.address + offset, &next))
			return false;
		analysis->at_offset[offset].instruction_size = next.size;
		Depths depths = after(&next, analysis->at_offset[offset]);

		bool jumps = next.flow == FLOW_JUMP || next.flow == FLOW_BRANCH;
		if (jumps && next.target)
			flow_to(analysis, next.target, depths);
		else if (jumps && depths.sp != 0) /* with nothing pushed, it is a tail call */
			merge(&analysis->at_indirect_jumps, depths);
		if (next.flow != FLOW_JUMP && next.flow != FLOW_RETURN && next.flow != FLOW_TRAP)
			flow_to(analysis, next.address + next.size, depths);
	}
	return true;
}

static bool is_padding(const Instruction *instruction)
{
	return strcmp(instruction->mnemonic, "nop") == 0 || instruction->flow == FLOW_TRAP;
}

/* A switch jumps through a table, to what is otherwise unreachable. */
static bool follow_indirect_jumps(Analysis *analysis)
{
	Depths assumed = analysis->at_indirect_jumps;
	for (uint64_t offset = 0; assumed.reached && offset < analysis->function.size;) {
		if (analysis->at_offset[offset].reached) {
			offset += analysis->at_offset[offset].instruction_size;
			continue;
		}
		Instruction next;
		if (!decode_in_image(analysis->image, analysis->function.address + offset, &next))
			return false;
		if (!is_padding(&next))
			flow_to(analysis, next.address, assumed);
		if (!follow_pending(analysis))
			return false;
		offset += next.size;
	}
	return !assumed.reached || !merge(&assumed, analysis->at_indirect_jumps);
}

bool find_frame_size(Image *image, Range function, uint64_t address, uint64_t *size)
{
	if (function.size > MAX_ANALYSED_FUNCTION_BYTES || !range_contains(function, address))
		return false;
	g_autofree Depths *at_offset = g_new0(Depths, function.size);
	g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	Analysis analysis = { image, function, at_offset, pending };
	flow_to(&analysis, function.address, (Depths){ 0, UNKNOWN_DEPTH });
	if (!follow_pending(&analysis) || !follow_indirect_jumps(&analysis))
		return false;

	uint64_t offset = address - function.address, start = offset;
	while (!at_offset[start].reached)
		start--;
	Depths depths = at_offset[start];
	if (start + depths.instruction_size <= offset || depths.sp == UNKNOWN_DEPTH ||
	    depths.fp == UNKNOWN_DEPTH || depths.sp < depths.fp)
		return false;
	*size = (int64_t)depths.sp - depths.fp;
	return true;
}
