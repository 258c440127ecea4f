/* A stretch of addresses. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
	uint64_t address, size;
} Range;

static inline bool range_contains(Range range, uint64_t address)
{
	return address >= range.address && address - range.address < range.size;
}

static inline uint64_t range_end(Range range)
{
	return range.address + range.size;
}
