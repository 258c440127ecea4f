/* The script readers over memory that is made up, or real but damaged. */
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "made_up_interpreter.h"
#include "runtime/loaded_interpreter.h"
#include "runtime/thread_pointers.h"

#include "unit.h"

enum { DEPTH = 10, DAMAGED_LOOKS = 1500 };

static void any_bytes_are_survived(void **state)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(4);
	for (int round = 0; round < 600; round++) {
		struct __attribute__((packed)) {
			uint8_t variant;
			uint64_t words[64];
		} memory = { (uint8_t)round };
		for (size_t i = 0; i < G_N_ELEMENTS(memory.words); i++) {
			uint64_t number = g_rand_int(random);
			const uint64_t kinds[] = { 0, number % 16, 0x1000 + number % 64 * 8,
						   number << number % 40 };
			memory.words[i] = kinds[g_rand_int_range(random, 0, 4)];
		}
		explore_made_up_process((const uint8_t *)&memory, sizeof memory);
	}
}

typedef struct {
	AddressSpace *space;
	GRand *random;
	int damaged_words; /* in each page */
} Damage;

/* A word becomes one of its neighbours, which makes cycles and mistaken types, or loses a bit. */
static size_t read_damaged(void *source, uint64_t address, void *buffer, size_t size)
{
	Damage *damage = source;
	size_t words = address_space_read(damage->space, address, buffer, size) / 8;
	for (int i = 0; words && i < damage->damaged_words; i++) {
		uint8_t *word = (uint8_t *)buffer + 8 * (g_rand_int(damage->random) % words);
		if (g_rand_boolean(damage->random))
			memmove(word, (uint8_t *)buffer + 8 * (g_rand_int(damage->random) % words),
				8);
		else
			word[g_rand_int(damage->random) % 8] ^= 1 << g_rand_int(damage->random) % 8;
	}
	return 8 * words;
}

static uint64_t find_in_any_image(void *context, const char *name)
{
	const GArray *images = context;
	uint64_t address = 0;
	for (guint i = 0; i < images->len && !address; i++)
		address = loaded_symbol(g_array_index(images, LoadedImage, i), name);
	return address;
}

static int count_frames_named(const ScriptFrames *script, const char *function)
{
	int count = 0;
	for (size_t i = 0; script->result == WALK_DONE && i < script->count; i++)
		count += script->frames[i].known &&
			 g_str_equal(script->frames[i].known->function, function);
	return count;
}

static void read_with_damage(const LoadedInterpreter *interpreter, const ThreadIdentity *thread,
			     const char *function)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(5);
	Damage damage = { interpreter->loaded.space, random };
	g_autoptr(ScriptReader) reader = script_reader_new(
		interpreter->language, &interpreter->loaded.host, read_damaged, &damage);
	g_autoptr(GString) version = g_string_new(NULL);
	assert_int_equal(script_reader_open(reader, version), OPEN_DONE);
	int failures = 0;
	for (int look = 0; look < DAMAGED_LOOKS; look++) {
		damage.damaged_words = look % 50;
		g_autoptr(ScriptFrames) script = script_read(reader, thread);
		failures += script->result == WALK_FAILED || !script_confirm(reader, script);
		if (look == 0)
			assert_int_equal(count_frames_named(script, function), DEPTH + 1);
	}
	assert_in_range(failures, 1, DAMAGED_LOOKS - 1);
}

static void die_with_parent(void *unused)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
}

static void check_damaged(const Reader *language, char **command, const char *function)
{
	GPid pid;
	assert_true(g_spawn_async(NULL, command, NULL, G_SPAWN_DO_NOT_REAP_CHILD, die_with_parent,
				  NULL, &pid, NULL));
	/* It stops itself once it is deep enough. */
	assert_int_equal(waitpid(pid, NULL, WUNTRACED), pid);
	ImageCache *cache = image_cache_new();
	AddressSpace *space = address_space_open(pid, pid, cache);
	GArray *images = address_space_images(space);
	g_autoptr(Memory) memory = memory_new(USUAL_LOOK_BUDGET / 20, USUAL_LOOK_PAGES);
	g_autoptr(GPtrArray) all_stats = g_ptr_array_new_with_free_func(interpreter_stats_free);
	LoadedInterpreter *interpreter = loaded_interpreter_new(
		language, space, *find_image_with(language->signature, images),
		g_array_index(images, LoadedImage, 0), memory, all_stats);
	ThreadPointers *pointers = thread_pointers_new();
	memory_begin_look(memory, address_space_read, space);
	thread_pointers_find_lists(pointers, &(Host){ memory, find_in_any_image, images });
	ThreadIdentity thread = identify_thread(pointers, pid, 0);

	read_with_damage(interpreter, &thread, function);

	thread_pointers_free(pointers);
	loaded_interpreter_free(interpreter);
	g_array_unref(images);
	address_space_free(space);
	image_cache_free(cache);
	kill(pid, SIGKILL);
	waitpid(pid, NULL, 0);
}

static void damaged_perl_is_survived(void **state)
{
	char script[] =
		"sub f { if ($_[0]) { f($_[0] - 1) } else { kill STOP => $$ } } eval 'f(10)'";
	check_damaged(&perl_reader, (char *[]){ "/usr/bin/perl", "-e", script, NULL }, "main::f");
}

static void damaged_ruby_is_survived(void **state)
{
	char script[] = "def f(n) = n > 0 ? [1].each { f(n - 1) } : Process.kill(:STOP, $$); f(10)";
	check_damaged(&ruby_reader,
		      (char *[]){ "/usr/bin/ruby", "--disable-gems", "-e", script, NULL },
		      "Object#f");
}

static void damaged_python_is_survived(void **state)
{
	char script[] = "import os\ndef f(n): f(n - 1) if n else os.kill(os.getpid(), 19)\nf(10)";
	check_damaged(&python_reader, (char *[]){ "/usr/bin/python3", "-c", script, NULL }, "f");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_bytes_are_survived),
		cmocka_unit_test(damaged_perl_is_survived),
		cmocka_unit_test(damaged_ruby_is_survived),
		cmocka_unit_test(damaged_python_is_survived),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
