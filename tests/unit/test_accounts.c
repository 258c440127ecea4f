#include "record/accounts.h"
#include "stacks.h"
#include "unit.h"

/* Ten seconds of a thread that was found running in so many of its 1,000 shots. */
static double unseen_if(uint32_t running, double cpu_seconds, double runnable_seconds)
{
	g_autofree char *stacks =
		g_strdup_printf("work:1 %u\nrest:2 %u\n", running, 1000 - running);
	g_autoptr(Profile) profile = profile_from_stacks(stacks);
	for_each_sample (sample, profile)
		sample->state = sample->shot < running ? STATE_RUNNING : STATE_BLOCKED;
	profile->summary.independent_shots = 1000;
	profile->summary.cpu_seconds = cpu_seconds;
	profile->summary.runnable_seconds = runnable_seconds;
	return unseen_running_seconds(profile);
}

static void only_a_lack_beyond_chance_is_unseen(void **state)
{
	assert_float_equal(unseen_if(200, 5, 1), 4, 1e-6);
	assert_float_equal(unseen_if(999, 15, 0), 5.01, 1e-6);
	assert_float_equal(unseen_if(580, 5, 1), 0, 0);
	assert_float_equal(unseen_if(900, 5, 1), 0, 0);
	assert_float_equal(unseen_if(200, -1, -1), 0, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_a_lack_beyond_chance_is_unseen),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
