#include "arch/references.h"

#include <string.h>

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
bool code_refers_to(const uint8_t *code, Range place, Range function)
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

/* Of the instructions that test a 16-bit counter, only cmp and test end in a constant. */
static size_t constant_bytes_after_operand(uint8_t opcode)
{
	return opcode == 0x80 || opcode == 0x83 || opcode == 0xf6 ? 1
	       : opcode == 0x81 || opcode == 0xf7		  ? 2
								  : 0;
}

bool code_may_test_counter(const uint8_t *code, Range place, uint64_t counter)
{
	for (uint64_t at = 2; at + sizeof(int32_t) <= place.size; at++) {
		int32_t distance;
		memcpy(&distance, code + at, sizeof distance);
		if (counter - (place.address + at + sizeof distance + distance) ==
		    constant_bytes_after_operand(code[at - 2]))
			return true;
	}
	return false;
}
