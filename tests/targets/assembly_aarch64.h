/* See assembly_x86_64.h. */
#pragma once

INLINE long raw_call(long number, long arguments[6])
{
	register long first __asm__("x0") = arguments[0], second __asm__("x1") = arguments[1],
			    third __asm__("x2") = arguments[2], fourth __asm__("x3") = arguments[3],
			    fifth __asm__("x4") = arguments[4], sixth __asm__("x5") = arguments[5],
			    call __asm__("x8") = number;
	__asm__ volatile("svc #0"
			 : "+r"(first), "+r"(second), "+r"(third), "+r"(fourth), "+r"(fifth),
			   "+r"(sixth), "+r"(call)
			 :
			 : "memory");
	long result = first;
	arguments[1] = second;
	arguments[2] = third;
	arguments[3] = fourth;
	arguments[4] = fifth;
	arguments[5] = sixth;
	return result;
}

INLINE uint64_t read_cycles(void)
{
	uint64_t cycles;
	__asm__ volatile("mrs %0, cntvct_el0" : "=r"(cycles));
	return cycles;
}

/* No relocation gives a stub's address, so it is read from a jump that is never taken. */
#define FIND_STUB(function, stub)                                                                  \
	do {                                                                                       \
		uint32_t *jump;                                                                    \
		__asm__("adr %0, 1f; b 2f; 1: b " #function "; 2:" : "=r"(jump));                  \
		(stub) = (char *)(jump + ((int32_t)(*jump << 6) >> 6));                            \
	} while (0)

INLINE void point_stub_at_itself(char *stub)
{
	const uint32_t *code = (const uint32_t *)stub;
	int64_t pages = (int32_t)(code[0] >> 5 << 13) >> 13 << 2 | (code[0] >> 29 & 3);
	uintptr_t slot = ((uintptr_t)stub & -4096) + pages * 4096 + (code[1] >> 10 & 0xfff) * 8;
	memcpy((void *)slot, &stub, sizeof stub);
}

#define SAVE_RETURN_ADDRESS() __asm__ volatile("" ::: "x30")
#define IN_REAL_REGISTER "w"
#define TRAP "udf #0\n"

#define CALL_KEEPING_ARGUMENT(function)                                                            \
	"stp x0, x30, [sp, #-16]!; .cfi_adjust_cfa_offset 16; .cfi_offset x30, -8\n"               \
	"bl " #function "; ldp x0, x30, [sp], #16; .cfi_adjust_cfa_offset -16; .cfi_restore x30\n"
#define RETURN_AT(n) "cmp w0, #" #n "; b.ne 1f; ret; 1:\n"
#define COUNT_DOWN_TO(label) "subs w0, w0, #1; b.ne " #label "\n"

#define BAITED_CALL                                                                                \
	"stp x29, x30, [sp, #-16]!\nstp x0, x0, [sp, #-16]!\nmov x29, sp\n"                        \
	"bl calls_leaf_by_pointer\n"
#define RETURN_FROM_BAITED_CALL "add sp, sp, #16\nldp x29, x30, [sp], #16\nret"
#define SMALL_FUNCTION "stp x29, x30, [sp, #-16]!\nldp x29, x30, [sp], #16\nret"
#define TWO_WAYS_OUT "b.eq 1f\nldp x29, x30, [sp], #16\nret\n1: " RETURN_FROM_BAITED_CALL
#define REALIGNED_CALL                                                                             \
	"stp x19, x30, [sp, #-16]!\nmov x19, sp\nand sp, x19, #-256\nstp x0, x0, [sp, #-16]!\n"    \
	"bl calls_leaf_by_pointer\nmov sp, x19\nldp x19, x30, [sp], #16\nret"
#define CALL_WITH_FRAME_IN_SCRATCH                                                                 \
	"mov x9, sp\n.cfi_def_cfa_register x9\nmov x10, x30\n.cfi_register x30, x10\n"             \
	"and sp, x9, #-256\nbl keeps_scratch\n"
#define SPIN "1: b 1b\n"
#define CALL_WITH_WRONG_RULE                                                                       \
	"stp x0, x30, [sp, #-16]!\n.cfi_adjust_cfa_offset 16\n.cfi_offset x30, -8\n"               \
	"stp x0, xzr, [sp, #-16]!\nbl calls_leaf_by_pointer\n"
#define START_OF_FIBER "mov sp, x0\nmov x30, xzr\nb coroutine"
