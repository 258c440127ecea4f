/* An option is one row of a table, from which it is parsed, set and explained. */
#pragma once

#include "base/base.h"

/* A flag's value is NULL. */
typedef bool (*OptionSetter)(void *target, const char *name, const char *value, GError **error);

typedef struct {
	const char *name; /* NULL ends a table */
	char letter;
	const char *value; /* as the help calls it; NULL for a flag */
	const char *help;
	OptionSetter set; /* NULL where the table's owner goes by the name */
	size_t offset; /* of that function's target in the whole */
} Option;

static inline const Option *option_named(const Option *table, const char *name)
{
	while (table->name && !g_str_equal(table->name, name))
		table++;
	return table->name ? table : NULL;
}

static inline bool option_set(const Option *option, void *whole, const char *value, GError **error)
{
	return option->set((char *)whole + option->offset, option->name, value, error);
}

static inline bool set_true(void *flag, const char *name, const char *value, GError **error)
{
	*(bool *)flag = true;
	return true;
}
