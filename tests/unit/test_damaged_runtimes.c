/* The readers of tasks, of PHP and of engines, over real memory that is damaged. */
#include "frozen_runtimes.h"

#include "unit.h"

enum { LOOKS = 120, EDITS_FOR_EACH_LOOK = 40 };
/* In scenes.js */
enum { LINE_OF_SLEEP = 6 };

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

static int overwrites_left;

/* The script has two bytes to a character. It is read by pages, whose end may cut one of these. */
static void overwrite_source(uint8_t *bytes, size_t size)
{
	static const uint16_t text[] = u"function stop(", other[] = u"if (!waits) return";
	uint8_t *found = memmem(bytes, size, text, sizeof text - sizeof *text)
				 ?: memmem(bytes, size, other, sizeof other - sizeof *other);
	if (found && overwrites_left > 0)
		found[sizeof *text * overwrites_left--] = '\n';
}

/* One frame has no line, as it was the first to need that source. */
static void a_script_that_is_overwritten_as_it_is_read_gives_no_wrong_line(void **state)
{
	FrozenRuntime *frozen = frozen_runtime(FROZEN_V8);
	frozen->edit_count = 0;
	look_at_frozen(frozen, FROZEN_V8, true);
	FrozenRuntime clean = *frozen;
	frozen->tamper = overwrite_source;
	overwrites_left = 2; /* the first read may be only for its length */
	look_at_frozen(frozen, FROZEN_V8, true);
	frozen->tamper = NULL;
	assert_int_equal(overwrites_left, 0);
	assert_int_equal(frozen->frames, clean.frames - 1);
	assert_int_equal(frozen->sum_of_lines, clean.sum_of_lines - LINE_OF_SLEEP);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(damaged_goroutines_are_survived),
		cmocka_unit_test(damaged_asyncio_is_survived),
		cmocka_unit_test(damaged_php_is_survived),
		cmocka_unit_test(damaged_java_is_survived),
		cmocka_unit_test(damaged_v8_is_survived),
		cmocka_unit_test(a_script_that_is_overwritten_as_it_is_read_gives_no_wrong_line),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
