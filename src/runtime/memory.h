/* A target's memory as it is during one look. Each page is fetched once, since a system call costs
 * as much as a hundred reads from a copy. What cannot be read is zero, so that a walker can follow
 * pointers freely and judge what it arrives at. A look has a budget, after which all reads fail:
 * no structure, however tangled, can hold a thread for long. */
#pragma once

#include "base/base.h"

typedef struct Memory Memory;

/* A read from a copy costs 1, and fetching a page 100. This much takes tens of milliseconds. */
enum { USUAL_LOOK_BUDGET = 4000000, USUAL_LOOK_PAGES = 256 };

/* It holds so many pages, a power of 2, and then starts afresh. */
Memory *memory_new(int64_t budget_per_look, uint32_t pages);
void memory_free(Memory *memory);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Memory, memory_free)

/* Forgets all pages, and renews the budget. */
void memory_begin_look(Memory *memory, ReadFunction read, void *source);
/* Another look beside this one, to see whether something has changed. */
Memory *memory_new_look(const Memory *memory);
bool memory_is_exhausted(const Memory *memory);

/* For looks that need thousands of pages, mostly the same ones: neighbours are fetched together.
 * `pages` is an array of uint64_t. */
void memory_list_pages(const Memory *memory, GArray *pages);
void memory_fetch_pages(Memory *memory, const GArray *pages);

/* As a ReadFunction. */
size_t memory_read_some(void *memory, uint64_t address, void *buffer, size_t size);
/* On failure the buffer is all zeros. */
bool memory_read(Memory *memory, uint64_t address, void *buffer, size_t size);

uint64_t peek(Memory *memory, uint64_t address);
uint32_t peek32(Memory *memory, uint64_t address);
uint16_t peek16(Memory *memory, uint64_t address);
uint8_t peek8(Memory *memory, uint64_t address);
/* A bit field that starts `bit` bits into the structure and lies within two bytes. */
uint32_t peek_bits(Memory *memory, uint64_t structure, uint32_t bit, uint32_t width);

enum { MAX_TEXT_BYTES = 4096 };

/* These fail for text past the limit. */
bool memory_append_text(Memory *memory, uint64_t address, uint64_t size, GString *text);
bool memory_append_c_string(Memory *memory, uint64_t address, GString *text);
/* From UTF-16 or Latin-1, as Java and JavaScript keep their strings. */
void append_wide_or_latin(const GString *bytes, bool is_wide, GString *text);

/* For sorting an array of them. */
static inline int compare_addresses(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}
