/* Letting go of files without the help of any shot, and files that change under libdw. */
#include <dwarf.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "unit.h"

#include "image/debug_problem.h"
#include "image/dwarf_index.h"
#include "image/kept_names.h"
#include "image/open_file.h"
#include "image/symbols.h"
#include "process/letting_go.h"

/* It answers each byte of its input. An x makes it run cat, and the end makes it exit. */
static const char program[] =
	"#include <unistd.h>\n"
	"const char too_large_to_read_whole[2 << 20] = { 1 };\n"
	"static inline __attribute__((always_inline)) int get(char *c) { return read(0, c, 1); }\n"
	"int main(void) {\n"
	"	for (char c; get(&c) > 0; write(1, &c, 1))\n"
	"		if (c == 'x') execlp(\"cat\", \"cat\", NULL);\n"
	"}\n";
enum { MAIN_LINE = 4 };

static const DebugOptions options;

static void shell(const char *command)
{
	char *arguments[] = { "/bin/sh", "-ec", (char *)command, NULL };
	int status;
	assert_true(g_spawn_sync(NULL, arguments, NULL, 0, NULL, NULL, NULL, NULL, &status, NULL));
	assert_int_equal(status, 0);
}

static int enter_directory_with_program(void **state)
{
	*state = g_dir_make_tmp("stackshot-test-XXXXXX", NULL);
	if (!*state || chdir(*state) != 0 || !g_file_set_contents("app.c", program, -1, NULL))
		return -1;
	shell("gcc -g app.c -o app");
	return 0;
}

static int remove_directory(void **state)
{
	g_autofree char *path = *state;
	shell("rm -f app*");
	return chdir("/") || rmdir(path);
}

static bool holds_file_in(const char *directory)
{
	g_autofree char *maps = NULL;
	assert_true(g_file_get_contents("/proc/self/maps", &maps, NULL, NULL));
	bool holds = strstr(maps, directory);
	g_autoptr(GDir) descriptors = g_dir_open("/proc/self/fd", 0, NULL);
	for (const char *name; (name = g_dir_read_name(descriptors));) {
		g_autofree char *link = g_build_filename("/proc/self/fd", name, NULL);
		g_autofree char *path = g_file_read_link(link, NULL);
		holds |= path && strstr(path, directory);
	}
	return holds;
}

typedef struct {
	pid_t pid;
	int input, output;
	AddressSpace *space;
	Image *image;
	Question about_main;
} Child;

static void await_echo(const Child *child)
{
	char byte;
	assert_int_equal(write(child->input, ".", 1), 1);
	assert_int_equal(read(child->output, &byte, 1), 1);
}

static uint64_t address_of_main(Image *image)
{
	return image_symbol_named(image, "main")->address;
}

static Child start_child(ImageCache *cache)
{
	Child child;
	char *arguments[] = { "./app", NULL };
	assert_true(g_spawn_async_with_pipes(NULL, arguments, NULL, G_SPAWN_DO_NOT_REAP_CHILD, NULL,
					     NULL, &child.pid, &child.input, &child.output, NULL,
					     NULL));
	await_echo(&child);
	child.space = address_space_open(child.pid, child.pid, cache);
	g_autoptr(GArray) images = address_space_images(child.space);
	child.image = g_array_index(images, LoadedImage, 0).image;
	child.about_main = (Question){ ABOUT_CODE, address_of_main(child.image) };
	kept_names_hold(child.image, child.about_main);
	return child;
}

static void end_child(Child *child)
{
	close_descriptor(&child->input);
	close_descriptor(&child->output);
	assert_int_equal(waitpid(child->pid, NULL, 0), child->pid);
}

static void check_and_forget(Child *child)
{
	const Answer *answer = kept_names_answer(child->image, child->about_main, &options);
	assert_string_equal(answer->position->frames[0].function, "main");
	assert_int_equal(answer->position->frames[0].line, MAIN_LINE);
	kept_names_release(child->image, child->about_main);
	address_space_free(child->space);
}

/* Steps as the recorder does, until the background has finished too. */
static void let_go_of(ImageCache *cache, const Child *child, const char *directory)
{
	int64_t deadline_ns = now_ns() + 60 * NS_PER_S;
	while (holds_file_in(directory) || kept_names_are_busy(child->image)) {
		assert_true(now_ns() < deadline_ns);
		let_go_of_unused_files(cache, &options);
		g_usleep(1000);
	}
	let_go_of_unused_files(cache, &options);
}

static void an_exit_needs_no_shot(void **state)
{
	ImageCache *cache = image_cache_new();
	Child child = start_child(cache);
	let_go_of_unused_files(cache, &options);
	assert_true(holds_file_in(*state));
	end_child(&child);
	let_go_of(cache, &child, *state);
	assert_int_equal(address_space_root(child.space), -1);
	shell(": >app");
	check_and_forget(&child);
	image_cache_free(cache);
}

