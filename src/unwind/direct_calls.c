#include "unwind/direct_calls.h"

enum { MAX_SEARCHED_BYTES = 64 << 20 };
enum { CALL = 0xe8, SHORT_JUMP = 0xeb, SHORT_BRANCH = 0x70, BRANCH_CONDITION = 0x0f };

/* Every byte is tried as the start of an operand. A match by chance only costs a proof. */
static bool has_relative_reference(const uint8_t *code, Range place, Range function)
{
	for (uint64_t at = 1; at < place.size; at++) {
		uint64_t distance = function.address - (place.address + at);
		uint8_t opcode = code[at - 1];
		if ((uint64_t)(int8_t)code[at] == distance - 1 &&
		    (opcode == SHORT_JUMP || (opcode & ~BRANCH_CONDITION) == SHORT_BRANCH) &&
		    !range_contains(function, place.address + at))
			return true;
		int32_t operand;
		if (place.size - at < sizeof(operand))
			continue;
		memcpy(&operand, code + at, sizeof(operand));
		if ((uint64_t)operand == distance - sizeof(operand) && opcode != CALL)
			return true;
	}
	return false;
}

bool is_only_called_directly(Image *image, Range function)
{
	/* As in a table of pointers, a relocation, an exported symbol or an immediate operand. */
	uint32_t absolute = function.address;
	size_t count;
	const Segment *segments = image_segments(image, &count);
	uint64_t budget = MAX_SEARCHED_BYTES;
	for (const Segment *segment = segments; segment < segments + count; segment++) {
		Range place = { segment->address, segment->file_size };
		if (segment->type != PT_LOAD || !place.size)
			continue;
		const uint8_t *bytes =
			place.size <= budget ? image_bytes(image, place.address, place.size) : NULL;
		if (!bytes || memmem(bytes, place.size, &absolute, sizeof(absolute)) ||
		    (segment->flags & PF_X && has_relative_reference(bytes, place, function)))
			return false;
		budget -= place.size;
	}
	return true;
}
