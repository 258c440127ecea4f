/* Rows that are found by a few words, such as ids and interned strings. */
#pragma once

#include "base/base.h"

typedef struct {
	uint64_t words[5];
} Key;

#define KEY(...) ((Key){ { __VA_ARGS__ } })
#define WORD(pointer) ((uintptr_t)(pointer))

typedef struct {
	GPtrArray *rows; /* in the order of their first use, until the caller sorts them */
	GHashTable *index;
	size_t row_size;
} KeyedRows;

KeyedRows *keyed_rows_new(size_t row_size);
void keyed_rows_free(KeyedRows *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KeyedRows, keyed_rows_free)

/* The row with this key, which starts as zeros. */
void *keyed_row(KeyedRows *table, Key key);
/* The same, but NULL in place of a new row. */
void *keyed_row_if_any(const KeyedRows *table, Key key);
