#pragma once

#include <x86intrin.h>

/* Leaves in `arguments` what their registers hold afterwards, unless that is the result. */
INLINE long raw_call(long number, long arguments[6])
{
	register long fourth __asm__("r10") = arguments[3], fifth __asm__("r8") = arguments[4],
			     sixth __asm__("r9") = arguments[5];
	__asm__ volatile("syscall"
			 : "+a"(number), "+D"(arguments[0]), "+S"(arguments[1]), "+d"(arguments[2]),
			   "+r"(fourth), "+r"(fifth), "+r"(sixth)
			 :
			 : "rcx", "r11", "memory");
	arguments[3] = fourth;
	arguments[4] = fifth;
	arguments[5] = sixth;
	return number;
}

INLINE uint64_t read_cycles(void)
{
	return __rdtsc();
}

#define FIND_STUB(function, stub) __asm__("lea " #function "@PLT(%%rip), %0" : "=r"(stub))

INLINE void point_stub_at_itself(char *stub)
{
	char *jump = (char *)memmem(stub, 16, "\xff\x25", 2);
	int32_t distance;
	memcpy(&distance, jump + 2, sizeof distance);
	memcpy(jump + 2 + sizeof distance + distance, &jump, sizeof jump);
}

/* On the stack, even in a leaf. */
#define SAVE_RETURN_ADDRESS()
#define IN_REAL_REGISTER "x"
#define TRAP "ud2\n"

/* Pieces of functions that take one argument. */
#define CALL_KEEPING_ARGUMENT(function)                                                            \
	"push %rdi; .cfi_adjust_cfa_offset 8; call " #function "\n"                                \
	"pop %rdi; .cfi_adjust_cfa_offset -8\n"
#define RETURN_AT(n) "cmp $" #n ", %edi; jne 1f; ret; 1:\n"
#define COUNT_DOWN_TO(label) "dec %edi; jnz " #label "\n"

/* Bodies for awkward_stacks.c, which explains them. */
#define BAITED_CALL "push %rbp\npush %rdi\npush %rdi\nmov %rsp, %rbp\ncall calls_leaf_by_pointer\n"
#define RETURN_FROM_BAITED_CALL "pop %rax\npop %rax\npop %rbp\nret"
#define SMALL_FUNCTION "push %rbx\npop %rbx\nret"
#define TWO_WAYS_OUT "jz 1f\npop %rax\nret\n1: add $24, %rsp\nret"
#define REALIGNED_CALL                                                                             \
	"push %rbx\nmov %rsp, %rbx\nand $-256, %rsp\npush %rdi\npush %rdi\n"                       \
	"call calls_leaf_by_pointer\nmov %rbx, %rsp\npop %rbx\nret"
#define CALL_WITH_FRAME_IN_SCRATCH                                                                 \
	"mov %rsp, %rax\n.cfi_def_cfa_register %rax\nand $-256, %rsp\ncall keeps_scratch\n"
#define SPIN "1: jmp 1b\n"
#define CALL_WITH_WRONG_RULE                                                                       \
	"push %rdi\n.cfi_adjust_cfa_offset 8\npush $0\npush %rdi\ncall calls_leaf_by_pointer\n"
#define START_OF_FIBER "mov %rdi, %rsp\npush $0\njmp coroutine"
