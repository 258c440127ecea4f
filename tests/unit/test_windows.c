#include <math.h>

#include "unit.h"
#include "window/pairs.h"

enum { PID = 100, TID = 101, OTHER_TID = 102, STACK_TOP = 0x10000, FRAME_BYTES = 64 };

typedef struct {
	WindowLedger *ledger;
	WindowPairs *pairs;
	uint64_t word_on_stack;
	bool sees_catches;
} Scene;

static void ignore_missed_return(void *scene, pid_t pid, uint64_t return_address)
{
}

static bool read_word(void *scene, pid_t pid, uint64_t address, uint64_t *word)
{
	*word = ((Scene *)scene)->word_on_stack;
	return true;
}

static bool may_be_caught(void *scene, pid_t pid, uint64_t return_address)
{
	return ((Scene *)scene)->sees_catches;
}

static Scene *scene_new(WindowOptions options)
{
	Scene *scene = g_new0(Scene, 1);
	scene->ledger = window_ledger_new(options.slower_than_ns);
	scene->pairs = window_pairs_new(
		scene->ledger, &options,
		(CallObserver){ ignore_missed_return, read_word, may_be_caught, scene });
	return scene;
}

static Profile *scene_end(Scene *scene)
{
	Profile *profile = profile_new();
	window_pairs_abandon(scene->pairs, 0, 0, INT64_MAX / 2);
	window_ledger_describe(scene->ledger, 0, profile);
	window_pairs_free(scene->pairs);
	window_ledger_free(scene->ledger);
	g_free(scene);
	return profile;
}

/* A call at each depth has its own place on the stack, and its own return address. */
static void pass(Scene *scene, int64_t time_ns, pid_t tid, unsigned roles, uint64_t depth)
{
	window_pairs_add(scene->pairs,
			 &(Edge){ time_ns, PID, tid, roles, .sp = STACK_TOP - depth * FRAME_BYTES,
				  .return_address = depth + 1 });
}

static MomentVerdict judge(Scene *scene, pid_t tid, int64_t time_ns)
{
	int window;
	return window_pairs_judge(scene->pairs, PID, tid, time_ns, &window);
}

static void moment_is_undecided_until_its_window_ends(void **state)
{
	Scene *scene = scene_new((WindowOptions){ .slower_than_ns = 5 });
	pass(scene, 10, TID, ROLE_BEGIN, 0);
	assert_int_equal(judge(scene, TID, 9), MOMENT_OUTSIDE);
	assert_int_equal(judge(scene, TID, 11), MOMENT_UNDECIDED);
	assert_int_equal(judge(scene, OTHER_TID, 11), MOMENT_OUTSIDE);
	pass(scene, 20, TID, ROLE_END | ROLE_BEGIN, 0);
	pass(scene, 25, TID, ROLE_END, 0);
	assert_int_equal(judge(scene, TID, 11), MOMENT_INSIDE);
	assert_int_equal(judge(scene, TID, 22), MOMENT_OUTSIDE);
	g_autoptr(Profile) profile = scene_end(scene);
	assert_int_equal(profile->window_summary.counts[WINDOW_TOO_FAST], 1);
}

static void call_covers_its_process_and_another_thread_can_cancel_it(void **state)
{
	Scene *scene = scene_new((WindowOptions){ .during = "f", .process_scope = true });
	pass(scene, 10, TID, ROLE_ENTRY, 0);
	assert_int_equal(judge(scene, OTHER_TID, 11), MOMENT_UNDECIDED);
	pass(scene, 20, TID, ROLE_RETURN, 0);
	assert_int_equal(judge(scene, OTHER_TID, 11), MOMENT_INSIDE);
	pass(scene, 30, TID, ROLE_ENTRY, 0);
	pass(scene, 35, OTHER_TID, ROLE_CANCEL, 0);
	pass(scene, 40, TID, ROLE_RETURN, 0);
	assert_int_equal(judge(scene, TID, 31), MOMENT_OUTSIDE);
	g_autoptr(Profile) profile = scene_end(scene);
	assert_int_equal(profile->window_summary.counts[WINDOW_CANCELLED], 1);
}

static void overwritten_return_address_ends_the_doubt(void **state)
{
	Scene *scene = scene_new((WindowOptions){ .during = "f" });
	pass(scene, 10, TID, ROLE_ENTRY, 0);
	for (scene->word_on_stack = 1; scene->word_on_stack <= 2; scene->word_on_stack++) {
		assert_int_equal(judge(scene, TID, 11), MOMENT_UNDECIDED);
		window_pairs_inspect_stacks(scene->pairs, (int64_t)scene->word_on_stack * NS_PER_S);
		window_pairs_drop_overwritten(scene->pairs,
					      (int64_t)scene->word_on_stack * NS_PER_S);
	}
	assert_int_equal(judge(scene, TID, 11), MOMENT_OUTSIDE);
	profile_free(scene_end(scene));
}

