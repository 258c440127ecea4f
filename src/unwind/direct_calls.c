#include "unwind/direct_calls.h"

#include "arch/references.h"

enum { MAX_SEARCHED_BYTES = 64 << 20 };

static bool is_position_independent(const Segment *segments, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (segments[i].type == PT_LOAD)
			return segments[i].address == 0;
	return false;
}

/* As in a table of pointers, a relocation, an exported symbol or an immediate operand. Code that
 * can be moved has only aligned words, and its small addresses would often be met elsewhere by
 * chance. */
static bool holds_address(const uint8_t *bytes, Range place, uint64_t address, bool is_movable)
{
	if (!is_movable)
		return memmem(bytes, place.size, &(uint32_t){ address }, sizeof(uint32_t));
	for (uint64_t at = -place.address % sizeof address; at + sizeof address <= place.size;
	     at += sizeof address)
		if (memcmp(bytes + at, &address, sizeof address) == 0)
			return true;
	return false;
}

bool is_only_called_directly(Image *image, Range function)
{
	size_t count;
	const Segment *segments = image_segments(image, &count);
	bool is_movable = is_position_independent(segments, count);
	uint64_t budget = MAX_SEARCHED_BYTES;
	for (const Segment *segment = segments; segment < segments + count; segment++) {
		Range place = { segment->address, segment->file_size };
		if (segment->type != PT_LOAD || !place.size)
			continue;
		const uint8_t *bytes =
			place.size <= budget ? image_bytes(image, place.address, place.size) : NULL;
		if (!bytes || holds_address(bytes, place, function.address, is_movable) ||
		    (segment->flags & PF_X && code_refers_to(bytes, place, function)))
			return false;
		budget -= place.size;
	}
	return true;
}
