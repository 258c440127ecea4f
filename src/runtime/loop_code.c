#include "runtime/loop_code.h"

#include "arch/instruction.h"
#include "image/disassembly.h"
#include "image/unwind_table.h"

enum { MAX_RESTARTS = 16, MAX_DECODED_BYTES = 1 << 17 };

struct LoopCode {
	Image *image;
	Range hot, cold;
	Range restarts[MAX_RESTARTS];
};

/* The next direct jump or call that leaves the function, at or after *address. */
static bool next_exit(Image *image, Range function, uint64_t *address, Instruction *instruction)
{
	while (*address - function.address < MIN(function.size, MAX_DECODED_BYTES)) {
		if (!image_instruction_at(image, *address, range_end(function), instruction))
			return false;
		*address += instruction->size;
		if (instruction->target && !range_contains(function, instruction->target))
			return true;
	}
	return false;
}

/* A compiler moves unlikely paths into a function of their own. Nothing else is branched into. */
static Range cold_part_of(Image *image, Range function)
{
	Instruction exit;
	Range part;
	for (uint64_t address = function.address; next_exit(image, function, &address, &exit);)
		if (exit.flow != FLOW_CALL && image_unwind_range(image, exit.target, &part) &&
		    part.address != exit.target)
			return part;
	return (Range){ 0 };
}

static void find_restarts(LoopCode *code, uint64_t restarter)
{
	Range function;
	if (!image_unwind_range(code->image, restarter, &function))
		return;
	Instruction exit;
	size_t count = 0;
	for (uint64_t address = function.address;
	     count < MAX_RESTARTS && next_exit(code->image, function, &address, &exit);)
		count += image_unwind_range(code->image, exit.target, &code->restarts[count]);
}

const LoopCode *loop_code_of(Image *image, uint64_t loop, uint64_t restarter)
{
	static const char key;
	LoopCode *code = image_attachment(image, &key);
	if (!code) {
		code = g_new0(LoopCode, 1);
		code->image = image;
		image_attach(image, &key, code, g_free);
	}
	if (!code->hot.size && image_unwind_range(image, loop, &code->hot)) {
		code->cold = cold_part_of(image, code->hot);
		find_restarts(code, restarter);
	}
	return code;
}

bool is_loop_frame(const LoopCode *code, const GArray *native_frames, size_t index)
{
	const NativeFrame *frame = &g_array_index(native_frames, NativeFrame, index);
	if (frame->image != code->image || (!range_contains(code->hot, frame->address) &&
					    !range_contains(code->cold, frame->address)))
		return false;
	if (index + 1 < native_frames->len && frame[1].image == code->image)
		for (size_t i = 0; i < MAX_RESTARTS; i++)
			if (range_contains(code->restarts[i], frame[1].address))
				return false;
	return true;
}
