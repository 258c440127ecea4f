/* Which values a run is asked for: --split FUNCTION:ARGUMENT, and --args. */
#pragma once

#include "base/base.h"

enum { MAX_SPLITS = 8, MAX_PATH_STEPS = 16 };

typedef struct {
	char *member; /* NULL for an index; *p is p[0] */
	uint64_t index;
} PathStep;

typedef struct {
	char *function; /* a glob */
	char *path; /* as it was given, but without spaces: "p->sql" */
	char *argument; /* where that begins: "p" */
	uint32_t step_count;
	PathStep steps[MAX_PATH_STEPS];
} Split;

Split *split_parse(const char *given, GError **error);
void split_free(Split *split);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Split, split_free)

/* By either name, the second of which may be NULL, with or without its class or namespace. */
bool split_is_of(const Split *split, const char *function, const char *full_name);
/* "p->sql" is "p.sql". */
bool paths_are_equal(const char *a, const char *b);

/* All zeros asks for nothing. */
typedef struct {
	GPtrArray *splits; /* may be NULL */
	bool all_arguments;
} WantedValues;

bool wanted_values_have(const WantedValues *wanted, const Split *split);
/* Leaves out one that is there already. */
bool wanted_values_add(WantedValues *wanted, const char *split, GError **error);
/* Those that make sense and have room. The list may be NULL. */
void wanted_values_add_all(WantedValues *wanted, char *const *splits);
/* As FUNCTION:ARGUMENT; never NULL. */
char **wanted_values_list(const WantedValues *wanted);
void wanted_values_copy(const WantedValues *from, WantedValues *to);
void wanted_values_clear(WantedValues *wanted);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WantedValues, wanted_values_clear)

static inline guint count_splits(const WantedValues *wanted)
{
	return wanted->splits ? wanted->splits->len : 0;
}

static inline bool wants_values(const WantedValues *wanted)
{
	return wanted->all_arguments || count_splits(wanted);
}
