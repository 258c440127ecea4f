#include "arch/instruction.h"
#include "arch/registers.h"
#include "unit.h"

enum { ADDRESS = 0x1000 };

/* Also checks that the instruction takes up all of the bytes, and needs them all. */
static Instruction decode(const char *hex)
{
	uint8_t bytes[MAX_INSTRUCTION_BYTES + 1] = { 0 };
	size_t size = 0;
	for (char *at = (char *)hex; *at;)
		bytes[size++] = strtoul(at, &at, 16);
	Instruction instruction;
	assert_false(instruction_decode(bytes, size - 1, ADDRESS, &instruction));
	if (!instruction_decode(bytes, sizeof bytes, ADDRESS, &instruction) ||
	    instruction.size != size)
		fail_msg("%s was not decoded whole", hex);
	return instruction;
}

static void the_stack_pointer_is_followed(void **state)
{
	static const struct {
		const char *hex;
		StackEffect effect;
		int64_t delta;
	} cases[] = {
		{ "55", STACK_MOVED, -8 }, /* push rbp */
		{ "54", STACK_MOVED, -8 }, /* push rsp */
		{ "41 57", STACK_MOVED, -8 }, /* push r15 */
		{ "6a 01", STACK_MOVED, -8 }, /* push 1 */
		{ "68 00 01 00 00", STACK_MOVED, -8 }, /* push 0x100 */
		{ "ff 74 24 08", STACK_MOVED, -8 }, /* push [rsp + 8] */
		{ "66 50", STACK_MOVED, -2 }, /* push ax */
		{ "9c", STACK_MOVED, -8 }, /* pushfq */
		{ "9d", STACK_MOVED, 8 }, /* popfq */
		{ "5d", STACK_MOVED, 8 }, /* pop rbp */
		{ "41 5c", STACK_MOVED, 8 }, /* pop r12 */
		{ "c3", STACK_MOVED, 8 }, /* ret */
		{ "c2 10 00", STACK_MOVED, 24 }, /* ret 16 */
		{ "48 83 ec 28", STACK_MOVED, -0x28 }, /* sub rsp, 0x28 */
		{ "48 83 ec 80", STACK_MOVED, 128 }, /* sub rsp, -128 */
		{ "48 83 c4 80", STACK_MOVED, -128 }, /* add rsp, -128 */
		{ "48 81 ec 00 00 01 00", STACK_MOVED, -0x10000 },
		{ "48 81 c4 00 f0 ff ff", STACK_MOVED, -0x1000 },
		{ "48 8d 64 24 f8", STACK_MOVED, -8 }, /* lea rsp, [rsp - 8] */
		{ "c9", STACK_FROM_FRAME_POINTER, 8 }, /* leave */
		{ "48 89 ec", STACK_FROM_FRAME_POINTER, 0 }, /* mov rsp, rbp */
		{ "48 8d 65 d8", STACK_FROM_FRAME_POINTER, -0x28 }, /* lea rsp, [rbp - 0x28] */
		{ "48 89 e5", STACK_SETS_FRAME_POINTER, 0 }, /* mov rbp, rsp */
		{ "48 8b ec", STACK_SETS_FRAME_POINTER, 0 }, /* its other encoding */
		{ "48 8d 6c 24 10", STACK_SETS_FRAME_POINTER, 16 }, /* lea rbp, [rsp + 16] */
		{ "5c", STACK_UNKNOWN }, /* pop rsp */
		{ "48 83 e4 f0", STACK_UNKNOWN }, /* and rsp, -16 */
		{ "48 29 c4", STACK_UNKNOWN }, /* sub rsp, rax */
		{ "83 c4 08", STACK_UNKNOWN }, /* add esp, 8 */
		{ "48 89 dc", STACK_UNKNOWN }, /* mov rsp, rbx */
		{ "48 8b 65 f8", STACK_UNKNOWN }, /* mov rsp, [rbp - 8] */
		{ "48 8d 24 04", STACK_UNKNOWN }, /* lea rsp, [rsp + rax] */
		{ "49 8d 62 f8", STACK_UNKNOWN }, /* lea rsp, [r10 - 8] */
		{ "48 94", STACK_UNKNOWN }, /* xchg rsp, rax */
		{ "48 87 e3", STACK_UNKNOWN }, /* xchg rbx, rsp */
		{ "c8 10 00 00", STACK_UNKNOWN }, /* enter */
		{ "e8 00 00 00 00", STACK_UNCHANGED }, /* call */
		{ "4c 39 dc", STACK_UNCHANGED }, /* cmp rsp, r11 */
		{ "48 89 e7", STACK_UNCHANGED }, /* mov rdi, rsp */
		{ "48 8b 2c 24", STACK_UNCHANGED }, /* mov rbp, [rsp] */
		{ "48 83 0c 24 00", STACK_UNCHANGED }, /* or [rsp], 0 */
		{ "49 83 ec 08", STACK_UNCHANGED }, /* sub r12, 8 */
		{ "0f 05", STACK_UNCHANGED }, /* syscall */
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		Instruction found = decode(cases[i].hex);
		if (found.stack_effect != cases[i].effect || found.stack_delta != cases[i].delta)
			fail_msg("%s: effect %d, delta %ld", cases[i].hex, found.stack_effect,
				 found.stack_delta);
	}
}