static void exception_has_time_to_reach_its_catch(void **state)
{
	for (int clean_up_ms = 10; clean_up_ms <= 100; clean_up_ms *= 10) {
		Scene *scene = scene_new((WindowOptions){ .during = "f" });
		scene->sees_catches = true;
		pass(scene, 10, TID, ROLE_ENTRY, 0);
		int64_t time_ns = NS_PER_S;
		for (int ms = 0; ms < clean_up_ms; ms++, time_ns += NS_PER_MS) {
			window_pairs_inspect_stacks(scene->pairs, time_ns);
			window_pairs_drop_overwritten(scene->pairs, time_ns);
		}
		pass(scene, time_ns, TID, ROLE_CATCH, 0);
		assert_int_equal(judge(scene, TID, 11),
				 clean_up_ms == 10 ? MOMENT_INSIDE : MOMENT_OUTSIDE);
		profile_free(scene_end(scene));
	}
}

enum { STEPS = 200 };

/* Calls, returns and jumps at random. A moment belongs in a window if a call around it returned. */
static void play_at_random(Scene *scene, GRand *random, bool *in_returned_call)
{
	int began[STEPS], depth = 0;
	for (int step = 0; step < STEPS; step++) {
		int choice = g_rand_int_range(random, 0, 10);
		if (!depth || choice < 4) {
			began[depth] = step;
			pass(scene, 2 * step, TID, ROLE_ENTRY, depth++);
		} else if (choice < 9) {
			pass(scene, 2 * step, TID, ROLE_RETURN, --depth);
			for (int moment = began[depth]; moment < step; moment++)
				in_returned_call[moment] = true;
		} else {
			depth = g_rand_int_range(random, 0, depth);
		}
	}
}

static void windows_cover_just_the_calls_that_returned(void **state)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	for (int round = 0; round < 500; round++) {
		Scene *scene = scene_new((WindowOptions){ .during = "f" });
		bool in_returned_call[STEPS] = { false };
		play_at_random(scene, random, in_returned_call);
		window_pairs_abandon(scene->pairs, PID, TID, 2 * STEPS);
		for (int moment = 0; moment < STEPS; moment++)
			assert_int_equal(judge(scene, TID, 2 * moment + 1),
					 in_returned_call[moment] ? MOMENT_INSIDE : MOMENT_OUTSIDE);
		profile_free(scene_end(scene));
	}
}

static void full_table_still_counts_all_and_lists_those_with_samples(void **state)
{
	enum { WINDOWS = 4 * MAX_LISTED_WINDOWS };
	Scene *scene = scene_new((WindowOptions){ 0 });
	int window = 0;
	for (int64_t i = 1; i <= WINDOWS; i++) {
		pass(scene, i * NS_PER_S, TID, ROLE_BEGIN, 0);
		pass(scene, i * NS_PER_S + i * NS_PER_US, TID, ROLE_END, 0);
		window_ledger_forget_before(scene->ledger, i * NS_PER_S);
	}
	window_pairs_judge(scene->pairs, PID, TID, WINDOWS * NS_PER_S + 1, &window);
	g_autoptr(Profile) profile = scene_end(scene);
	const WindowSummary *summary = &profile->window_summary;
	assert_int_equal(window, MAX_LISTED_WINDOWS);
	assert_int_equal(profile->windows->len, MAX_LISTED_WINDOWS + 1);
	assert_int_equal(profile->warnings->all->len, 1);
	assert_int_equal(summary->counts[WINDOW_KEPT], WINDOWS);
	assert_true(fabs(summary->median_seconds / (WINDOWS * 0.5e-6) - 1) < 0.001);
	assert_true(fabs(summary->p99_seconds / (WINDOWS * 0.99e-6) - 1) < 0.001);
	assert_true(g_array_index(profile->windows, Window, window).seconds ==
		    summary->longest_seconds);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(moment_is_undecided_until_its_window_ends),
		cmocka_unit_test(call_covers_its_process_and_another_thread_can_cancel_it),
		cmocka_unit_test(overwritten_return_address_ends_the_doubt),
		cmocka_unit_test(exception_has_time_to_reach_its_catch),
		cmocka_unit_test(windows_cover_just_the_calls_that_returned),
		cmocka_unit_test(full_table_still_counts_all_and_lists_those_with_samples),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
