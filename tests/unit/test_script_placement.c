#include "runtime/placement.h"

#include "unit.h"

/* Stacks are spelt from the root down, a character to a frame. In a native one, L is the loop and
 * a digit is a function. In a script, a capital starts a loop and a digit is a method in C. */
static char *interleaved(const char *native_text, const char *script_text, bool is_complete,
			 const char *stack_places)
{
	size_t natives = strlen(native_text), count = strlen(script_text);
	g_autofree OutlineFrame *outline_frames = g_new(OutlineFrame, natives);
	for (size_t i = 0; i < natives; i++) {
		char frame = native_text[natives - 1 - i];
		outline_frames[i] = (OutlineFrame){ frame == 'L', 0x1000 * (i + 1), frame };
	}
	g_autofree KnownFrame *known = g_new0(KnownFrame, count);
	g_autofree ScriptFrames *script = g_malloc0(sizeof *script + count * sizeof(ScriptFrame));
	script->count = count;
	for (size_t i = 0; i < count; i++) {
		char frame = script_text[count - 1 - i];
		known[i].native_function = g_ascii_isdigit(frame) ? frame : 0;
		script->frames[i] =
			(ScriptFrame){ &known[i], .starts_loop = g_ascii_isupper(frame) };
		if (stack_places && stack_places[count - 1 - i] != ' ')
			script->frames[i].loop_stack_address =
				0x1000 * (stack_places[count - 1 - i] - '0' + 1) + 8;
	}

	g_autofree size_t *places = place_script_frames(
		script, &(NativeOutline){ outline_frames, natives, is_complete });
	GString *text = g_string_new(NULL);
	for (size_t place = 0, i = 0; place <= natives; place++) {
		for (; i < count && places[i] == place; i++)
			g_string_prepend_c(
				text, known[i].native_function ? '*' : script_text[count - 1 - i]);
		if (place < natives)
			g_string_prepend_c(text, native_text[natives - 1 - place]);
	}
	return g_string_free(text, FALSE);
}

static void frames_go_inside_their_loops(void **state)
{
	static const struct {
		const char *native, *script, *expected;
		bool is_cut_short;
		const char *stack_places;
	} cases[] = {
		{ "..L..L.", "AbCd", "..LAb..LCd." },
		/* A loop that is being entered, or left. */
		{ ".L..L", "Ab", ".LAb..L" },
		{ ".L..", "AbC", ".LAbC.." },
		/* The native root is missing; the script's is, as in a greenlet. */
		{ "..L.", "AbCdEf", "AbCd..LEf.", true },
		{ ".L.L.L.", "Ab", ".L.L.LAb." },
		{ "...", "Ab", "Ab...", true },
		/* Methods in C: with a frame, twice the same, and after a tail call. */
		{ ".L.1.L.2.", "A1B2", ".LA.*1.LB.*2." },
		{ "L.1.1.L", "A11B", "LA.*1.*1.LB" },
		{ "L.3.L.1", "A1B1", "LA*.3.LB.*1" },
		{ ".1.L", "A1B1C", "A*B.*1.LC", true },
		/* An address on the stack outranks counting. */
		{ ".L.L..", "AbC", ".LAb.L.C.", false, "4 1" },
		{ "..L.", "AbC", "Ab..LC.", true, "9 1" },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *found = interleaved(cases[i].native, cases[i].script,
						     !cases[i].is_cut_short, cases[i].stack_places);
		assert_string_equal(found, cases[i].expected);
	}
}

static char *random_text(GRand *random, const char *alphabet, int length)
{
	char *text = g_malloc0(length + 1);
	for (int i = 0; i < length; i++)
		text[i] = alphabet[g_rand_int(random) % strlen(alphabet)];
	return text;
}

/* Places out of order or out of range would leave frames out of the text. */
static void no_frame_is_ever_lost(void **state)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(3);
	for (int round = 0; round < 20000; round++) {
		int natives = g_rand_int_range(random, 1, 10),
		    count = g_rand_int_range(random, 0, 10);
		g_autofree char *native = random_text(random, "..L12", natives);
		g_autofree char *script = random_text(random, "Aa12", count);
		g_autofree char *stack_places = random_text(random, "      0123456789", count);
		g_autofree char *found = interleaved(native, script, g_rand_boolean(random),
						     round % 2 ? stack_places : NULL);
		assert_int_equal(strlen(found), natives + count);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(frames_go_inside_their_loops),
		cmocka_unit_test(no_frame_is_ever_lost),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