static void flow_and_targets_are_found(void **state)
{
	static const struct {
		const char *hex;
		Flow flow;
		uint64_t target, memory_operand;
	} cases[] = {
		{ "eb fe", FLOW_JUMP, ADDRESS },
		{ "3e ff e0", FLOW_JUMP }, /* notrack jmp rax */
		{ "f2 ff 25 10 00 00 00", FLOW_JUMP, 0, ADDRESS + 0x17 }, /* bnd jmp [rip + 16] */
		{ "ff 24 c5 00 20 40 00", FLOW_JUMP }, /* jmp [rax * 8 + table] */
		{ "0f 84 00 01 00 00", FLOW_BRANCH, ADDRESS + 0x106 },
		{ "e2 fe", FLOW_BRANCH, ADDRESS }, /* loop */
		{ "e3 02", FLOW_BRANCH, ADDRESS + 4 }, /* jrcxz */
		{ "c7 f8 02 00 00 00", FLOW_BRANCH, ADDRESS + 8 }, /* xbegin */
		{ "e8 fb ff ff ff", FLOW_CALL, ADDRESS },
		{ "67 e8 00 00 00 00", FLOW_CALL, ADDRESS + 6 },
		{ "66 66 48 e8 00 00 01 00", FLOW_CALL, ADDRESS + 0x10008 }, /* __tls_get_addr */
		{ "ff 15 fa ff ff ff", FLOW_CALL, 0, ADDRESS },
		{ "f3 c3", FLOW_RETURN },
		{ "0f 05", FLOW_SYSCALL },
		{ "cd 80", FLOW_SYSCALL },
		{ "0f 0b", FLOW_TRAP },
		{ "cc", FLOW_TRAP },
		{ "f4", FLOW_TRAP },
		{ "f3 0f 1e fa", FLOW_NEXT }, /* endbr64 */
		{ "64 48 8b 04 25 28 00 00 00", FLOW_NEXT }, /* mov rax, fs:[0x28] */
		{ "8b 04 25 00 20 40 00", FLOW_NEXT, 0, 0x402000 },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		Instruction found = decode(cases[i].hex);
		if (found.flow != cases[i].flow || found.target != cases[i].target ||
		    found.memory_operand != cases[i].memory_operand)
			fail_msg("%s: flow %d, target %lx, operand %lx", cases[i].hex, found.flow,
				 found.target, found.memory_operand);
	}
}

static void relative_operands_are_located(void **state)
{
	assert_int_equal(decode("48 8d 05 10 00 00 00").displacement_offset, 3);
	assert_int_equal(decode("66 0f 6f 05 10 00 00 00").displacement_offset, 4);
	assert_int_equal(decode("c7 05 10 00 00 00 10 00 00 00").displacement_offset, 2);
	assert_int_equal(decode("62 f3 7d 20 3f 05 10 00 00 00 00").displacement_offset, 6);
	assert_int_equal(decode("48 8b 45 10").displacement_offset, 0);
}

