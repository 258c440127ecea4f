/* Follows code forward from each instruction of real libraries, whose unwind tables give the truth.
 * With files as arguments, it only prints their scores. */
#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdw.h>

#include "image/unwind_table.h"
#include "unwind/step.h"
#include "unwind/way_out.h"

#include "unit.h"

typedef struct {
	unsigned right, wrong, unknown, incomparable;
} Score;

/* One function in so many is tried, and of a huge one only so much, lest it outweigh the rest. */
static unsigned stride = 24;
static uint64_t most_bytes = 16 << 10;

/* The formula of the CFA, if it is a register plus a constant. */
static bool true_cfa(Dwarf_Frame *frame, Formula *cfa)
{
	Dwarf_Op *operations;
	size_t count;
	if (dwarf_frame_cfa(frame, &operations, &count) || count != 1 ||
	    operations->atom != DW_OP_bregx)
		return false;
	*cfa = (Formula){ { (int32_t)operations->number2 }, operations->number };
	return true;
}

/* Where the rule has a register saved in the frame, that may also be where it is, or was. */
static bool has_saved_register_right(Dwarf_Frame *frame, Formula cfa, Register number, Formula ours)
{
	Dwarf_Op room[3], *operations;
	size_t count;
	if (!formula_is_known(ours) || ours.base != cfa.base || ours.loads != 1 ||
	    dwarf_frame_register(frame, number, room, &operations, &count) || count != 2 ||
	    operations[1].atom != DW_OP_plus_uconst)
		return true;
	return ours.offsets[0] == cfa.offsets[0] + (int64_t)operations[1].number &&
	       !ours.offsets[1];
}

static void judge(Image *image, Dwarf_CFI *tables, uint64_t address, bool in_call, Score *score)
{
	g_autofree Dwarf_Frame *frame = NULL;
	Formula cfa;
	if (dwarf_cfi_addrframe(tables, address - in_call, &frame) || !true_cfa(frame, &cfa))
		return;
	uint64_t work = 0;
	const WayOut *way = image_way_out(image, address, in_call, &work);
	Formula sp = way->registers[REGISTER_SP];
	bool is_right = formulas_are_equal(sp, cfa);
	for (Register number = 0; number < REGISTER_COUNT; number++)
		is_right &= has_saved_register_right(frame, cfa, number, way->registers[number]);
	if (way->kind != WAY_FOUND) {
		score->unknown++;
	} else if (sp.base != cfa.base || sp.loads) {
		score->incomparable++;
	} else if (is_right) {
		score->right++;
	} else {
		score->wrong++;
		print_message("%s+%#lx%s: %+d for %+d\n", image_name(image), address,
			      in_call ? " in a call" : "", sp.offsets[0], cfa.offsets[0]);
	}
}

static Score score_of(const char *path)
{
	g_autoptr(Image) image = image_open_path(path, NULL);
	assert_non_null(image);
	elf_version(EV_CURRENT);
	Elf *elf = elf_begin(image_descriptor(image), ELF_C_READ_MMAP, NULL);
	Dwarf_CFI *tables = dwarf_getcfi_elf(elf);
	g_autoptr(GArray) entries = image_unwind_entries(image);
	Score score = { 0 };
	for (guint i = 0; i < entries->len; i += stride) {
		Range code = g_array_index(entries, UnwindEntry, i).code;
		code.size = MIN(code.size, most_bytes);
		Range stubs;
		/* These are known code. */
		if (image_section(image, ".plt", &stubs) && range_contains(stubs, code.address))
			continue;
		Instruction next;
		for (uint64_t at = code.address;
		     range_contains(code, at) && decode_in_image(image, at, &next);
		     at += next.size) {
			/* Padding has the rule of what precedes it, but never runs. */
			if (strcmp(next.mnemonic, "nop") != 0)
				judge(image, tables, at, false, &score);
			if (next.flow == FLOW_CALL)
				judge(image, tables, at + next.size, true, &score);
		}
	}
	dwarf_cfi_end(tables);
	elf_end(elf);
	print_message("%s: %u right, %u wrong, %u unknown, %u from another register\n",
		      image_name(image), score.right, score.wrong, score.unknown,
		      score.incomparable);
	return score;
}

static void assert_never_wrong_and_mostly_right(const char *path)
{
	Score score = score_of(path);
	assert_int_equal(score.wrong, 0);
	assert_true(score.right > 1000 && score.right > 4 * score.unknown);
}

static void follows_libraries(void **state)
{
	const void *functions[] = { g_strdup_printf, dwarf_begin };
	for (size_t i = 0; i < G_N_ELEMENTS(functions); i++) {
		Dl_info library;
		assert_true(dladdr(functions[i], &library));
		assert_never_wrong_and_mostly_right(library.dli_fname);
	}
}

/* Many of Perl's own functions never return, and gdb has exceptions. */
static void follows_programs(void **state)
{
	assert_never_wrong_and_mostly_right("/usr/bin/perl");
	stride *= 4;
	assert_never_wrong_and_mostly_right("/usr/bin/gdb");
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(follows_libraries),
		cmocka_unit_test(follows_programs),
	};
	if (argc == 1)
		return cmocka_run_group_tests(tests, NULL, NULL);
	stride = 1;
	most_bytes = UINT64_MAX;
	for (int i = 1; i < argc; i++)
		score_of(argv[i]);
	return 0;
}
