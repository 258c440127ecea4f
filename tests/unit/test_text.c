#include <glib/gstdio.h>
#include <string.h>
#include <sys/stat.h>

#include "format/format.h"
#include "image/open_file.h"
#include "image/source_file.h"
#include "print/page.h"
#include "print/units.h"
#include "saved/write.h"
#include "stacks.h"
#include "text/text.h"
#include "unit.h"

static char *text_of(const Profile *profile, View view, int columns)
{
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	assert_true(write_text(&(Report){ profile, &view, false, columns }, out, NULL));
	fclose(out);
	return text;
}

static void assert_says(const Profile *profile, View view, const char *expected)
{
	g_autofree char *text = text_of(profile, view, 0);
	if (!strstr(text, expected))
		fail_msg("no '%s' in\n%s", expected, text);
}

static void numbers_have_no_false_digits(void **state)
{
	assert_string_equal(percent(0.245).text, "25%");
	assert_string_equal(percent(0.001).text, "<1%");
	assert_string_equal(percent(0.999).text, ">99%");
	assert_string_equal(percent(1).text, "100%");
	assert_string_equal(duration(81e-6).text, "81 us");
	assert_string_equal(duration(200e-6).text, "0.2 ms");
	assert_string_equal(duration(0.9999).text, "1.0 s");
	assert_string_equal(duration(9.99).text, "10 s");
	assert_string_equal(counted(2, "process").text, "2 processes");
}

static void source_comes_only_from_regular_text_files(void **state)
{
	g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
	g_autofree char *file = g_build_filename(folder, "a.c", NULL);
	g_autofree char *fifo = g_build_filename(folder, "fifo", NULL);
	assert_true(g_file_set_contents(file, "\xef\xbb\xbfone\r\n\n\tx\033[2J", -1, NULL));
	assert_int_equal(mkfifo(fifo, 0600), 0);

	size_t budget = SOURCE_BUDGET_BYTES;
	g_autoptr(SourceFile) source = source_file_read(open_regular_file(-1, file), &budget);
	const char *expected[] = { NULL, "one", "", "        x\\x1b[2J", NULL };
	for (uint32_t number = 0; number < G_N_ELEMENTS(expected); number++) {
		g_autofree char *line = source_line(source, number);
		assert_int_equal(g_strcmp0(line, expected[number]), 0);
	}
	const char *others[] = { fifo, folder, "/dev/zero", "/proc/self/exe", "" };
	for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
		assert_null(source_file_read(open_regular_file(-1, others[i]), &budget));
	g_remove(file);
	g_remove(fifo);
	g_remove(folder);
}

static void no_view_is_wider_than_the_terminal_or_passes_on_an_escape(void **state)
{
	g_autofree char *long_name = g_strnfill(3000, 'x');
	g_autofree char *stack = g_strconcat("main:1;\033[2J\r漢字漢字漢字漢字漢字漢字:2;",
					     long_name, "@libc.so.6", NULL);
	g_autoptr(Profile) profile = profile_new();
	add_row(profile, 1, 1, stack,
		(Sample){ 0, 9, .wait = WAIT_LOCK, ON(LOCK, stack), HELD_BY(1) });
	add_row(profile, 10, 10, stack, (Sample){ 0, 9, .wait = WAIT_EVENT, .idle = true });
	for_each (ProfileThread, thread, profile->threads)
		thread->name = profile_intern(profile, stack);
	profile_set_command(&profile->summary.command, (char *[]){ stack, NULL });
	warnings_add(profile->warnings, WARNING_NO_SYMBOLS, "%s", stack);
	for (int columns = 20; columns < 130; columns++) {
		View view = { .by = columns % RANK_KEY_COUNT,
			      .stacks = columns % 7 == 0,
			      .all = columns % 11 == 0,
			      .focus_glob = columns % 5 ? NULL : "main" };
		g_autofree char *text = text_of(profile, view, columns);
		assert_true(g_utf8_validate(text, -1, NULL));
		assert_null(strpbrk(text, "\033\r"));
		g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
		for (char **line = lines; *line; line++)
			assert_in_range(text_width(*line), 0, columns);
	}
}

static void doubts_are_stated(void **state)
{
	g_autoptr(Profile) profile = profile_from_stacks("main:1;f:2 10\n");
	const Stack *whole = profile->stacks->pdata[0];
	profile_sample(profile, 0)->stack =
		profile_add_stack(profile, whole->frames, 1, END_NO_UNWIND_INFO);
	profile->summary.cpu_seconds = 0.025;
	profile->summary.runnable_seconds = 0.075;
	assert_says(profile, (View){ 0 },
		    "10% of the stacks are incomplete (no unwind information)");
	assert_says(profile, (View){ .stacks = true }, "incomplete: no unwind information");
	assert_says(profile, (View){ 0 },
		    "75% of its running time (75 ms) was spent waiting for a CPU");
	assert_says(profile, (View){ 0 }, "only 10 shots");
	assert_says(profile, (View){ .focus_glob = "g" }, "No sample matches");
	g_autoptr(Profile) empty = profile_new();
	assert_says(empty, (View){ 0 }, "too short to sample");
}

static void deep_recursion_is_listed_in_a_few_lines(void **state)
{
	g_autoptr(GString) stack = g_string_new("main:1");
	for (int i = 0; i < 5000; i++)
		g_string_append(stack, ";even:2;odd:3");
	g_autoptr(Profile) profile = profile_from_stacks(g_string_append(stack, " 1\n")->str);
	assert_says(profile, (View){ .stacks = true },
		    "  #1   even  app.c:2\n"
		    "       the 2 frames above, 4999 more times\n"
		    "  #10000 main  app.c:1\n");
}

