/* Properties of the reader and of merging, on seeded random runs. */
#include <jansson.h>
#include <string.h>

#include "analysis/merge.h"
#include "format/format.h"
#include "saved/read.h"
#include "saved/write.h"
#include "stacks.h"
#include "unit.h"

static guint below(GRand *chance, guint limit)
{
	return g_rand_int_range(chance, 0, (gint32)limit);
}

static const char *const awkward[] = { NULL,	"",	      "a \"b\" \\",	  "\033[2J\n",
				       "],}{[", "naïve 日本", "\xf0\x9f\x94\xa5", "\xff" };

static char *random_stack(GRand *chance)
{
	static const char *const frames[] = {
		"main:3", "walk:7", "walk:9=/src/b.c", "memcpy+1a@libc.so.6",
		"π:1",	  "bare+4", "run:2=a.py",      "eval@libpython3.so",
	};
	GString *text = g_string_new(PICK(chance, frames));
	for (guint depth = below(chance, 6); depth > 0; depth--)
		g_string_append_printf(text, ";%s", PICK(chance, frames));
	return g_string_free(text, FALSE);
}

static const Resource *random_resource(Profile *profile, GRand *chance)
{
	Resource resource = {
		.kind = below(chance, RESOURCE_COUNT),
		.label = PICK(chance, awkward),
		.process = below(chance, 2) ? profile_add_process(profile, 0, 100, 0) : NULL,
		.address = below(chance, 2),
		.inode = below(chance, 2) ? UINT64_MAX - 1 : 0,
		.is_for_writing = below(chance, 2),
		.counts = { below(chance, 2), below(chance, 2), 3, below(chance, 3),
			    below(chance, 2) },
	};
	return resource.label && below(chance, 3) ? profile_add_resource(profile, &resource) : NULL;
}

static const Party *random_party(Profile *profile, GRand *chance)
{
	if (below(chance, 2))
		return NULL;
	Party party = { .role = below(chance, PARTY_ROLE_COUNT),
			.pid = 100 + (int)below(chance, 2),
			.tid = below(chance, 3) ? 100 + (int)below(chance, 6) : 0,
			.is_decisive = below(chance, 2) };
	if (below(chance, 2)) {
		party.name = PICK(chance, awkward);
		party.is_descendant = below(chance, 2);
		party.has_state = true;
		party.state = below(chance, STATE_COUNT);
		party.wait = below(chance, WAIT_COUNT);
		party.syscall = PICK(chance, awkward);
		party.resource = random_resource(profile, chance);
		party.awaited = random_party(profile, chance);
	}
	return profile_add_party(profile, &party);
}

static void add_random_row(Profile *profile, GRand *chance, int tid, uint32_t shot)
{
	g_autofree char *stack = random_stack(chance);
	Sample sample = {
		.shot = shot,
		.count = 1 + below(chance, 3),
		.wait = below(chance, WAIT_COUNT),
		.syscall = PICK(chance, awkward),
		.wchan = PICK(chance, awkward),
		.resource = random_resource(profile, chance),
		.awaited = random_party(profile, chance),
		.title =
			profile_add_title(profile, below(chance, 2) ? PICK(chance, awkward) : NULL),
		.idle = below(chance, 4) == 0,
	};
	add_row(profile, 100 + tid / 103, tid, stack, sample);
	Sample *added = profile_sample(profile, profile->samples->len - 1);
	added->stack = profile_add_stack(profile, added->stack->frames, added->stack->depth,
					 below(chance, 5) ? END_ROOT : below(chance, END_COUNT));
	if (profile->windows->len && below(chance, 2))
		added->window = (int)below(chance, profile->windows->len);
}

