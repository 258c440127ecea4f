/* An address for each thread, or the like, to save a search. Those come and go, so it is emptied
 * when full. */
#pragma once

#include "base/base.h"

enum { MAX_REMEMBERED_ADDRESSES = 65536 };

static inline GHashTable *address_table_new(void)
{
	return g_hash_table_new(NULL, NULL);
}

static inline void remember_address(GHashTable *table, uint64_t thread, uint64_t address)
{
	if (g_hash_table_size(table) >= MAX_REMEMBERED_ADDRESSES)
		g_hash_table_remove_all(table);
	g_hash_table_insert(table, GSIZE_TO_POINTER(thread), GSIZE_TO_POINTER(address));
}

/* 0 if there is none. */
static inline uint64_t recall_address(GHashTable *table, uint64_t thread)
{
	return GPOINTER_TO_SIZE(g_hash_table_lookup(table, GSIZE_TO_POINTER(thread)));
}
