/* Fills a struct from a JSON object, by a table of its fields, and checks every value. */
#pragma once

#include <jansson.h>

#include "profile/profile.h"

typedef enum {
	FIELD_TEXT, /* const char *, interned */
	FIELD_WORDS, /* char **, owned */
	FIELD_BOOL,
	FIELD_INT32, /* int or uint32_t, from 0 to the limit */
	FIELD_INT64, /* int64_t or uint64_t, from 0 to the limit */
	FIELD_NUMBER, /* double, from 0 to the limit */
	FIELD_TIME, /* double, which may be as far below 0 as the limit is above */
	FIELD_ADDRESS, /* uint64_t, from a hex string */
	FIELD_CHOICE, /* an enum, from one of `limit` names */
	FIELD_INDEXES, /* GArray of uint32_t, owned, of at most `limit` elements */
} FieldType;

typedef struct {
	const char *name; /* NULL ends a table */
	FieldType type;
	uint32_t offset;
	double limit;
	bool required;
	const char *const *names;
} Field;

/* An optional field that is missing or null, or a choice that this version does not know, leaves
 * the struct as it was. The error begins with the field's name. */
bool read_fields(json_t *object, const Field *fields, void *row, Profile *strings, GError **error);
