/* What is remembered between samples, with a language of one frame that the test controls. */
#include "runtime/frame_pool.h"
#include "runtime/script_reader.h"

#include "unit.h"

static struct {
	uint64_t address;
	const char *name; /* NULL once it is freed */
	bool is_transient, alternates;
	int namings;
} code;

static OpenResult open_toy(void *state, const Host *host, GString *version)
{
	return OPEN_DONE;
}

static WalkResult walk_toy(void *state, const ThreadIdentity *thread, WalkedStack *stack)
{
	add_walked_frame(stack, (WalkedFrame){ { code.address } });
	return WALK_DONE;
}

static bool name_toy(void *state, const FrameKey *key, FrameText *text)
{
	code.namings++;
	g_string_append(text->function, code.alternates && code.namings % 5 == 0 ? "other"
										 : code.name ?: "");
	text->is_transient = code.is_transient;
	return code.name;
}

static const Reader toy = { .open = open_toy, .walk = walk_toy, .name = name_toy };
static Host host;

static int set_up(void **state)
{
	code = (typeof(code)){ .address = 8, .name = "first" };
	host.memory = memory_new(USUAL_LOOK_BUDGET, USUAL_LOOK_PAGES);
	*state = script_reader_new(&toy, &host, NULL, NULL);
	g_autoptr(GString) version = g_string_new(NULL);
	return script_reader_open(*state, version) != OPEN_DONE;
}

static int tear_down(void **state)
{
	script_reader_free(*state);
	memory_free(host.memory);
	return 0;
}

/* Returns how many names the last of some pauses had to read. */
static int warm_up(ScriptReader *reader)
{
	for (int i = 0; i < 5; i++) {
		code.namings = 0;
		script_frames_free(script_read(reader, NULL));
	}
	return code.namings;
}

static void a_stable_name_is_checked_after_the_pause(void **state)
{
	assert_int_equal(warm_up(*state), 0);
	g_autoptr(ScriptFrames) script = script_read(*state, NULL);
	assert_true(script_confirm(*state, script));
	assert_int_equal(code.namings, 1);
	assert_string_equal(script->frames[0].known->function, "first");
}

static void evals_are_always_named_in_the_pause(void **state)
{
	code.is_transient = true;
	assert_int_equal(warm_up(*state), 1);
}

static void a_reused_address_never_gives_the_old_name(void **state)
{
	warm_up(*state);
	code.name = "second";
	g_autoptr(ScriptFrames) stale = script_read(*state, NULL);
	assert_false(script_confirm(*state, stale));

	assert_int_equal(warm_up(*state), 1);
	g_autoptr(ScriptFrames) fresh = script_read(*state, NULL);
	assert_string_equal(fresh->frames[0].known->function, "second");
}

static void a_name_outlives_its_process(void **state)
{
	warm_up(*state);
	g_autoptr(ScriptFrames) script = script_read(*state, NULL);
	code.name = NULL;
	assert_true(script_confirm(*state, script));
}

static void a_moving_stack_must_hold_still_for_a_while(void **state)
{
	code.is_transient = true;
	g_autoptr(ScriptFrames) steady = script_read_moving(*state, NULL);
	assert_int_equal(steady->result, WALK_DONE);
	code.alternates = true;
	g_autoptr(ScriptFrames) changing = script_read_moving(*state, NULL);
	assert_int_equal(changing->result, WALK_FAILED);
}

static void old_addresses_are_forgotten(void **state)
{
	warm_up(*state);
	for (code.address = 16; code.address < 100000; code.address++)
		script_frames_free(script_read(*state, NULL));
	code.address = 8;
	g_autoptr(ScriptFrames) script = script_read(*state, NULL);
	assert_false(script->frames[0].is_on_trust);
}

static const Frame *pooled(FramePool *pool, Language language, const char *function,
			   const char *file, uint32_t line)
{
	return frame_pool_add_script(
		pool,
		&(Frame){ .function = function, .file = file, .line = line, .language = language });
}

static void the_pool_stops_growing(void **state)
{
	g_autoptr(FramePool) pool = frame_pool_new();
	g_autoptr(Warnings) warnings = warnings_new();
	for (int i = 0; i < 1000; i++) {
		g_autofree char *file = g_strdup_printf("(eval %d)", i);
		assert_string_equal(pooled(pool, LANGUAGE_PERL, "f", file, 1)->file,
				    i < 100 ? file : "(eval)");
	}
	frame_pool_warn(pool, warnings);
	assert_int_equal(warnings->all->len, 0);

	const Frame *last = NULL;
	for (uint32_t line = 1; line < 120000; line++)
		last = pooled(pool, LANGUAGE_RUBY, "f\xff", "a.rb", line);
	assert_string_equal(last->function, "[other script code]");
	assert_ptr_equal(pooled(pool, LANGUAGE_RUBY, "g", "b.rb", 1), last);
	assert_int_equal(pooled(pool, LANGUAGE_RUBY, "f\xff", "a.rb", 7)->line, 7);
	frame_pool_warn(pool, warnings);
	assert_int_equal(warnings->all->len, 1);
	assert_non_null(strstr(warnings_at(warnings, 0)->message, "(100000)"));
}

#define with_reader(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		with_reader(a_stable_name_is_checked_after_the_pause),
		with_reader(evals_are_always_named_in_the_pause),
		with_reader(a_reused_address_never_gives_the_old_name),
		with_reader(a_name_outlives_its_process),
		with_reader(a_moving_stack_must_hold_still_for_a_while),
		with_reader(old_addresses_are_forgotten),
		cmocka_unit_test(the_pool_stops_growing),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
