#include <string.h>

#include "profile/mask_value.h"
#include "profile/split.h"
#include "profile/value_set.h"
#include "unit.h"

static void assert_masked(const char *path, const char *text, const char *expected)
{
	g_autofree char *masked = mask_value(path, text), *again = mask_value(path, masked);
	assert_string_equal(masked, expected ?: text);
	assert_string_equal(again, masked);
}

static void the_literals_of_sql_are_masked(void **state)
{
	static const char *const statements[][2] = {
		{ "select a1 from t2 where b = 'it''s' and c>-1.5e-3",
		  "select a1 from t2 where b = ? and c>?" },
		{ " /* user 7 */ (SELECT 0x1f,\n\tx'ab' -- 8\n)", "(SELECT ?, x? )" },
		{ "DELETE FROM t WHERE id IN (1, 2,3, 'four')",
		  "DELETE FROM t WHERE id IN (?, ...)" },
		{ "UPDATE \"t\" SET \"t\".\"a\" = \"bob\" WHERE b = $1 OR c = ?2",
		  "UPDATE \"t\" SET \"t\".\"a\" = ? WHERE b = $1 OR c = ?2" },
		{ "INSERT INTO \"t\" VALUES (\"bob\", $q$a 'b' $$ c$q$)",
		  "INSERT INTO \"t\" VALUES (?, ...)" },
		{ "SELECT 'a\\', 'b' FROM t", "SELECT ?" },
		{ "SELECT 'cut sho", "SELECT ?" },
		{ "FROM t WHERE card = 4111", "FROM t WHERE card = ?" },
		{ "name='bob'", "name=?" },
		{ "/orders/17", NULL },
		{ "updates.txt", NULL },
		{ "it's 5 o'clock", NULL },
		{ "", NULL },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(statements); i++)
		assert_masked("text", statements[i][0], statements[i][1]);
}

static void secrets_are_masked_by_name_and_by_look(void **state)
{
	assert_masked("config->db_password", "swordfish", "***");
	assert_masked("url", "postgres://bob:swordfish@db/shop", "postgres://bob:***@db/shop");
}

static void no_literal_survives_in_any_statement(void **state)
{
	static const char *const pieces[] = {
		"'77'",	   "77",      "7.7e7",	   "'a''77'", "'--77'", "'/*'",	    "/* 77 */",
		"-- 77\n", "$$77'$$", "= \"a77\"", "'\"77'",  "name",	"\"name\"", "=",
		",",	   "(",	      ")",	   "$1",      "AND",	";",	    "'77\\'",
	};
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	for (int round = 0; round < 3000; round++) {
		g_autoptr(GString) text = g_string_new("SELECT");
		for (int i = g_rand_int_range(random, 1, 12); i > 0; i--)
			g_string_append_printf(text, " %s",
					       pieces[g_rand_int(random) % G_N_ELEMENTS(pieces)]);
		g_string_truncate(text, g_rand_int_range(random, 7, 2 * (int)text->len));
		g_autofree char *masked = mask_value("sql", text->str);
		assert_null(strchr(masked, '7'));
	}
}

static void any_text_is_a_split_or_an_error(void **state)
{
	static const char *const pieces[] = { "f", "::", ":", ":", "p", "->",	".", "[",
					      "]", "3",	 "*", " ", "$", "\xff", "-" };
	g_autoptr(GRand) random = g_rand_new_with_seed(2);
	int accepted = 0;
	for (int round = 0; round < 20000; round++) {
		g_autoptr(GString) text = g_string_new(NULL);
		for (int i = g_rand_int_range(random, 0, 9); i > 0; i--)
			g_string_append(text, pieces[g_rand_int(random) % G_N_ELEMENTS(pieces)]);
		g_autoptr(GError) error = NULL;
		g_auto(WantedValues) wanted = { 0 }, copy = { 0 };
		assert_true(wanted_values_add(&wanted, text->str, &error) == !error);
		wanted_values_copy(&wanted, &copy);
		assert_true(error || wanted_values_have(&copy, wanted.splits->pdata[0]));
		accepted += !error;
	}
	assert_true(accepted > 100);
}

static void a_function_goes_by_the_end_of_its_name(void **state)
{
	g_autoptr(Split) split = split_parse(" Cache::find : *this -> keys[2] ", NULL);
	assert_string_equal(split->path, "*this->keys[2]");
	assert_int_equal(split->step_count, 3);
	assert_true(split_is_of(split, "shop::Cache::find", NULL));
	assert_false(split_is_of(split, "shop::FileCache::find", NULL));
	assert_false(split_is_of(split, "Cache::find_all", NULL));
}

static ValueSet *keep_number(ValuePool *pool, int number)
{
	g_autoptr(ValueSet) set = NULL;
	g_auto(Value) value = value_new();
	g_string_printf(value.text, "%d", number);
	value_set_add(&set, 0, "n", &value);
	return value_pool_keep(pool, set);
}

static ValueState state_of_number(ValuePool *pool, int number)
{
	g_autoptr(ValueSet) set = keep_number(pool, number);
	return g_array_index(set->values, FrameValue, 0).state;
}

static void values_past_the_limit_are_not_told_apart(void **state)
{
	ValuePool *pool = value_pool_new(true);
	g_autoptr(GPtrArray) kept =
		g_ptr_array_new_with_free_func((GDestroyNotify)value_set_release);
	for (int i = 0; i < MAX_VALUE_SETS; i++)
		g_ptr_array_add(kept, keep_number(pool, i));
	assert_int_equal(state_of_number(pool, 5), VALUE_CURRENT);
	assert_false(value_pool_has_overflowed(pool));
	assert_int_equal(state_of_number(pool, -1), VALUE_OVER_LIMIT);
	assert_true(value_pool_has_overflowed(pool));
	/* As when a part of a recording has been written */
	g_ptr_array_set_size(kept, 10);
	assert_int_equal(state_of_number(pool, -1), VALUE_CURRENT);
	value_pool_release(pool);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_literals_of_sql_are_masked),
		cmocka_unit_test(secrets_are_masked_by_name_and_by_look),
		cmocka_unit_test(no_literal_survives_in_any_statement),
		cmocka_unit_test(any_text_is_a_split_or_an_error),
		cmocka_unit_test(a_function_goes_by_the_end_of_its_name),
		cmocka_unit_test(values_past_the_limit_are_not_told_apart),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
