/* Reads DWARF's numbers. Running out of bytes sets `failed` and gives zeros from then on. */
#pragma once

#include "base/base.h"

typedef struct {
	const uint8_t *at, *end;
	bool failed;
} CfiReader;

static inline const uint8_t *cfi_skip(CfiReader *reader, uint64_t size)
{
	if (reader->failed || size > (uint64_t)(reader->end - reader->at)) {
		reader->failed = true;
		return NULL;
	}
	reader->at += size;
	return reader->at - size;
}

static inline uint64_t cfi_read_unsigned(CfiReader *reader, size_t size)
{
	uint64_t value = 0;
	const uint8_t *bytes = cfi_skip(reader, size);
	if (bytes)
		memcpy(&value, bytes, size);
	return value;
}

/* Also steps over a signed one. */
static inline uint64_t cfi_read_uleb(CfiReader *reader)
{
	uint64_t value = 0;
	for (int shift = 0; shift < 64; shift += 7) {
		uint64_t byte = cfi_read_unsigned(reader, 1);
		value |= (byte & 0x7f) << shift;
		if (!(byte & 0x80))
			return value;
	}
	reader->failed = true;
	return 0;
}

/* A number in one of the DW_EH_PE_* formats. What it is relative to is left to the caller. */
uint64_t cfi_read_encoded(CfiReader *reader, uint8_t encoding);
