#include "arch/references.h"

#include "arch/addresses_aarch64.h"

enum { BYTES = SHORTEST_INSTRUCTION_BYTES, NEAR_ADRP_BYTES = 1024 };

bool code_refers_to(const uint8_t *code, Range place, Range function)
{
	uint64_t within_page = function.address % PAGE_OF_ADRP;
	uint64_t has_page_until[REGISTER_PC] = { 0 };
	for (uint64_t at = 0; at + BYTES <= place.size; at += BYTES) {
		uint32_t word = instruction_word(code + at);
		uint64_t address = place.address + at, named = address_named_by(word, address);
		if (is_adrp(word) && named == function.address - within_page)
			has_page_until[bits_of(word, 0, 5)] = at + NEAR_ADRP_BYTES;
		else if (named == function.address)
			return true;
		if (is_add_of_constant(word) && bits_of(word, 10, 12) == within_page &&
		    at < has_page_until[bits_of(word, 5, 5)])
			return true;
		if (direct_jump_target(code + at, address) == function.address &&
		    !range_contains(function, address))
			return true;
	}
	return false;
}

/* Either its page is named, and anywhere its place in that; or a nearby anchor leads to it. */
bool code_may_test_counter(const uint8_t *code, Range place, uint64_t counter)
{
	uint64_t within_page = counter % PAGE_OF_ADRP, values[REGISTER_PC] = { 0 };
	bool has_page = false, has_place = false;
	for (uint64_t at = 0; at + BYTES <= place.size; at += BYTES) {
		uint32_t word = instruction_word(code + at);
		uint64_t named = address_named_by(word, place.address + at);
		bool is_load = (word & 0xff000000) == 0x79000000 && bits_of(word, 22, 2);
		uint64_t offset = bits_of(word, 10, 12) * (is_load ? sizeof(uint16_t) : 1);
		if (is_load || is_add_of_constant(word)) {
			named = values[bits_of(word, 5, 5)] + offset;
			has_place |= is_load && offset == within_page;
		}
		/* Its address alone is no sign: the probe itself asks for that. */
		bool accesses = (word & 0x0a000000) == 0x08000000;
		if (is_load ? named == counter : accesses && values[bits_of(word, 5, 5)] == counter)
			return true;
		has_page |= is_adrp(word) && named == counter - within_page;
		values[bits_of(word, 0, 5)] = is_load ? 0 : named;
	}
	return has_page && has_place;
}
