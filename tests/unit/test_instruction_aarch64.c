#include "arch/instruction.h"
#include "unit.h"

enum { ADDRESS = 0x11000 };

#define DECODE(...) decode((uint32_t[MAX_INSTRUCTION_BYTES / sizeof(uint32_t)]){ __VA_ARGS__ })

static Instruction decode(const uint32_t *words)
{
	Instruction instruction;
	assert_true(instruction_decode((const uint8_t *)words, MAX_INSTRUCTION_BYTES, ADDRESS,
				       &instruction));
	return instruction;
}

static void branches_are_known_signed_or_not(void **state)
{
	static const struct {
		uint32_t word;
		Flow flow;
		uint64_t target;
	} cases[] = {
		{ 0x94000002, FLOW_CALL, ADDRESS + 8 }, /* bl */
		{ 0x17ffffff, FLOW_JUMP, ADDRESS - 4 }, /* b */
		{ 0x54000040, FLOW_BRANCH, ADDRESS + 8 }, /* b.eq */
		{ 0xb5ffffe0, FLOW_BRANCH, ADDRESS - 4 }, /* cbnz */
		{ 0x36000040, FLOW_BRANCH, ADDRESS + 8 }, /* tbz */
		{ 0xd63f0020, FLOW_CALL }, /* blr x1 */
		{ 0xd73f0822, FLOW_CALL }, /* blraa x1, x2 */
		{ 0xd61f0200, FLOW_JUMP }, /* br x16 */
		{ 0xd65f03c0, FLOW_RETURN }, /* ret */
		{ 0xd65f0bff, FLOW_RETURN }, /* retaa */
		{ 0xd65f01e0, FLOW_JUMP }, /* ret x15 */
		{ 0xd4000001, FLOW_SYSCALL }, /* svc #0 */
		{ 0xd4207d00, FLOW_TRAP }, /* brk #1000 */
		{ 0xd503233f, FLOW_NEXT }, /* paciasp */
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		Instruction found = DECODE(cases[i].word);
		if (found.flow != cases[i].flow || found.target != cases[i].target)
			fail_msg("%#x has flow %d to %#lx", cases[i].word, found.flow,
				 found.target);
	}
}

static void the_stack_pointer_is_followed(void **state)
{
	static const struct {
		uint32_t word;
		StackEffect effect;
		int64_t delta;
	} cases[] = {
		{ 0xa9be7bfd, STACK_MOVED, -32 }, /* stp x29, x30, [sp, #-32]! */
		{ 0xa8c27bfd, STACK_MOVED, 32 }, /* ldp x29, x30, [sp], #32 */
		{ 0xf81f0ffe, STACK_MOVED, -16 }, /* str x30, [sp, #-16]! */
		{ 0x6dbf27e8, STACK_MOVED, -16 }, /* stp d8, d9, [sp, #-16]! */
		{ 0xd14007ff, STACK_MOVED, -4096 }, /* sub sp, sp, #1, lsl #12 */
		{ 0x910043fd, STACK_SETS_FRAME_POINTER, 16 }, /* add x29, sp, #16 */
		{ 0x910003bf, STACK_FROM_FRAME_POINTER, 0 }, /* mov sp, x29 */
		{ 0xcb2063ff, STACK_UNKNOWN, 0 }, /* sub sp, sp, x0 */
		{ 0x927ae41f, STACK_UNKNOWN, 0 }, /* and sp, x0, #-64 */
		{ 0xf100001f, STACK_UNCHANGED, 0 }, /* cmp x0, #0 */
		{ 0xa90153f3, STACK_UNCHANGED, 0 }, /* stp x19, x20, [sp, #16] */
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		Instruction found = DECODE(cases[i].word);
		if (found.stack_effect != cases[i].effect || found.stack_delta != cases[i].delta)
			fail_msg("%#x has effect %d by %ld", cases[i].word, found.stack_effect,
				 found.stack_delta);
	}
}

static void only_general_registers_are_spoilt(void **state)
{
	assert_int_equal(DECODE(0x1e61281e).effect.spoilt, 0); /* fadd d30, d0, d1 */
	assert_int_equal(DECODE(0x9e66001e).effect.spoilt, 1u << 30); /* fmov x30, d0 */
	assert_int_equal(DECODE(0xf8e00033).effect.spoilt, 1u << 19); /* ldaddal x0, x19, [x1] */
}

static void a_page_is_completed_by_what_follows(void **state)
{
	/* adrp x0, the next page; nop; add x0, x0, #0x18 */
	assert_int_equal(DECODE(0xb0000000, 0xd503201f, 0x91006000).memory_operand, 0x12018);
	Instruction stub = DECODE(0xb0000010, 0xf9400611, 0x91002210, 0xd61f0220);
	assert_true(stub.flow == FLOW_JUMP && stub.memory_operand == 0x12008);
}

static void any_word_stays_within_the_registers(void **state)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	for (int i = 0; i < 20000; i++) {
		Effect effect = DECODE(g_rand_int(random), g_rand_int(random)).effect;
		assert_in_range(effect.count, 0, G_N_ELEMENTS(effect.assignments));
		for (int j = 0; j < effect.count; j++)
			assert_true(effect.assignments[j].to.base < REGISTER_PC &&
				    effect.assignments[j].from.base != REGISTER_PC);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(branches_are_known_signed_or_not),
		cmocka_unit_test(the_stack_pointer_is_followed),
		cmocka_unit_test(only_general_registers_are_spoilt),
		cmocka_unit_test(a_page_is_completed_by_what_follows),
		cmocka_unit_test(any_word_stays_within_the_registers),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
