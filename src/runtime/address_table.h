/* An address for each key, such as a thread or a pc, to save a search. Keys come and go, so it is
 * emptied when full. */
#pragma once

#include "base/base.h"

enum { MAX_REMEMBERED_ADDRESSES = 65536 };

static inline GHashTable *address_table_new(void)
{
	return g_hash_table_new(NULL, NULL);
}

static inline void remember_address(GHashTable *table, uint64_t key, uint64_t address)
{
	if (g_hash_table_size(table) >= MAX_REMEMBERED_ADDRESSES)
		g_hash_table_remove_all(table);
	g_hash_table_insert(table, GSIZE_TO_POINTER(key), GSIZE_TO_POINTER(address));
}

/* 0 if there is none. */
static inline uint64_t recall_address(GHashTable *table, uint64_t key)
{
	return GPOINTER_TO_SIZE(g_hash_table_lookup(table, GSIZE_TO_POINTER(key)));
}
