/* The quick way to read a row agrees with jansson, on seeded random rows and on damaged ones. */
#include <string.h>

#include "saved/next_row.h"
#include "unit.h"

static const char *const spaces[] = { "", "", " ", "\r\n\t" };
static const char *const plain_values[] = {
	"null",	  "true",     "false", "0",	"7",	    "999999999999999999",
	"0.25",	  "1e-7",     "3e+20", "1.5e3", "\"\"",	    "\"read\"",
	"\"re\"", "\"},{:\"", "[1]",   "[0.5]", "[1, 2,3]", "1e-999",
};
static const char *const other_values[] = {
	"-1",  "01", "1.",    ".5",	"1e",	    "1E3",	"1e999", "9223372036854775808",
	"0x1", "[]", "[1,]",  "{}",	"\"a\\n\"", "\"\xff\"", "\"é\"", "\"\t\"",
	"nul", "",   "nulll", "[null]",
};

static GString *random_row(GRand *chance, bool is_plain)
{
	static const char *const names[] = { "shot", "state", "" };
	GString *text = g_string_new("{");
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		bool is_odd = !is_plain && !g_rand_int_range(chance, 0, 4);
		g_string_append_printf(
			text, "%s%s\"%s\"%s:%s%s%s", i ? "," : "", PICK(chance, spaces), names[i],
			PICK(chance, spaces), PICK(chance, spaces),
			is_odd ? PICK(chance, other_values) : PICK(chance, plain_values),
			PICK(chance, spaces));
	}
	return g_string_append(text, "}");
}

static json_t *parsed_row(GRand *chance)
{
	g_autoptr(GString) text = random_row(chance, true);
	return json_loads(text->str, 0, NULL);
}

static void assert_is_janssons(const json_t *row, const char *text, const char *end)
{
	json_auto_t *expected = json_loadb(text, end - text, 0, NULL);
	if (!json_equal(row, expected))
		fail_msg("%s", text);
}

static void plain_rows_follow_one_another(void **state)
{
	g_autoptr(GRand) chance = g_rand_new_with_seed(1);
	json_auto_t *row = parsed_row(chance);
	for (int i = 0; i < 5000; i++) {
		g_autoptr(GString) text = random_row(chance, true);
		assert_ptr_equal(refill_row(row, text->str), text->str + text->len);
		assert_is_janssons(row, text->str, text->str + text->len);
	}
}

static void any_other_text_is_left_to_jansson_or_read_as_it_would(void **state)
{
	g_autoptr(GRand) chance = g_rand_new_with_seed(2);
	int taken = 0;
	for (int i = 0; i < 50000; i++) {
		json_auto_t *row = parsed_row(chance);
		g_autoptr(GString) text = random_row(chance, false);
		gssize at = g_rand_int_range(chance, 0, (gint32)text->len);
		if (i % 4 == 0)
			text->str[at] = PICK(chance, "{}[]\",:.e0-\\ s");
		else if (i % 4 == 1)
			g_string_erase(text, at, 1);
		g_autofree char *exact = g_strdup(text->str); /* so that a read past it is caught */
		const char *end = refill_row(row, exact);
		if (end)
			assert_is_janssons(row, exact, end);
		taken += end != NULL;
	}
	assert_in_range(taken, 5000, 25000);
}

static void a_name_is_not_compared_with_its_spelling(void **state)
{
	json_auto_t *row = json_pack("{si}", "a\\n", 1);
	assert_null(refill_row(row, "{\"a\\n\":1}"));
}

static void only_an_object_is_refilled(void **state)
{
	json_auto_t *number = json_integer(1), *empty = json_object();
	assert_null(refill_row(NULL, "}"));
	assert_null(refill_row(number, "{}"));
	assert_null(refill_row(empty, "}"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(plain_rows_follow_one_another),
		cmocka_unit_test(any_other_text_is_left_to_jansson_or_read_as_it_would),
		cmocka_unit_test(a_name_is_not_compared_with_its_spelling),
		cmocka_unit_test(only_an_object_is_refilled),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
