/* Assembly that a disassembler cannot simply read from top to bottom. The program's status says
 * whether each function still gives the right answer. */
#include "target.h"

#define FUNCTION(name, body)                                                                       \
	long name(long);                                                                           \
	__asm__(".text\n.globl " #name "\n.type " #name ", @function\n" #name ":\n" body           \
		".size " #name ", . - " #name "\n")

/* Its data has a label, and looks like a branch and a return. */
FUNCTION(trick_data, "	jmp 2f\n"
		     "data: .byte 0x74, 0x01, 0xc3, 0x90\n"
		     "2:	movl data(%rip), %eax\n"
		     "	ret\n");

FUNCTION(trick_data_after_call, "	call 1f\n"
				"	.byte 0x90, 0x90, 0x90, 0x2a\n"
				"1:	pop %rax\n"
				"	movl (%rax), %eax\n"
				"	ret\n");

/* It jumps over a prefix, calls other code, makes a system call and looks at its flags. */
FUNCTION(trick_overlap, "	push %rbx\n"
			"	mov %rdi, %rbx\n"
			"	test $1, %bl\n"
			"	jz 1f\n"
			"	.byte 0x48\n"
			"1:	inc %ebx\n"
			"	call outsider\n"
			"	mov $39, %eax\n"
			"	syscall\n"
			"	lea -64(%rsp), %rdi\n"
			"	mov $8, %ecx\n"
			"	rep stosb\n"
			"	pushf\n"
			"	pop %rax\n"
			"	and $0x100, %eax\n"
			"	add %rbx, %rax\n"
			"	pop %rbx\n"
			"	ret\n");

/* It branches over a byte that is no instruction. */
FUNCTION(trick_unknown, "	mov %rdi, %rax\n"
			"	test %rax, %rax\n"
			"	jns 1f\n"
			"	.byte 0x06\n"
			"1:	ret\n");

FUNCTION(trick_shared_tail, "	add $100, %rdi\n"
			    "shared: lea 1(%rdi), %rax\n"
			    "	ret\n");

FUNCTION(outsider, "	jmp shared\n");

FUNCTION(trick_loop_to_start, "	dec %rdi\n"
			      "	jg trick_loop_to_start\n"
			      "	mov $3, %ecx\n"
			      "1:	jrcxz 2f\n"
			      "	add $2, %rdi\n"
			      "	loop 1b\n"
			      "2:	mov %rdi, %rax\n"
			      "	ret\n");

/* Its call is the first to touch a new page of the stack. */
FUNCTION(trick_grows_stack, "	push %rbp\n"
			    "	mov %rsp, %rbp\n"
			    "	shl $16, %rdi\n"
			    "	sub %rdi, %rsp\n"
			    "	jmp 1f\n"
			    "1:	call return_address\n"
			    "2:	lea 2b(%rip), %rdx\n"
			    "	sub %rdx, %rax\n"
			    "	leave\n"
			    "	ret\n");

FUNCTION(return_address, "	mov (%rsp), %rax\n"
			 "	ret\n");

int main(void)
{
	int wrong = 0;
	for (long i = 1; i <= 9; i++) {
		wrong += trick_data(0) != 0x90c30174;
		wrong += trick_data_after_call(0) != 0x2a909090;
		wrong += trick_overlap(i) != i + 1;
		wrong += trick_unknown(i) != i;
		wrong += trick_shared_tail(i) != i + 101;
		wrong += outsider(i) != i + 1;
		wrong += trick_loop_to_start(i) != 6;
		wrong += trick_grows_stack(i) != 0;
	}
	return wrong;
}
