#include "runtime/memory.h"

#include <string.h>

/* The smallest that any machine has, so one never spans two mappings. */
enum { PAGE_BYTES = 4096 };
enum { FETCH_COST = 100, NO_SLOT = 0, MOST_PAGES_AT_ONCE = 256 };

typedef struct {
	uint64_t address;
	uint32_t size, next; /* the next with this hash */
	bool was_used;
} Slot;

struct Memory {
	ReadFunction read;
	void *source;
	int64_t budget_per_look, budget;
	uint32_t capacity, fetched, latest; /* slots are numbered from 1 */
	uint32_t *firsts; /* by hash */
	Slot *slots;
	uint8_t *pages;
};

Memory *memory_new(int64_t budget_per_look, uint32_t pages)
{
	Memory *memory = g_new(Memory, 1);
	*memory = (Memory){ .budget_per_look = budget_per_look,
			    .capacity = pages,
			    .firsts = g_new0(uint32_t, pages),
			    .slots = g_new0(Slot, pages + 1),
			    .pages = g_malloc_n(pages + 1, PAGE_BYTES) };
	return memory;
}

void memory_free(Memory *memory)
{
	if (!memory)
		return;
	g_free(memory->firsts);
	g_free(memory->slots);
	g_free(memory->pages);
	g_free(memory);
}

static uint32_t *first_for(const Memory *memory, uint64_t page)
{
	return &memory->firsts[page / PAGE_BYTES & (memory->capacity - 1)];
}

static uint8_t *bytes_of(const Memory *memory, uint32_t slot)
{
	return memory->pages + (size_t)slot * PAGE_BYTES;
}

static void forget_pages(Memory *memory)
{
	for (uint32_t slot = 1; slot <= memory->fetched; slot++)
		*first_for(memory, memory->slots[slot].address) = NO_SLOT;
	memory->fetched = memory->latest = NO_SLOT;
}

void memory_begin_look(Memory *memory, ReadFunction read, void *source)
{
	memory->read = read;
	memory->source = source;
	memory->budget = memory->budget_per_look;
	forget_pages(memory);
}

Memory *memory_new_look(const Memory *memory)
{
	enum { FEW_PAGES = 8 };
	Memory *look = memory_new(memory->budget_per_look, FEW_PAGES);
	memory_begin_look(look, memory->read, memory->source);
	return look;
}

bool memory_is_exhausted(const Memory *memory)
{
	return memory->budget < 0;
}

static uint32_t add_slot(Memory *memory, uint64_t page, size_t size)
{
	uint32_t *first = first_for(memory, page);
	memory->slots[++memory->fetched] = (Slot){ page, MIN(size, PAGE_BYTES), *first };
	return *first = memory->fetched;
}

static uint32_t slot_of(Memory *memory, uint64_t page)
{
	for (uint32_t slot = *first_for(memory, page); slot; slot = memory->slots[slot].next) {
		if (memory->slots[slot].address == page)
			return slot;
		memory->budget--;
	}
	if (memory->fetched == memory->capacity)
		forget_pages(memory);
	memory->budget -= FETCH_COST;
	uint8_t *bytes = bytes_of(memory, memory->fetched + 1);
	return add_slot(memory, page, memory->read(memory->source, page, bytes, PAGE_BYTES));
}

void memory_list_pages(const Memory *memory, GArray *pages)
{
	g_array_set_size(pages, 0);
	for (const Slot *slot = memory->slots + 1; slot <= memory->slots + memory->fetched; slot++)
		if (slot->was_used && slot->size)
			g_array_append_val(pages, slot->address);
	g_array_sort(pages, compare_addresses);
}

void memory_fetch_pages(Memory *memory, const GArray *pages)
{
	const uint64_t *wanted = (uint64_t *)pages->data;
	guint total = MIN(pages->len, memory->capacity - memory->fetched);
	for (guint i = 0, count; i < total; i += count) {
		count = 1;
		while (count < MOST_PAGES_AT_ONCE && i + count < total &&
		       wanted[i + count] == wanted[i] + (uint64_t)count * PAGE_BYTES)
			count++;
		size_t size = memory->read(memory->source, wanted[i],
					   bytes_of(memory, memory->fetched + 1),
					   (size_t)count * PAGE_BYTES);
		for (guint page = 0; page < size / PAGE_BYTES; page++)
			add_slot(memory, wanted[i + page], PAGE_BYTES);
	}
}

/* NULL if they cannot be read. They must lie in one page. */
static inline const uint8_t *find_bytes(Memory *memory, uint64_t address, size_t size)
{
	size_t offset = address % PAGE_BYTES;
	uint64_t page = address - offset;
	if (--memory->budget < 0 || !page)
		return NULL;
	if (memory->slots[memory->latest].address != page) {
		memory->latest = slot_of(memory, page);
		memory->slots[memory->latest].was_used = true;
	}
	return memory->slots[memory->latest].size >= offset + size
		       ? bytes_of(memory, memory->latest) + offset
		       : NULL;
}

bool memory_read(Memory *memory, uint64_t address, void *buffer, size_t size)
{
	for (size_t done = 0, part; done < size; done += part) {
		part = MIN(size - done, PAGE_BYTES - (address + done) % PAGE_BYTES);
		const uint8_t *bytes = find_bytes(memory, address + done, part);
		if (!bytes) {
			memset(buffer, 0, size);
			return false;
		}
		memcpy((uint8_t *)buffer + done, bytes, part);
	}
	return true;
}

size_t memory_read_some(void *memory, uint64_t address, void *buffer, size_t size)
{
	size_t in_page = MIN(size, PAGE_BYTES - address % PAGE_BYTES);
	if (memory_read(memory, address, buffer, size))
		return size;
	return memory_read(memory, address, buffer, in_page) ? in_page : 0;
}

static inline uint64_t peek_bytes(Memory *memory, uint64_t address, size_t size)
{
	uint64_t value = 0;
	if (address % PAGE_BYTES + size > PAGE_BYTES) {
		memory_read(memory, address, &value, size);
		return value;
	}
	const uint8_t *bytes = find_bytes(memory, address, size);
	if (bytes)
		memcpy(&value, bytes, size);
	return value;
}

uint16_t peek16(Memory *memory, uint64_t address)
{
	return peek_bytes(memory, address, 2);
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

void append_wide_or_latin(const GString *bytes, bool is_wide, GString *text)
{
	g_autofree char *wide = is_wide ? g_utf16_to_utf8((gunichar2 *)bytes->str,
							  (glong)bytes->len / 2, NULL, NULL, NULL)
					: NULL;
	if (is_wide)
		g_string_append(text, wide ?: "?");
	for (gsize i = 0; !is_wide && i < bytes->len; i++)
		g_string_append_unichar(text, (uint8_t)bytes->str[i]);
}
