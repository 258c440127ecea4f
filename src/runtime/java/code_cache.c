/* HotSpot's generated code, and what it has recorded about each compiled method. */
#include "runtime/java/java.h"

enum { MOST_HEAPS = 8, FREE_SEGMENT = 255, MOST_FRAME_WORDS = 1 << 20, MOST_PLACES = 1 << 22 };

/* A heap has a byte for each segment, which says how far back to look for the block's start. */
static uint64_t blob_in_heap(const Java *java, uint64_t heap, uint64_t pc)
{
	uint64_t space = heap + java->vm.heap_memory.place, low = GET(java, space, space_low);
	if (pc < low || pc >= GET(java, space, space_high))
		return 0;
	uint64_t map = GET(java, heap + java->vm.heap_map.place, space_low);
	unsigned shift = GET(java, heap, heap_shift) % 32;
	uint64_t segment = (pc - low) >> shift;
	for (uint8_t back; (back = peek8(java->memory, map + segment)); segment -= back)
		if (back == FREE_SEGMENT || back > segment)
			return 0;
	return low + (segment << shift) + java->vm.block_bytes;
}

static uint64_t find_blob(const Java *java, uint64_t pc)
{
	if (java->vm.heap.size)
		return blob_in_heap(java, GET(java, 0, heap), pc);
	uint64_t heaps = GET(java, 0, heaps), blob = 0;
	for (uint64_t i = 0; !blob && i < MIN(peek32(java->memory, heaps), MOST_HEAPS); i++)
		blob = blob_in_heap(java, peek(java->memory, GET(java, heaps, array_data) + 8 * i),
				    pc);
	return blob;
}

Blob blob_at(const Java *java, uint64_t pc)
{
	uint64_t address = find_blob(java, pc);
	if (!address)
		return (Blob){ BLOB_NONE };
	uint64_t words = GET(java, address, frame_size);
	Blob blob = {
		BLOB_STUB,
		address,
		GET(java, address, code_begin) ?: address + GET(java, address, code_offset),
		address + GET(java, address, blob_size),
		words <= MOST_FRAME_WORDS ? words * WORD_BYTES : 0,
	};
	if (pc < blob.code || pc >= blob.end ||
	    !memory_read_some(java->memory, GET(java, address, blob_name), blob.name,
			      sizeof blob.name - 1))
		return (Blob){ BLOB_NONE };
	if (g_str_equal(blob.name, "Interpreter"))
		blob.kind = BLOB_INTERPRETER;
	else if (g_str_equal(blob.name, "nmethod"))
		blob.kind = BLOB_METHOD;
	else if (g_str_equal(blob.name, "native nmethod"))
		blob.kind = BLOB_NATIVE_METHOD;
	return blob;
}

bool is_deopt_handler(const Java *java, const Blob *blob, uint64_t pc)
{
	for (int i = 0; i < 2; i++)
		if (pc == (GET(java, blob->address, deopt_begin[i])
				   ?: blob->address + GET(java, blob->address, deopt_offset[i])))
			return true;
	return false;
}

/* From JDK 23 the records lie outside the blob, and in another order. */
static uint64_t records_of(const Java *java, const Blob *blob)
{
	return java->vm.immutable_data.size ? GET(java, blob->address, immutable_data)
					    : blob->address;
}

uint32_t scope_near(const Java *java, const Blob *blob, uint64_t pc, bool *is_exact)
{
	uint64_t start = GET(java, blob->address, places_offset);
	uint64_t end = java->vm.immutable_data.size ? GET(java, blob->address, scopes_offset)
						    : GET(java, blob->address, dependencies_offset);
	uint64_t first = records_of(java, blob) + start, stride = java->vm.place_bytes;
	uint64_t count = MIN((end - start) / stride, MOST_PLACES);
	int64_t offset = (int64_t)(pc - blob->code);
	uint64_t low =
		count_leading(i, count, (int32_t)GET(java, first + i * stride, place_pc) < offset);
	*is_exact = low < count && (int32_t)GET(java, first + low * stride, place_pc) == offset;
	return low < count ? GET(java, first + low * stride, place_scope) : 0;
}

/* Each byte weighs 64 times the last. From JDK 20 none is zero. */
uint32_t read_number(const Java *java, uint64_t *address)
{
	enum { MOST_BYTES = 5, CONTINUES = 192 };
	uint32_t sum = 0;
	for (int i = 0; i < MOST_BYTES; i++) {
		uint32_t byte = peek8(java->memory, (*address)++);
		sum += (byte - (java->major >= 20)) << 6 * i;
		if (byte < CONTINUES)
			break;
	}
	return sum;
}

static uint64_t methods_of(const Java *java, const Blob *blob)
{
	uint64_t at = blob->address;
	if (!java->vm.metadata_offset.size)
		return GET(java, at, mutable_data) + GET(java, at, relocation_size);
	return at + GET(java, at, metadata_offset) +
	       (java->vm.immutable_data.size ? GET(java, at, data_offset) : 0);
}

Scope read_scope(const Java *java, const Blob *blob, uint32_t scope)
{
	uint64_t at = scope +
		      (GET(java, blob->address, scopes_begin)
			       ?: records_of(java, blob) + GET(java, blob->address, scopes_offset));
	uint32_t caller = read_number(java, &at);
	uint64_t index = read_number(java, &at);
	uint64_t method = index ? peek(java->memory, methods_of(java, blob) + 8 * (index - 1)) : 0;
	return (Scope){ caller, method, (int64_t)read_number(java, &at) - 1 };
}