static void an_exec_needs_no_shot(void **state)
{
	ImageCache *cache = image_cache_new();
	Child child = start_child(cache);
	assert_int_equal(write(child.input, "x", 1), 1);
	await_echo(&child);
	let_go_of(cache, &child, *state);
	check_and_forget(&child);
	end_child(&child);
	image_cache_free(cache);
}

static void set_flag(void *flag)
{
	*(bool *)flag = true;
}

static void only_the_names_of_a_deleted_program_stay_in_memory(void **state)
{
	ImageCache *cache = image_cache_new();
	Child child = start_child(cache);
	bool is_freed = false;
	image_attach(child.image, &is_freed, &is_freed, set_flag);
	shell("rm app");
	end_child(&child);
	let_go_of(cache, &child, *state);
	assert_true(is_freed);
	check_and_forget(&child);
	image_cache_free(cache);
}

/* As `top` does, which leaves the image with debug files of its own. */
static void a_program_that_was_named_while_it_ran_is_closed_and_reopened(void **state)
{
	shell("objcopy --only-keep-debug app app.debug; strip -g app");
	ImageCache *cache = image_cache_new();
	Child first = start_child(cache);
	kept_names_answer(first.image, first.about_main, &options);
	end_child(&first);
	let_go_of(cache, &first, *state);

	Child second = start_child(cache);
	assert_ptr_equal(second.image, first.image);
	Question further = { ABOUT_CODE, second.about_main.address + 1 };
	const Answer *answer = kept_names_answer(second.image, further, &options);
	assert_int_equal(answer->position->frames[0].line, MAIN_LINE);
	end_child(&second);
	let_go_of(cache, &second, *state);
	check_and_forget(&first);
	check_and_forget(&second);
	image_cache_free(cache);
}

static void truncate_amid_a_lookup(const char *directory, const char *compiler)
{
	shell(compiler);
	g_autoptr(Image) image = image_open_path("app", NULL);
	image_load_debug_info(image, NULL);
	uint64_t address = address_of_main(image);
	DwarfIndex *index = image_dwarf_index(image);
	DwarfPlace place;
	assert_true(dwarf_index_find(index, address, &place));
	shell("truncate -s 0 app $(ls | grep dwo)");

	int line;
	assert_string_equal(die_string(dwarf_index_file(index), &place.function, DW_AT_name),
			    "main");
	assert_int_equal(dwarf_lineno(dwarf_getsrc_die(&place.unit, address), &line), 0);
	assert_int_equal(line, MAIN_LINE);
	image_close(image);
	assert_false(holds_file_in(directory));
}

static void truncation_amid_a_lookup_raises_no_signal(void **state)
{
	const char *const compilers[] = {
		"gcc -g app.c -o app",
		"gcc -g -gdwarf64 app.c -o app",
		"gcc -g -gsplit-dwarf app.c -o app",
		"gcc -g -gz -gsplit-dwarf app.c -o app",
		"gcc -gdwarf-4 -gsplit-dwarf app.c -o app",
		"gcc -g -gsplit-dwarf -fno-merge-debug-strings app.c -o app",
		"clang -g -gsplit-dwarf -c app.c; clang app.o -o app",
	};
	for (size_t i = 0; i < G_N_ELEMENTS(compilers); i++)
		truncate_amid_a_lookup(*state, compilers[i]);
}

static void look_up_without_descriptors(const char *compiler)
{
	shell(compiler);
	g_autoptr(Image) image = image_open_path("app", NULL);
	struct rlimit limit;
	assert_int_equal(getrlimit(RLIMIT_NOFILE, &limit), 0);
	assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 0, limit.rlim_max }), 0);
	image_load_debug_info(image, NULL);
	image_source_at(image, address_of_main(image));
	assert_int_equal(setrlimit(RLIMIT_NOFILE, &limit), 0);

	size_t count;
	const DebugProblem *problems = image_debug_problems(image, &count);
	assert_int_equal(count, 1);
	assert_int_equal(problems[0].code, WARNING_OUT_OF_DESCRIPTORS);
}

static void a_debug_file_beyond_our_limit_is_not_called_missing(void **state)
{
	look_up_without_descriptors("objcopy --only-keep-debug app app.debug; strip -g app");
	look_up_without_descriptors("gcc -g -gsplit-dwarf app.c -o app");
	look_up_without_descriptors("gcc -g app.c -o app; cp app app2; dwz -m app.dwz app app2");
}

#define in_directory(test)                                                                         \
	cmocka_unit_test_setup_teardown(test, enter_directory_with_program, remove_directory)

int main(void)
{
	const struct CMUnitTest tests[] = {
		in_directory(an_exit_needs_no_shot),
		in_directory(an_exec_needs_no_shot),
		in_directory(only_the_names_of_a_deleted_program_stay_in_memory),
		in_directory(a_program_that_was_named_while_it_ran_is_closed_and_reopened),
		in_directory(truncation_amid_a_lookup_raises_no_signal),
		in_directory(a_debug_file_beyond_our_limit_is_not_called_missing),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
