/* Walks a large JSON object a member, or an element of an array, at a time. As a tree of jansson
 * values the whole would take ten times the size of its text. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "base/base.h"

typedef struct {
	/* A member's value. One that is an array is passed as NULL, and then element by element. */
	bool (*member)(void *context, const char *key, json_t *value, GError **error);
	bool (*element)(void *context, json_t *value, GError **error);
	void *context;
} JsonVisitor;

bool check_file_size(uint64_t bytes, GError **error);
/* Values are borrowed for the length of the call. Keeps to LIMIT_FILE_MIB and LIMIT_ROW_MIB. */
bool scan_json_object(FILE *in, const JsonVisitor *visitor, GError **error);
