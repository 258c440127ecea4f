#include "unit.h"

static void wildcards_match_any_bytes(void **state)
{
	assert_true(matches_wildcards("*Lock$*Sync", "\xff Lock$\xf0Sync"));
	assert_false(matches_wildcards("*Lock$*Sync", "Lock$Sync\xf0"));
	assert_true(matches_wildcards("*a*caf\xe9", "a caf\xe9"));
	assert_true(matches_wildcards("operator[]?", "operator[]\xc3\xa9"));
}

static void leading_indices_are_counted(void **state)
{
	for (size_t count = 0; count < 9; count++)
		for (size_t first_false = 0; first_false <= count; first_false++)
			assert_int_equal(count_leading(i, count, i < first_false), first_false);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(wildcards_match_any_bytes),
		cmocka_unit_test(leading_indices_are_counted),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
