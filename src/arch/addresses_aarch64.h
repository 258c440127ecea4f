/* The instructions with which code makes an address. */
#pragma once

#include "arch/machine.h"

enum { PAGE_OF_ADRP = 4096 };

static inline bool is_adrp(uint32_t word)
{
	return (word & 0x9f000000) == 0x90000000;
}

/* Of an adr, an adrp or the load of a literal; else 0. */
static inline uint64_t address_named_by(uint32_t word, uint64_t address)
{
	int64_t distance = 4 * signed_bits_of(word, 5, 19);
	if ((word & 0x3b000000) == 0x18000000)
		return address + distance;
	if ((word & 0x1f000000) != 0x10000000)
		return 0;
	distance += bits_of(word, 29, 2);
	return is_adrp(word) ? address - address % PAGE_OF_ADRP + distance * PAGE_OF_ADRP
			     : address + distance;
}

static inline bool is_add_of_constant(uint32_t word)
{
	return (word & 0xffc00000) == 0x91000000;
}
