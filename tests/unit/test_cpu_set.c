#include "base/cpu_set.h"
#include "unit.h"

static void a_list_gives_the_cpus_that_it_was_written_from(void **state)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	for (int round = 0; round < 200; round++) {
		CpuSet expected = { 0 };
		g_autoptr(GString) list = g_string_new(NULL);
		for (int first = g_rand_int_range(random, 0, 4), last; first < MOST_CPUS + 500;
		     first = last + g_rand_int_range(random, 2, 2000)) {
			last = first + g_rand_boolean(random) * g_rand_int_range(random, 1, 600);
			g_string_append_printf(list, "%s%d", list->len ? "," : "", first);
			if (last > first)
				g_string_append_printf(list, "-%d", last);
			for (int cpu = first; cpu <= last; cpu++)
				cpus_add(&expected, cpu);
		}
		CpuSet found = cpus_from_list(g_string_append_c(list, '\n')->str);
		assert_true(cpus_are_equal(&found, &expected));
	}
}

static void cpus_past_glibcs_limit_are_held(void **state)
{
	CpuSet both = cpus_from_list("3,5000"), low = only_cpu(3), high = cpus_without(&both, &low);
	assert_true(cpus_have(&high, 5000) && !cpus_have(&high, 3) && !cpus_are_none(&high));
}

static void we_run_only_on_cpus_that_are_online(void **state)
{
	CpuSet ours, online = online_cpus();
	assert_true(get_cpus(0, &ours));
	CpuSet offline = cpus_without(&ours, &online);
	assert_true(!cpus_are_none(&ours) && cpus_are_none(&offline));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_list_gives_the_cpus_that_it_was_written_from),
		cmocka_unit_test(cpus_past_glibcs_limit_are_held),
		cmocka_unit_test(we_run_only_on_cpus_that_are_online),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
