#include "analysis/keyed.h"

#include <string.h>

static guint hash_key(const void *data)
{
	const Key *key = data;
	uint64_t hash = 0;
	for (size_t i = 0; i < G_N_ELEMENTS(key->words); i++)
		hash = (hash ^ hash >> 32 ^ key->words[i]) * UINT64_C(0x9e3779b97f4a7c15);
	return hash >> 32;
}

static gboolean keys_equal(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(Key)) == 0;
}

KeyedRows *keyed_rows_new(size_t row_size)
{
	KeyedRows *table = g_new(KeyedRows, 1);
	*table = (KeyedRows){ g_ptr_array_new(),
			      g_hash_table_new_full(hash_key, keys_equal, g_free, NULL), row_size };
	return table;
}

void keyed_rows_free(KeyedRows *table)
{
	if (!table)
		return;
	g_ptr_array_unref(table->rows);
	g_hash_table_unref(table->index);
	g_free(table);
}

/* Each row is allocated with its key, and follows it. */
void *keyed_row_if_any(const KeyedRows *table, Key key)
{
	Key *found = g_hash_table_lookup(table->index, &key);
	return found ? found + 1 : NULL;
}

void *keyed_row(KeyedRows *table, Key key)
{
	void *row = keyed_row_if_any(table, key);
	if (row)
		return row;
	Key *entry = g_malloc0(sizeof key + table->row_size);
	*entry = key;
	g_hash_table_add(table->index, entry);
	g_ptr_array_add(table->rows, entry + 1);
	return entry + 1;
}