static Profile *random_run(GRand *chance, guint rounds)
{
	Profile *profile = profile_new();
	for (guint i = below(chance, 3); i > 0; i--) {
		Window window = { 100, i / 8.0, 0.25, below(chance, WINDOW_OUTCOME_COUNT) };
		g_array_append_val(profile->windows, window);
		profile->window_summary.description = profile_intern(profile, "during walk");
		profile->window_summary.counts[window.outcome]++;
	}
	for (guint round = 0; round < rounds; round++)
		for (int tid = 100 + (int)below(chance, 2); tid < 105; tid++)
			add_random_row(profile, chance, tid, 3 * round);
	for_each (ProfileThread, thread, profile->threads) {
		thread->name = profile_intern(profile, PICK(chance, awkward));
		thread->cpu_seconds = (double)below(chance, 9) - 1;
	}
	Summary *summary = &profile->summary;
	profile_set_command(&summary->command,
			    (char *[]){ "app", (char *)PICK(chance, awkward), NULL });
	summary->host = profile_intern(profile, PICK(chance, awkward));
	summary->launched = below(chance, 2);
	summary->exit_code = (int)below(chance, 3) - 1;
	summary->seed = (INT64_C(1) << 53) - 1 - below(chance, 9);
	summary->pauses = below(chance, 100);
	warnings_add(profile->warnings, WARNING_NO_SYMBOLS, "100%% %u", below(chance, 3));
	return profile;
}

static char *saved(const Profile *profile)
{
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	assert_true(write_json(&(Report){ profile, &(View){ 0 } }, out, NULL));
	fclose(out);
	return text;
}

static Profile *read_text(const char *text, size_t size, GError **error)
{
	FILE *in = fmemopen((char *)text, size, "r");
	Profile *profile = read_saved_stream(in, error);
	fclose(in);
	return profile;
}

static char *read_and_saved(const char *text)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(Profile) profile = read_text(text, strlen(text), &error);
	assert_string_equal(error ? error->message : "", "");
	return saved(profile);
}

static void assert_reads_as(const char *text, const char *expected)
{
	g_autofree char *again = read_and_saved(text);
	assert_string_equal(again, expected);
}

static void a_run_is_saved_again_byte_for_byte(void **state)
{
	g_autoptr(GRand) chance = g_rand_new_with_seed(1);
	for (int i = 0; i < 100; i++) {
		g_autoptr(Profile) profile = random_run(chance, below(chance, 12));
		g_autofree char *text = saved(profile);
		assert_reads_as(text, text);
	}
}

static void order_layout_and_the_spelling_of_numbers_do_not_matter(void **state)
{
	g_autoptr(GRand) chance = g_rand_new_with_seed(2);
	for (int i = 0; i < 30; i++) {
		g_autoptr(Profile) profile = random_run(chance, 5);
		g_autofree char *text = saved(profile);
		json_auto_t *tree = json_loads(text, JSON_DECODE_INT_AS_REAL, NULL);
		json_object_set_new(tree, "later", json_pack("[{s[ii]}n]", "frames", 1, 2));
		g_autofree char *other =
			json_dumps(tree, JSON_SORT_KEYS | JSON_ENSURE_ASCII | JSON_INDENT(i % 4));
		assert_reads_as(other, text);
	}
}

/* The reader takes 64 KiB at a time. */
static void any_byte_may_be_the_last_of_a_chunk(void **state)
{
	g_autoptr(GRand) chance = g_rand_new_with_seed(3);
	g_autoptr(Profile) profile = random_run(chance, 1);
	g_autofree char *text = saved(profile);
	const char *start = "{\"a\": 12345.5e1, \"b\": [true, \"\xf0\x9f\x94\xa5\\u00e9\", -17],";
	for (int before_end = 0; before_end < 500; before_end++) {
		g_autofree char *spaces = g_strnfill((1 << 16) - before_end, ' ');
		g_autofree char *padded = g_strconcat(spaces, start, text + 1, NULL);
		assert_reads_as(padded, text);
	}
}

static void every_beginning_of_a_file_is_called_truncated(void **state)
{
	g_autoptr(GRand) chance = g_rand_new_with_seed(4);
	g_autoptr(Profile) profile = random_run(chance, 1);
	g_autofree char *text = g_strchomp(saved(profile));
	for (size_t size = 1; size < strlen(text); size += size < 700 ? 1 : 7) {
		g_autoptr(GError) error = NULL;
		assert_null(read_text(text, size, &error));
		assert_true(g_str_has_prefix(error->message, "truncated"));
	}
}

