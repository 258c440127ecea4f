/* Writes one JSON object whose tables go out a row at a time, each on its own line, so that a
 * large document is never held in memory. Every json_t passed in is released. */
#pragma once

#include <jansson.h>
#include <stdint.h>
#include <stdio.h>

typedef struct {
	FILE *out;
	size_t rows; /* written so far to the open table */
} JsonWriter;

JsonWriter document_begin(FILE *out, const char *format, int version);
void document_member(JsonWriter *writer, const char *key, json_t *value);
void document_end(JsonWriter *writer);

void table_begin(JsonWriter *writer, const char *key);
void table_row(JsonWriter *writer, json_t *row);
void table_end(JsonWriter *writer);

/* For a document of another shape. */
void write_compact(FILE *out, json_t *value);

/* Values for json_pack's "o". Each is null for what is unknown: */
json_t *text_value(const char *text); /* NULL; takes any bytes */
json_t *address_value(uint64_t address); /* UINT64_MAX; otherwise "0x1f" */
json_t *count_value(int64_t count); /* a negative number */
json_t *positive_value(int64_t number); /* zero too, as for a line or a thread id */
json_t *real_value(double number); /* a negative number, or one that is not finite */
/* An array of strings, empty for NULL. */
json_t *words_value(char *const *words);
