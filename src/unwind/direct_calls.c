#include "unwind/direct_calls.h"

#include "arch/references.h"

enum { MAX_SEARCHED_BYTES = 64 << 20 };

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
		    (segment->flags & PF_X && code_refers_to(bytes, place, function)))
			return false;
		budget -= place.size;
	}
	return true;
}
