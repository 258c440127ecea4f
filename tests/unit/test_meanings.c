#include "record/meanings.h"

#include "unit.h"

/* Each word is an answer and the shots in which it is given, as in "a3". The result has a letter
 * for each word whose answer is believed in the end, and otherwise a dot. */
static char *believed(const char *history)
{
	g_auto(GStrv) words = g_strsplit(history, " ", -1);
	g_autoptr(GPtrArray) trusts = g_ptr_array_new_with_free_func(g_rc_box_release);
	Meanings meanings = { 0 };
	int64_t shot_ns = 0;
	for (guint i = 0; words[i]; i++) {
		Trust *trust = NULL;
		for (guint64 left = g_ascii_strtoull(words[i] + 1, NULL, 10); left; left--)
			trust = meanings_note(&meanings, (MeaningKey){ 3 }, *words[i], ++shot_ns);
		g_ptr_array_add(trusts, g_rc_box_acquire(trust));
	}
	meanings_clear(&meanings);
	GString *result = g_string_new(NULL);
	for (guint i = 0; words[i]; i++)
		g_string_append_c(result, is_trusted(trusts->pdata[i]) ? *words[i] : '.');
	return g_string_free(result, FALSE);
}

static void an_answer_needs_others_that_agree(void **state)
{
	static const char *const cases[][2] = {
		{ "a2", "." },	    { "a3", "a" },	     { "a9 b1", ".." },
		{ "a40 b1", "a." }, { "a40 b9 c40", "a.c" }, { "a1 b1 a100", "..." },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *found = believed(cases[i][0]);
		assert_string_equal(found, cases[i][1]);
	}
}

static void answers_of_one_shot_count_once(void **state)
{
	Meanings meanings = { 0 };
	for (int i = 0; i < 10; i++)
		assert_false(is_trusted(meanings_note(&meanings, (MeaningKey){ 3 }, 'a', 1)));
	meanings_clear(&meanings);
}

static void arguments_are_judged_apart(void **state)
{
	Meanings meanings = { 0 };
	for (int shot = 1; shot <= 5; shot++) {
		Trust *steady = meanings_note(&meanings, (MeaningKey){ 3 }, 'a', shot);
		assert_false(is_trusted(meanings_note(&meanings, (MeaningKey){ 4 }, shot, shot)));
		assert_int_equal(is_trusted(steady), shot >= 3);
	}
	meanings_clear(&meanings);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_answer_needs_others_that_agree),
		cmocka_unit_test(answers_of_one_shot_count_once),
		cmocka_unit_test(arguments_are_judged_apart),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