static void a_damaged_file_is_refused_or_makes_a_sound_run(void **state)
{
	g_autoptr(GRand) chance = g_rand_new_with_seed(5);
	int accepted = 0, refused = 0;
	for (int i = 0; i < 600; i++) {
		g_autoptr(Profile) profile = random_run(chance, 2);
		g_autofree char *text = saved(profile);
		for (size_t at = 0; text[at]; at++)
			if (g_ascii_isdigit(text[at]) && below(chance, 600) == 0)
				text[at] = PICK(chance, "0123456789-e.\"");
		g_autoptr(GError) error = NULL;
		g_autoptr(Profile) damaged = read_text(text, strlen(text), &error);
		assert_true(!damaged != !error);
		refused += !damaged;
		if (!damaged)
			continue;
		accepted++;
		g_autofree char *once = saved(damaged);
		g_free(read_and_saved(once));
	}
	assert_true(accepted > 50 && refused > 50);
}

static Profile *merged(Profile *first, Profile *second)
{
	g_autoptr(Merger) merger = merger_new();
	assert_true(merger_add(merger, first, NULL) && merger_add(merger, second, NULL));
	return merger_finish(merger);
}

static Profile *seeded_run(guint32 seed)
{
	g_autoptr(GRand) chance = g_rand_new_with_seed(seed);
	return random_run(chance, 1 + below(chance, 8));
}

static void assert_continues_with(const Profile *total, const Profile *first, const Profile *second)
{
	assert_int_equal(total->samples->len, first->samples->len + second->samples->len);
	assert_int_equal(total->threads->len, first->threads->len + second->threads->len);
	for (guint i = 0; i < second->samples->len; i++) {
		const Sample *old = profile_sample(second, i);
		const Sample *new = profile_sample(total, first->samples->len + i);
		assert_int_equal(new->shot, first->summary.shots + old->shot);
		assert_int_equal(new->thread->process->run, 1);
		assert_int_equal(g_strcmp0(new->thread->process->host, second->summary.host), 0);
		assert_string_equal(new->stack->frames[0]->function,
				    old->stack->frames[0]->function);
		assert_int_equal(new->window, old->window == NO_WINDOW
						      ? NO_WINDOW
						      : old->window + (int)first->windows->len);
	}
}

static void a_merge_keeps_every_sample_and_can_be_saved(void **state)
{
	for (guint32 seed = 0; seed < 60; seed += 2) {
		g_autoptr(Profile) first = seeded_run(seed), second = seeded_run(seed + 1);
		g_autoptr(Profile) total = merged(seeded_run(seed), seeded_run(seed + 1));
		assert_continues_with(total, first, second);
		g_autofree char *text = saved(total);
		assert_reads_as(text, text);
	}
}

static void merging_is_associative(void **state)
{
	for (guint32 seed = 0; seed < 60; seed += 3) {
		g_autoptr(Profile) left = merged(merged(seeded_run(seed), seeded_run(seed + 1)),
						 seeded_run(seed + 2));
		g_autoptr(Profile) right = merged(
			seeded_run(seed), merged(seeded_run(seed + 1), seeded_run(seed + 2)));
		/* A merge's own warnings come after those that it has seen so far. */
		assert_int_equal(left->warnings->all->len, right->warnings->all->len);
		g_ptr_array_set_size(left->warnings->all, 0);
		g_ptr_array_set_size(right->warnings->all, 0);
		g_autofree char *left_text = saved(left), *right_text = saved(right);
		assert_string_equal(left_text, right_text);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_run_is_saved_again_byte_for_byte),
		cmocka_unit_test(order_layout_and_the_spelling_of_numbers_do_not_matter),
		cmocka_unit_test(any_byte_may_be_the_last_of_a_chunk),
		cmocka_unit_test(every_beginning_of_a_file_is_called_truncated),
		cmocka_unit_test(a_damaged_file_is_refused_or_makes_a_sound_run),
		cmocka_unit_test(a_merge_keeps_every_sample_and_can_be_saved),
		cmocka_unit_test(merging_is_associative),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
