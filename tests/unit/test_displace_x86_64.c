#include "arch/instruction_displace_x86_64.h"
#include "image/landing_pads.h"
#include "unit.h"

#include <sys/mman.h>

enum { PC = 0x1000, WORD_MARK = 0x7000000, CODE_BYTES = 4096 };

/* Every word holds its own address plus a mark, so a target shows where it was read from. */
static bool read_word(void *context, uint64_t address, uint64_t *word)
{
	*word = address + WORD_MARK;
	return address != 0;
}

static bool write_word(void *context, uint64_t address, uint64_t word)
{
	*(uint64_t *)context = word;
	return true;
}

static bool emulate(const void *bytes, PtraceRegisters *registers, uint64_t *pushed)
{
	Instruction instruction;
	assert_true(instruction_decode(bytes, MAX_INSTRUCTION_BYTES, PC, &instruction));
	registers->rip = PC;
	return instruction_emulate(&instruction, bytes, registers,
				   &(WordAccess){ read_word, write_word, pushed });
}

static void indirect_operands_are_evaluated(void **state)
{
	static const struct {
		char bytes[MAX_INSTRUCTION_BYTES];
		uint64_t target;
	} cases[] = {
		{ "\xff\xe1", 0x10 }, /* jmp rcx */
		{ "\x3e\x41\xff\xe4", 0x300 }, /* notrack jmp r12 */
		{ "\xff\x61\xf8", WORD_MARK + 8 }, /* jmp [rcx - 8] */
		{ "\xff\x24\xcd\x00\x20", WORD_MARK + 0x2080 }, /* jmp [rcx * 8 + 0x2000] */
		{ "\x43\xff\x64\x65\x01", WORD_MARK + 0x4601 }, /* jmp [r13 + r12 * 2 + 1] */
		{ "\xff\x25\x10", WORD_MARK + PC + 0x16 }, /* jmp [rip + 16] */
		{ "\x64\xff\x24\x25\x08", WORD_MARK + 0x60008 }, /* jmp fs:[8] */
		{ "\xff\x94\x24\x00\x01", WORD_MARK + 0x50100 }, /* call [rsp + 256] */
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		PtraceRegisters registers = {
			.rcx = 0x10, .r12 = 0x300, .r13 = 0x4000, .rsp = 0x50000, .fs_base = 0x60000
		};
		uint64_t pushed = 0;
		assert_true(emulate(cases[i].bytes, &registers, &pushed));
		assert_int_equal(registers.rip, cases[i].target);
		bool is_call = i == G_N_ELEMENTS(cases) - 1;
		assert_int_equal(pushed, is_call ? PC + 7 : 0);
		assert_int_equal(registers.rsp, 0x50000 - 8 * is_call);
	}
}

static void a_call_that_would_fault_is_left_to_the_processor(void **state)
{
	PtraceRegisters registers = { .rsp = 0x50000 };
	uint64_t pushed = 0;
	assert_false(emulate((char[MAX_INSTRUCTION_BYTES]){ "\xff\x10" }, &registers, &pushed));
	assert_true(registers.rip == PC && registers.rsp == 0x50000 && !pushed);
}

static uint8_t *new_code(void)
{
	uint8_t *code = mmap(NULL, CODE_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC,
			     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	assert_true(code != MAP_FAILED);
	return code;
}

/* Out of sight of the sanitizers, which expect a compiler's signature before a function. */
static int run_code(const uint8_t *code, uint64_t first, uint64_t second)
{
	int result;
	__asm__ volatile("sub $128, %%rsp; call *%3; add $128, %%rsp"
			 : "=a"(result), "+c"(second), "+D"(first)
			 : "d"(code)
			 : "memory", "cc");
	return result;
}

static void branches_go_where_the_processor_takes_them(void **state)
{
	/* push rdi; popfq; mov eax, 1; BRANCH +2; xor eax, eax; ret */
	static const char model[] = "\x57\x9d\xb8\x01\x00\x00\x00?\x02\x31\xc0\xc3";
	enum { BRANCH_AT = 7, ARITHMETIC_FLAGS = 0x8c5 };
	uint8_t *code = new_code();
	memcpy(code, model, sizeof model);
	for (int kind = 0; kind < 20; kind++) {
		code[BRANCH_AT] = kind < 16 ? 0x70 + kind : 0xe0 + kind - 16;
		for (uint64_t flags = 0; flags <= ARITHMETIC_FLAGS; flags++)
			for (uint64_t counter = 0; counter < 3 && !(flags & ~ARITHMETIC_FLAGS);
			     counter++) {
				PtraceRegisters registers = { .eflags = flags, .rcx = counter };
				assert_true(emulate(code + BRANCH_AT, &registers, NULL));
				assert_int_equal(registers.rip == PC + 4,
						 run_code(code, flags, counter));
			}
	}
	munmap(code, CODE_BYTES);
}

static void a_copy_reads_the_same_memory_and_jumps_back(void **state)
{
	/* mov eax, [rip + 1]; ret; 42 */
	static const char model[] = "\x8b\x05\x01\x00\x00\x00\xc3\x2a\x00\x00";
	uint8_t *code = new_code(), *copy = code + CODE_BYTES / 2;
	memcpy(code, model, sizeof model);
	Instruction instruction;
	assert_true(instruction_decode(code, sizeof model, PC, &instruction));
	instruction_displace(&instruction, code, (uint64_t)code - PC, (uint64_t)copy, copy);
	code[0] = TRAP_BYTE;
	assert_int_equal(run_code(copy, 0, 0), 42);
	munmap(code, CODE_BYTES);
}

static const uint8_t handler_table[] = { 0xff, 0x9b, 0x0d, 0x01, 0x09, 0x04, 0x05,
					 0x90, 0x01, 0x01, 0x20, 0x05, 0x00, 0x00 };

static void landing_pads_are_read(void **state)
{
	g_autoptr(GArray) pads = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	assert_true(read_landing_pads(handler_table, sizeof handler_table, 0, PC, pads));
	assert_int_equal(pads->len, 1);
	assert_int_equal(g_array_index(pads, uint64_t, 0), PC + 0x90);
}

static void a_damaged_table_gives_all_or_nothing(void **state)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	for (int round = 0; round < 20000; round++) {
		size_t size = g_rand_int_range(random, 1, sizeof handler_table + 1);
		g_autofree uint8_t *bytes = g_memdup2(handler_table, size);
		bytes[g_rand_int_range(random, 0, size)] = g_rand_int(random);
		g_autoptr(GArray) pads = g_array_new(FALSE, FALSE, sizeof(uint64_t));
		bool is_whole = read_landing_pads(bytes, size, 0, PC, pads);
		assert_in_range(pads->len, 0, is_whole ? size / 4 : 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(indirect_operands_are_evaluated),
		cmocka_unit_test(a_call_that_would_fault_is_left_to_the_processor),
		cmocka_unit_test(branches_go_where_the_processor_takes_them),
		cmocka_unit_test(a_copy_reads_the_same_memory_and_jumps_back),
		cmocka_unit_test(landing_pads_are_read),
		cmocka_unit_test(a_damaged_table_gives_all_or_nothing),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
