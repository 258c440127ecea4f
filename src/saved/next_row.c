#include "saved/next_row.h"

#include <math.h>
#include <string.h>

#include "base/base.h"

enum { MOST_DIGITS = 18 }; /* of a whole number that is sure to fit */

static void skip_space(const char **at)
{
	while (**at == ' ' || **at == '\n' || **at == '\r' || **at == '\t')
		++*at;
}

static bool take(const char **at, char wanted)
{
	skip_space(at);
	bool found = **at == wanted;
	*at += found;
	return found;
}

static bool take_word(const char **at, const char *word)
{
	const char *next = *at;
	for (; *word; word++)
		if (*next++ != *word)
			return false;
	*at = next;
	return true;
}

static bool is_plain(char byte)
{
	return byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\';
}

static bool take_name(const char **at, const char *name)
{
	if (!take(at, '"'))
		return false;
	const char *next = *at;
	for (; *name; name++)
		if (*next++ != *name || !is_plain(*name))
			return false;
	*at = next + 1;
	return *next == '"' && take(at, ':');
}

static bool take_digits(const char **at)
{
	const char *start = *at;
	while (**at >= '0' && **at <= '9')
		++*at;
	return *at > start;
}

/* These give `old`, changed, if it has the right type, and otherwise a new value or NULL. */

static json_t *take_real(const char **at, const char *start, json_t *old)
{
	if (take_word(at, ".") && !take_digits(at))
		return NULL;
	if (take_word(at, "e")) {
		*at += **at == '-' || **at == '+';
		if (!take_digits(at))
			return NULL;
	}
	char *end;
	double number = g_ascii_strtod(start, &end);
	if (end != *at || !isfinite(number))
		return NULL;
	return json_real_set(old, number) == 0 ? old : json_real(number);
}

static json_t *take_number(const char **at, json_t *old)
{
	const char *start = *at;
	if (!take_digits(at) || (*start == '0' && *at > start + 1) || *at > start + MOST_DIGITS)
		return NULL;
	if (**at == '.' || **at == 'e')
		return take_real(at, start, old);
	json_int_t number = 0;
	for (; start < *at; start++)
		number = 10 * number + (*start - '0');
	return json_integer_set(old, number) == 0 ? old : json_integer(number);
}

static json_t *take_string(const char **at, json_t *old)
{
	const char *start = *at;
	while (is_plain(**at))
		++*at;
	size_t length = *at - start;
	if (!take_word(at, "\""))
		return NULL;
	bool is_same = json_is_string(old) && json_string_length(old) == length &&
		       !memcmp(json_string_value(old), start, length);
	return is_same ? old : json_stringn_nocheck(start, length);
}

static json_t *take_numbers(const char **at)
{
	json_auto_t *numbers = json_array();
	do {
		skip_space(at);
		if (json_array_append_new(numbers, take_number(at, NULL)))
			return NULL;
	} while (take(at, ','));
	return take(at, ']') ? json_incref(numbers) : NULL;
}

static json_t *take_value(const char **at, json_t *old)
{
	if (take(at, '"'))
		return take_string(at, old);
	if (take_word(at, "["))
		return take_numbers(at);
	if (take_word(at, "null"))
		return json_null();
	if (take_word(at, "false"))
		return json_false();
	return take_word(at, "true") ? json_true() : take_number(at, old);
}

const char *refill_row(json_t *row, const char *text)
{
	char separator = '{';
	for (void *member = json_object_iter(row); member;
	     member = json_object_iter_next(row, member), separator = ',') {
		if (!take(&text, separator) || !take_name(&text, json_object_iter_key(member)))
			return NULL;
		json_t *old = json_object_iter_value(member), *value = take_value(&text, old);
		if (!value)
			return NULL;
		if (value != old)
			json_object_iter_set_new(row, member, value);
	}
	return separator == ',' && take(&text, '}') ? text : NULL;
}