static void the_slowest_windows_say_what_they_did(void **state)
{
	g_autoptr(Profile) profile = profile_from_stacks("serve:1;cache:2 1\nserve:1;disk:3 4\n");
	const Window windows[] = { { 100, 0, 0.01, WINDOW_KEPT },
				   { 100, 0.01, 0.04, WINDOW_KEPT },
				   { 100, 0.05, 9, WINDOW_CANCELLED } };
	g_array_append_vals(profile->windows, windows, G_N_ELEMENTS(windows));
	profile->window_summary =
		(WindowSummary){ "during serve", { 2, 1 }, 3, 1, 0.01, 0.04, 0.04 };
	for_each_sample (sample, profile)
		sample->window = sample->shot > 0;
	assert_says(profile, (View){ 0 },
		    "2 kept, 1 cancelled; median 10 ms, p99 40 ms, longest 40 ms; 3 events lost");
	assert_says(profile, (View){ 0 },
		    "Slowest windows:\n"
		    "   40 ms  at 0.010 s, thread 100: 4 of 4 samples in disk  app.c:3\n"
		    "   10 ms  at 0.000 s, thread 100: 1 of 1 sample in cache  app.c:2\n");
}

static void thousands_of_idle_threads_make_a_small_file(void **state)
{
	g_autoptr(Profile) profile = profile_new();
	for (int tid = 4000000; tid < 4002000; tid++)
		add_row(profile, 4000000, tid, "start;pop:1;pthread_cond_wait",
			(Sample){ 0, 200, .wait = WAIT_FUTEX, .syscall = "futex",
				  ON(FUTEX, "queue_filled+0x28"), .idle = true });
	FILE *out = tmpfile();
	assert_true(write_json(&(Report){ profile, &(View){ 0 } }, out, NULL));
	assert_in_range(ftell(out), 2000, 1200000);
	fclose(out);
}

static void a_handful_of_samples_is_not_dressed_as_a_ranking(void **state)
{
	g_autoptr(Profile) profile = profile_new();
	add_row(profile, 1, 1, "main:1;epoll_wait@libc.so.6",
		(Sample){ 0, 200, .wait = WAIT_EVENT, .idle = true });
	add_row(profile, 1, 2, "main:2;close:3", (Sample){ 7, 2 });
	g_autofree char *text = text_of(profile, (View){ 0 }, 0);
	assert_null(strchr(strchr(text, '\n'), '%'));
	assert_says(profile, (View){ 0 }, "\nNearly idle: only 2 of 200 shots");
	assert_says(profile, (View){ 0 }, "   2 samples  close  app.c:3\n");
	assert_says(profile, (View){ .all = true }, " 100% ");
}

static void a_sync_is_told_apart_into_flush_and_writeback(void **state)
{
	g_autoptr(Profile) profile = profile_new();
	static const char *const wchans[] = { "submit_bio_wait", "submit_bio_wait",
					      "folio_wait_bit_common", "new_name" };
	for (uint32_t i = 0; i < G_N_ELEMENTS(wchans); i++)
		add_row(profile, 1, 1, "save:1;fsync@libc.so.6",
			(Sample){ 10 * i, 10, .wait = WAIT_FILE, .syscall = "fsync",
				  .wchan = wchans[i] });
	assert_says(
		profile, (View){ 0 },
		"  50%                    waiting for the device's flush (submit_bio_wait)\n"
		"  25%                    waiting for writeback of its pages (folio_wait_bit_common)\n"
		"  25%                    in the kernel's new_name\n");
}

static void a_line_that_only_starts_a_librarys_loop_gives_way(void **state)
{
	g_autoptr(Profile) profile = profile_new();
	add_row(profile, 1, 1, "<module>:9=/srv/app.py;run:5=/usr/lib/web.py;epoll_wait@libc.so.6",
		(Sample){ 0, 30, .wait = WAIT_EVENT });
	assert_says(profile, (View){ 0 }, "  run  web.py:5 -> epoll_wait");
	g_autoptr(Profile) busy =
		profile_from_stacks("<module>:9=/srv/app.py;parse:5=/usr/lib/csv.py 30\n");
	assert_says(busy, (View){ 0 }, "  <module>  app.py:9 -> parse");
}

static void an_environments_libraries_are_not_the_users_code(void **state)
{
	g_autoptr(Profile) profile =
		profile_from_stacks("multiply:5=/srv/a.py;eval@python;dgemm@blas 30\n");
	assert_says(profile, (View){ 0 }, "  dgemm");
	for_each (Module, module, profile->modules) {
		module->is_interpreter = g_str_equal(module->name, "python");
		module->path = module->is_interpreter ? "/srv/e/bin/python" : "/srv/e/lib/blas";
	}
	assert_says(profile, (View){ 0 }, "  multiply  a.py:5 -> dgemm");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(numbers_have_no_false_digits),
		cmocka_unit_test(source_comes_only_from_regular_text_files),
		cmocka_unit_test(no_view_is_wider_than_the_terminal_or_passes_on_an_escape),
		cmocka_unit_test(doubts_are_stated),
		cmocka_unit_test(deep_recursion_is_listed_in_a_few_lines),
		cmocka_unit_test(the_slowest_windows_say_what_they_did),
		cmocka_unit_test(thousands_of_idle_threads_make_a_small_file),
		cmocka_unit_test(a_handful_of_samples_is_not_dressed_as_a_ranking),
		cmocka_unit_test(a_sync_is_told_apart_into_flush_and_writeback),
		cmocka_unit_test(a_line_that_only_starts_a_librarys_loop_gives_way),
		cmocka_unit_test(an_environments_libraries_are_not_the_users_code),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
