#include "print/json_writer.h"

#include <glib.h>
#include <inttypes.h>
#include <math.h>

/* Fifteen digits keep nanoseconds for days, and spell 0.245 as 0.245. */
enum { DUMP_FLAGS = JSON_ENCODE_ANY | JSON_REAL_PRECISION(15) };

static void write_value(const JsonWriter *writer, json_t *value, size_t flags)
{
	json_dumpf(value, writer->out, DUMP_FLAGS | flags);
	json_decref(value);
}

void write_compact(FILE *out, json_t *value)
{
	write_value(&(JsonWriter){ out }, value, JSON_COMPACT);
}

JsonWriter document_begin(FILE *out, const char *format, int version)
{
	fprintf(out, "{\n  \"format\": \"%s\",\n  \"version\": %d", format, version);
	return (JsonWriter){ .out = out };
}

void document_member(JsonWriter *writer, const char *key, json_t *value)
{
	fprintf(writer->out, ",\n  \"%s\": ", key);
	write_value(writer, value, 0);
}

void document_end(JsonWriter *writer)
{
	fputs("\n}\n", writer->out);
}

void table_begin(JsonWriter *writer, const char *key)
{
	fprintf(writer->out, ",\n  \"%s\": [", key);
	writer->rows = 0;
}

void table_row(JsonWriter *writer, json_t *row)
{
	fputs(writer->rows++ ? ",\n    " : "\n    ", writer->out);
	write_value(writer, row, JSON_COMPACT);
}

void table_end(JsonWriter *writer)
{
	fputs(writer->rows ? "\n  ]" : "]", writer->out);
}

json_t *text_value(const char *text)
{
	if (!text)
		return json_null();
	g_autofree char *valid = g_utf8_make_valid(text, -1);
	return json_string(valid);
}

json_t *address_value(uint64_t address)
{
	return address == UINT64_MAX ? json_null() : json_sprintf("0x%" PRIx64, address);
}

json_t *count_value(int64_t count)
{
	return count < 0 ? json_null() : json_integer(count);
}

json_t *positive_value(int64_t number)
{
	return number > 0 ? json_integer(number) : json_null();
}

json_t *real_value(double number)
{
	return number >= 0 && isfinite(number) ? json_real(number) : json_null();
}

json_t *words_value(char *const *words)
{
	json_t *array = json_array();
	for (; words && *words; words++)
		json_array_append_new(array, text_value(*words));
	return array;
}
