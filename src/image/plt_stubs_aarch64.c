#include "image/plt_stubs.h"

#include "arch/instruction.h"
#include "image/disassembly.h"

/* A stub is 16 bytes, or 24 with a landing pad or a check of its pointer. The header is 32. */
enum { HEADER_BYTES = 32, PLAIN_BYTES = 16, PROTECTED_BYTES = 24 };

static uint64_t slot_at(Image *image, uint64_t address, uint64_t end)
{
	Instruction first;
	return image_instruction_at(image, address, end, &first) && first.flow == FLOW_JUMP
		       ? first.memory_operand
		       : 0;
}

uint64_t plt_slot_of_stub(Image *image, Range stub)
{
	if (stub.size == HEADER_BYTES || image_machine(image) != MACHINE_IN_ELF)
		return 0;
	return slot_at(image, stub.address, range_end(stub))
		       ?: slot_at(image, stub.address + sizeof(uint32_t), range_end(stub));
}

Range plt_stub_around(Image *image, Range section, uint64_t address)
{
	/* A static program's has no header. */
	const uint8_t *code = image_bytes(image, section.address, 2 * sizeof(uint32_t));
	bool has_header = code && memmem(code, 2 * sizeof(uint32_t), "\xf0\x7b\xbf\xa9", 4);
	uint64_t first = section.address + (has_header ? HEADER_BYTES : 0);
	if (address < first)
		return (Range){ section.address, HEADER_BYTES };
	bool is_plain = range_end(section) - first == PLAIN_BYTES ||
			(slot_at(image, first, first + PLAIN_BYTES) &&
			 slot_at(image, first + PLAIN_BYTES, first + 2 * PLAIN_BYTES));
	uint64_t size = is_plain ? PLAIN_BYTES : PROTECTED_BYTES;
	return (Range){ address - (address - first) % size, size };
}
