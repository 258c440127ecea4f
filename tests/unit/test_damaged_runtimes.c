/* The readers of tasks, of PHP and of engines, over real memory that is damaged. */
#include "frozen_runtimes.h"

#include "unit.h"

enum { LOOKS = 120, EDITS_FOR_EACH_LOOK = 40 };

static void check_damaged(Frozen which, uint32_t fewest_frames)
{
	uint32_t whole = read_damaged_runtime(&(uint8_t){ which }, 1), changed = 0;
	assert_in_range(whole, fewest_frames, UINT32_MAX);
	g_autoptr(GRand) random = g_rand_new_with_seed(6);
	for (int look = 0; look < LOOKS; look++) {
		size_t size = 1 + sizeof(Edit) * look * EDITS_FOR_EACH_LOOK;
		g_autofree uint8_t *bytes = g_malloc(size);
		for (size_t i = 0; i < size; i++)
			bytes[i] = g_rand_int(random);
		bytes[0] = which + (look % 10 ? 0 : 240);
		changed += read_damaged_runtime(bytes, size) < whole;
	}
	assert_in_range(changed, 1, LOOKS - 1);
}

static void damaged_goroutines_are_survived(void **state)
{
	check_damaged(FROZEN_GO, 150);
}

static void damaged_asyncio_is_survived(void **state)
{
	check_damaged(FROZEN_ASYNCIO, 50);
}

static void damaged_php_is_survived(void **state)
{
	check_damaged(FROZEN_PHP, 8);
}

static void damaged_java_is_survived(void **state)
{
	check_damaged(FROZEN_JAVA, 30);
}

static void damaged_v8_is_survived(void **state)
{
	check_damaged(FROZEN_V8, 10);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(damaged_goroutines_are_survived),
		cmocka_unit_test(damaged_asyncio_is_survived),
		cmocka_unit_test(damaged_php_is_survived),
		cmocka_unit_test(damaged_java_is_survived),
		cmocka_unit_test(damaged_v8_is_survived),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
