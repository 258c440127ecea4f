#include "runtime/memory.h"

#include <string.h>

enum {
	PAGE_BYTES = 4096,
	CACHED_PAGES = 64,
	FETCH_COST = 100,
};

struct Memory {
	ReadFunction read;
	void *source;
	int64_t budget_per_look, budget;
	size_t fetched, latest;
	uint64_t addresses[CACHED_PAGES];
	size_t sizes[CACHED_PAGES];
	uint8_t pages[CACHED_PAGES][PAGE_BYTES];
};

Memory *memory_new(int64_t budget_per_look)
{
	Memory *memory = g_new0(Memory, 1);
	memory->budget_per_look = budget_per_look;
	return memory;
}

void memory_free(Memory *memory)
{
	g_free(memory);
}

void memory_begin_look(Memory *memory, ReadFunction read, void *source)
{
	memory->read = read;
	memory->source = source;
	memory->budget = memory->budget_per_look;
	memory->fetched = memory->latest = 0;
}

bool memory_is_exhausted(const Memory *memory)
{
	return memory->budget < 0;
}

static size_t slot_of(Memory *memory, uint64_t page)
{
	size_t count = MIN(memory->fetched, CACHED_PAGES);
	if (count && memory->addresses[memory->latest] == page)
		return memory->latest;
	for (size_t slot = 0; slot < count; slot++)
		if (memory->addresses[slot] == page)
			return slot;

	size_t slot = memory->fetched++ % CACHED_PAGES;
	memory->budget -= FETCH_COST;
	memory->addresses[slot] = page;
	memory->sizes[slot] = memory->read(memory->source, page, memory->pages[slot], PAGE_BYTES);
	return slot;
}

bool memory_read(Memory *memory, uint64_t address, void *buffer, size_t size)
{
	for (size_t done = 0; done < size;) {
		size_t offset = (address + done) % PAGE_BYTES;
		size_t part = MIN(size - done, PAGE_BYTES - offset);
		uint64_t page = address + done - offset;
		bool may_read = --memory->budget >= 0 && page != 0;
		if (may_read)
			memory->latest = slot_of(memory, page);
		if (!may_read || memory->sizes[memory->latest] < offset + part) {
			memset(buffer, 0, size);
			return false;
		}
		memcpy((uint8_t *)buffer + done, memory->pages[memory->latest] + offset, part);
		done += part;
	}
	return true;
}

static uint64_t peek_bytes(Memory *memory, uint64_t address, size_t size)
{
	uint64_t value = 0;
	memory_read(memory, address, &value, size);
	return value;
}

uint64_t peek(Memory *memory, uint64_t address)
{
	return peek_bytes(memory, address, 8);
}

uint32_t peek32(Memory *memory, uint64_t address)
{
	return peek_bytes(memory, address, 4);
}

uint8_t peek8(Memory *memory, uint64_t address)
{
	return peek_bytes(memory, address, 1);
}

uint32_t peek_bits(Memory *memory, uint64_t structure, uint32_t bit, uint32_t width)
{
	return peek_bytes(memory, structure + bit / 8, 2) >> bit % 8 & ((1u << width) - 1);
}

bool memory_append_text(Memory *memory, uint64_t address, uint64_t size, GString *text)
{
	char bytes[MAX_TEXT_BYTES];
	if (size > sizeof bytes || !memory_read(memory, address, bytes, size))
		return false;
	g_string_append_len(text, bytes, (gssize)size);
	return true;
}

bool memory_append_c_string(Memory *memory, uint64_t address, GString *text)
{
	for (size_t i = 0; i <= MAX_TEXT_BYTES; i++) {
		char byte;
		if (!memory_read(memory, address + i, &byte, 1))
			break;
		if (!byte)
			return true;
		g_string_append_c(text, byte);
	}
	return false;
}
