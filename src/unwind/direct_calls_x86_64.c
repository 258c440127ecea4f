#include "unwind/direct_calls.h"

enum { MAX_SEARCHED_BYTES = 64 << 20 };

static bool is_short_jump(uint8_t opcode)
{
	return opcode == 0xeb || (opcode & 0xf0) == 0x70;
}

/* A jump, a branch, or the ModRM byte of a pc-relative lea. */
static bool precedes_reference(uint8_t second_last, uint8_t last)
{
	return last == 0xe9 || (second_last == 0x0f && (last & 0xf0) == 0x80) ||
	       (second_last == 0x8d && (last & 0xc7) == 0x05);
}

/* Every byte is tried as the start of an operand. A match by chance only costs a proof. */
static bool has_relative_reference(const uint8_t *code, Range place, Range function)
{
	for (uint64_t at = 2; at < place.size; at++) {
		uint64_t distance = function.address - (place.address + at);
		if ((uint64_t)(int8_t)code[at] == distance - 1 && is_short_jump(code[at - 1]) &&
		    !range_contains(function, place.address + at))
			return true;
		int32_t operand;
		if (place.size - at < sizeof(operand))
			continue;
		memcpy(&operand, code + at, sizeof(operand));
		if ((uint64_t)operand == distance - sizeof(operand) &&
		    precedes_reference(code[at - 2], code[at - 1]))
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