static void newer_instructions_keep_their_length(void **state)
{
	static const char *const cases[] = {
		"c5 fb 93 c0", /* kmovd eax, k0 */
		"c4 e1 f9 98 c8", /* kortestd k1, k0 */
		"62 f3 7d 20 3f 47 01 00", /* vpcmpeqb k0, ymm16, [rdi + 32] */
		"62 b2 66 20 26 c3", /* vptestnmb k0, ymm19, ymm19 */
		"62 e3 75 20 25 a4 17 01 01 00 00 de", /* vpternlogd, indexed */
		"c5 f8 77", /* vzeroupper */
		"f3 48 0f 1e c8", /* rdsspq rax */
		"0f 01 ee", /* rdpkru */
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		assert_int_equal(decode(cases[i]).flow, FLOW_NEXT);
}

static void random_bytes_are_decoded_within_their_bounds(void **state)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	for (int round = 0; round < 50000; round++) {
		size_t size = g_rand_int_range(random, 1, MAX_INSTRUCTION_BYTES + 1);
		g_autofree uint8_t *bytes = g_malloc(size);
		for (size_t i = 0; i < size; i++)
			bytes[i] = g_rand_int(random);
		Instruction found;
		if (!instruction_decode(bytes, size, ADDRESS, &found))
			continue;
		assert_in_range(found.size, 1, size);
		if (found.displacement_offset) {
			assert_true(found.displacement_offset + 4 <= found.size);
			assert_int_equal(bytes[found.displacement_offset - 1] & 0xc7, 5);
		}
	}
}

static size_t read_code(void *code, uint64_t address, void *buffer, size_t size)
{
	memcpy(buffer, (char *)code + address, size);
	return size;
}

static void a_ticked_call_has_its_number_from_the_code_before_it(void **state)
{
	static const uint64_t stack[] = { 70, 71, 72, 73, 74 };
	static const struct {
		char code[8];
		long number;
	} cases[] = {
		{ "\xb8\x06\x01\0\0\x0f\x05", 262 }, /* mov $262, %eax */
		{ "\x90\x90\x90\x31\xc0\x0f\x05", 0 }, /* xor %eax, %eax */
		{ "\x48\x8b\x44\x24\x10\x0f\x05", 72 }, /* mov 16(%rsp), %rax */
		{ "\x90\x48\x8b\x45\x10\x0f\x05", 73 }, /* mov 16(%rbp), %rax */
		{ "\x4c\x89\x5c\x24\x08\x0f\x05", 74 }, /* __syscall_cancel_arch */
		{ "\x48\x8b\x44\x24\x40\x0f\x05", NO_SYSCALL }, /* past the copy */
		{ "\x90\x90\x48\x89\xf8\x0f\x05", NO_SYSCALL }, /* mov %rdi, %rax */
	};
	Snapshot snapshot = { .stack_address = ADDRESS,
			      .stack = (const uint8_t *)stack,
			      .stack_size = sizeof stack };
	register_set(&snapshot.registers, REGISTER_PC, 7);
	register_set(&snapshot.registers, REGISTER_SP, ADDRESS);
	register_set(&snapshot.registers, REGISTER_FP, ADDRESS + 8);
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		assert_int_equal(registers_made_call(&snapshot, ADDRESS + 32, read_code,
						     (void *)cases[i].code)
					 .number,
				 cases[i].number);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_stack_pointer_is_followed),
		cmocka_unit_test(flow_and_targets_are_found),
		cmocka_unit_test(relative_operands_are_located),
		cmocka_unit_test(newer_instructions_keep_their_length),
		cmocka_unit_test(a_ticked_call_has_its_number_from_the_code_before_it),
		cmocka_unit_test(random_bytes_are_decoded_within_their_bounds),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
