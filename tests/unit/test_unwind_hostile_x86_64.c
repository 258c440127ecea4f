/* Damaged tables and stacks end a walk with a reason, and never crash or hang it. */
#include <dwarf.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include "cfi_programs.h"
#include "hostile_stacks.h"

#undef fail
#include <cmocka.h>

#define CODE (HOSTILE_BIAS + TINY_CODE_ADDRESS)
#define WALK(depth, ...)                                                                           \
	walk_program((uint8_t[]){ __VA_ARGS__ }, sizeof((uint8_t[]){ __VA_ARGS__ }), depth)

/* Over a stack of three return addresses and a zero, which a fourth shows not to be its bottom. */
static StackEnd walk_program(const uint8_t *program, size_t size, guint expected_depth)
{
	g_autoptr(Image) image = image_with_cfi_program(program, size);
	const uint64_t stack[] = { CODE + 2, CODE + 4, CODE + 6, 0, CODE + 8 };
	Snapshot snapshot = { .stack_address = HOSTILE_STACK_ADDRESS,
			      .stack = (const uint8_t *)stack,
			      .stack_size = sizeof(stack) };
	register_set(&snapshot.registers, REGISTER_PC, CODE);
	register_set(&snapshot.registers, REGISTER_SP, HOSTILE_STACK_ADDRESS);
	g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(NativeFrame));
	StackEnd end = unwind(&snapshot, &(CodeMap){ find_hostile_code, image }, frames);
	assert_int_equal(frames->len, expected_depth);
	return end;
}

static void a_zero_amid_a_stack_is_no_root(void **state)
{
	assert_int_equal(WALK(4, DW_CFA_nop), END_UNKNOWN_CODE);
	assert_int_equal(WALK(3, DW_CFA_advance_loc | 3, DW_CFA_undefined, REGISTER_PC), END_ROOT);
	assert_int_equal(WALK(4, DW_CFA_undefined, REGISTER_FP), END_UNKNOWN_CODE);
}

static void what_is_unknown_is_not_taken_for_zero(void **state)
{
	assert_int_equal(WALK(1, DW_CFA_def_cfa_register, REGISTER_RBX), END_UNKNOWN_REGISTER);
	assert_int_equal(WALK(1, DW_CFA_def_cfa_offset, 120), END_UNREADABLE_STACK);
}

static void a_rule_that_leads_nowhere_ends(void **state)
{
	assert_int_equal(WALK(33, DW_CFA_def_cfa_offset, 0, DW_CFA_offset | REGISTER_PC, 0),
			 END_BAD_UNWIND_INFO);
}

static void expressions_can_neither_loop_nor_overflow(void **state)
{
	assert_int_equal(WALK(1, DW_CFA_def_cfa_expression, 3, DW_OP_skip, 0xfd, 0xff),
			 END_BAD_UNWIND_INFO);
	assert_int_equal(WALK(1, DW_CFA_def_cfa_expression, 7, DW_OP_lit1, DW_OP_const1u, 63,
			      DW_OP_shl, DW_OP_const1s, 0xff, DW_OP_div),
			 END_BAD_UNWIND_INFO);
}

static void random_programs(void **state)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	guint deepest = 0;
	for (int round = 0; round < 1000; round++) {
		uint8_t program[12];
		for (size_t i = 0; i < sizeof(program); i++)
			program[i] = g_rand_int_range(random, 0, i % 3 ? 0x18 : 0x100);
		g_autoptr(Image) image = image_with_cfi_program(program, round % sizeof(program));
		guint depth = walk_hostile_stacks(image, random, 4);
		deepest = MAX(deepest, depth);
	}
	assert_true(deepest > 2);
}

static void damaged_tables_of_a_real_library(void **state)
{
	static const char *const sections[] = { ".eh_frame", ".eh_frame_hdr", ".text" };
	const char *path = "/lib64/ld-linux-x86-64.so.2";
	g_autoptr(Image) intact = image_open_path(path, NULL);
	g_autoptr(GRand) random = g_rand_new_with_seed(2);
	guint deepest = 0;
	for (int round = 0; round < 150; round++) {
		char *file;
		size_t size;
		GElf_Shdr section;
		assert_true(g_file_get_contents(path, &file, &size, NULL));
		assert_true(image_section_header(intact, sections[round % 3], &section));
		for (int i = 0; i < round; i++)
			file[section.sh_offset + g_rand_int(random) % (i ? section.sh_size : 12)] =
				(char)g_rand_int(random);
		g_autoptr(GBytes) bytes = g_bytes_new_take(file, size);
		g_autoptr(Image) image = image_from_bytes(bytes, path, NULL);
		guint depth = walk_hostile_stacks(image, random, 20);
		deepest = MAX(deepest, depth);
	}
	assert_true(deepest > 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_zero_amid_a_stack_is_no_root),
		cmocka_unit_test(what_is_unknown_is_not_taken_for_zero),
		cmocka_unit_test(a_rule_that_leads_nowhere_ends),
		cmocka_unit_test(expressions_can_neither_loop_nor_overflow),
		cmocka_unit_test(random_programs),
		cmocka_unit_test(damaged_tables_of_a_real_library),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
