#include "saved/fields.h"

#include <math.h>
#include <string.h>

static bool fail_value(const json_t *value, const char *expected, GError **error)
{
	g_autofree char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
	return fail(error, "is %.40s%s, not %s", text, strlen(text) > 40 ? "..." : "", expected);
}

/* JSON has one type of number, so 1e3 and 1.0 are whole numbers too. */
static bool read_number(const json_t *value, double limit, bool whole, double *number,
			GError **error)
{
	*number = json_number_value(value);
	if (json_is_number(value) && *number >= 0 && *number <= limit &&
	    (!whole || *number == floor(*number)))
		return true;
	g_autofree char *expected =
		g_strdup_printf("a %snumber from 0 to %.0f", whole ? "whole " : "", limit);
	return fail_value(value, expected, error);
}

static bool read_words(const json_t *value, char ***words, GError **error)
{
	size_t count = json_array_size(value);
	g_autofree const char **borrowed = g_new0(const char *, count + 1);
	for (size_t i = 0; i < count; i++)
		borrowed[i] = json_string_value(json_array_get(value, i));
	if (!json_is_array(value) || g_strv_length((char **)borrowed) < count)
		return fail_value(value, "an array of strings", error);
	profile_set_command(words, (char **)borrowed);
	return true;
}

static bool read_address(const json_t *value, uint64_t *address, GError **error)
{
	const char *text = json_string_value(value);
	return (text && !g_ascii_strncasecmp(text, "0x", 2) &&
		g_ascii_string_to_unsigned(text + 2, 16, 0, UINT64_MAX, address, NULL)) ||
	       fail_value(value, "a hex string such as \"0x4f0\"", error);
}

static bool read_choice(const json_t *value, const Field *field, int *choice, GError **error)
{
	const char *text = json_string_value(value);
	for (int i = 0; text && i < field->limit; i++)
		if (field->names[i] && !g_ascii_strcasecmp(text, field->names[i])) {
			*choice = i;
			return true;
		}
	return (text && !field->required) || fail_value(value, "a known name", error);
}

static bool read_indexes(const json_t *value, double limit, GArray **indexes, GError **error)
{
	size_t count = json_array_size(value);
	if (!count)
		return fail_value(value, "an array of one or more indexes", error);
	if ((double)count > limit)
		return fail(error, "has %zu elements, over the limit of %.0f", count, limit);
	*indexes = g_array_sized_new(FALSE, FALSE, sizeof(uint32_t), count);
	for (size_t i = 0; i < count; i++) {
		double number;
		if (!read_number(json_array_get(value, i), INT32_MAX, true, &number, error)) {
			g_prefix_error(error, "has an element that ");
			return false;
		}
		uint32_t index = (uint32_t)number;
		g_array_append_val(*indexes, index);
	}
	return true;
}

static bool read_numeric_field(const json_t *value, const Field *field, void *place, GError **error)
{
	double number;
	if (!read_number(value, field->limit, field->type != FIELD_NUMBER, &number, error))
		return false;
	if (field->type == FIELD_NUMBER)
		*(double *)place = number;
	else if (field->type == FIELD_INT32)
		*(uint32_t *)place = (uint32_t)number;
	else if (json_is_integer(value))
		*(int64_t *)place = json_integer_value(value);
	else
		*(int64_t *)place = number < 0x1p63 ? (int64_t)number : INT64_MAX;
	return true;
}

static bool read_field(const json_t *value, const Field *field, void *place, Profile *strings,
		       GError **error)
{
	if (!value || json_is_null(value))
		return !field->required || fail(error, "is missing");
	switch (field->type) {
	case FIELD_TEXT:
		*(const char **)place = profile_intern(strings, json_string_value(value));
		return json_is_string(value) || fail_value(value, "a string", error);
	case FIELD_WORDS:
		return read_words(value, place, error);
	case FIELD_BOOL:
		*(bool *)place = json_is_true(value);
		return json_is_boolean(value) || fail_value(value, "true or false", error);
	case FIELD_TIME:
		*(double *)place = json_number_value(value);
		return (json_is_number(value) && fabs(*(double *)place) <= field->limit) ||
		       fail_value(value, "a time in seconds", error);
	case FIELD_ADDRESS:
		return read_address(value, place, error);
	case FIELD_CHOICE:
		return read_choice(value, field, place, error);
	case FIELD_INDEXES:
		return read_indexes(value, field->limit, place, error);
	default:
		return read_numeric_field(value, field, place, error);
	}
}

bool read_fields(json_t *object, const Field *fields, void *row, Profile *strings, GError **error)
{
	for (const Field *field = fields; field->name; field++)
		if (!read_field(json_object_get(object, field->name), field,
				(char *)row + field->offset, strings, error)) {
			g_prefix_error(error, "%s ", field->name);
			return false;
		}
	return true;
}
