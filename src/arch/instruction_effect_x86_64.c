#include "arch/instruction_effect_x86_64.h"

static const Operand unknown = { .base = REGISTER_COUNT };

/* REGISTER_COUNT if it is no part of a general register. */
static Register register_of(unsigned name, bool *is_whole)
{
	static const uint16_t parts[REGISTER_PC][5] = {
		{ X86_REG_RAX, X86_REG_EAX, X86_REG_AX, X86_REG_AL, X86_REG_AH },
		{ X86_REG_RDX, X86_REG_EDX, X86_REG_DX, X86_REG_DL, X86_REG_DH },
		{ X86_REG_RCX, X86_REG_ECX, X86_REG_CX, X86_REG_CL, X86_REG_CH },
		{ X86_REG_RBX, X86_REG_EBX, X86_REG_BX, X86_REG_BL, X86_REG_BH },
		{ X86_REG_RSI, X86_REG_ESI, X86_REG_SI, X86_REG_SIL },
		{ X86_REG_RDI, X86_REG_EDI, X86_REG_DI, X86_REG_DIL },
		{ X86_REG_RBP, X86_REG_EBP, X86_REG_BP, X86_REG_BPL },
		{ X86_REG_RSP, X86_REG_ESP, X86_REG_SP, X86_REG_SPL },
		{ X86_REG_R8, X86_REG_R8D, X86_REG_R8W, X86_REG_R8B },
		{ X86_REG_R9, X86_REG_R9D, X86_REG_R9W, X86_REG_R9B },
		{ X86_REG_R10, X86_REG_R10D, X86_REG_R10W, X86_REG_R10B },
		{ X86_REG_R11, X86_REG_R11D, X86_REG_R11W, X86_REG_R11B },
		{ X86_REG_R12, X86_REG_R12D, X86_REG_R12W, X86_REG_R12B },
		{ X86_REG_R13, X86_REG_R13D, X86_REG_R13W, X86_REG_R13B },
		{ X86_REG_R14, X86_REG_R14D, X86_REG_R14W, X86_REG_R14B },
		{ X86_REG_R15, X86_REG_R15D, X86_REG_R15W, X86_REG_R15B },
	};
	*is_whole = false;
	for (Register number = 0; name != X86_REG_INVALID && number < REGISTER_PC; number++) {
		for (size_t part = 0; part < G_N_ELEMENTS(*parts); part++) {
			if (parts[number][part] != name)
				continue;
			*is_whole = part == 0;
			return number;
		}
	}
	return REGISTER_COUNT;
}

static Operand operand_of(const cs_x86_op *operand)
{
	bool is_memory = operand->type == X86_OP_MEM, is_whole;
	if (is_memory ? operand->mem.index || operand->mem.segment : operand->type != X86_OP_REG)
		return unknown;
	Register base = register_of(is_memory ? operand->mem.base : operand->reg, &is_whole);
	return is_whole ? (Operand){ is_memory ? (int32_t)operand->mem.disp : 0, base, is_memory }
			: unknown;
}

uint8_t instruction_accesses(const cs_insn *decoded, Access accesses[MAX_ACCESSES])
{
	const cs_x86 *x86 = &decoded->detail->x86;
	uint8_t count = 0;
	for (const cs_x86_op *at = x86->operands; at < x86->operands + x86->op_count; at++) {
		if (at->type != X86_OP_MEM || decoded->id == X86_INS_LEA || count == MAX_ACCESSES ||
		    at->mem.segment == X86_REG_FS || at->mem.segment == X86_REG_GS)
			continue;
		bool has_base, has_index, is_relative = at->mem.base == X86_REG_RIP;
		Access access = { at->mem.disp, register_of(at->mem.base, &has_base),
				  register_of(at->mem.index, &has_index), at->mem.scale };
		if (is_relative)
			access.displacement += (int64_t)(decoded->address + decoded->size);
		if ((has_base || is_relative || !at->mem.base) && (has_index || !at->mem.index))
			accesses[count++] = access;
	}
	return count;
}

static Operand plus(Register base, int32_t offset)
{
	return (Operand){ offset, base, false };
}

static Operand word_at(Register base, int32_t offset)
{
	return (Operand){ offset, base, true };
}

static Effect assign(Operand to, Operand from)
{
	return (Effect){ { { to, from, WORD_BYTES } }, 1 };
}

static Effect assign_twice(Operand to, Operand from, Operand then_to, Operand then_from)
{
	return (Effect){ { { to, from, WORD_BYTES }, { then_to, then_from, WORD_BYTES } }, 2 };
}

static void spoil(Effect *effect, unsigned name)
{
	bool is_whole;
	Register number = register_of(name, &is_whole);
	effect->spoilt |= number == REGISTER_COUNT ? 0 : 1u << number;
}

/* Capstone's account of what is written has gaps, so the first operand counts unless the
 * instruction is known only to read it. */
static Effect unknown_result(csh capstone, const cs_insn *decoded)
{
	const cs_x86 *x86 = &decoded->detail->x86;
	Effect effect = { 0 };
	cs_regs read, written;
	uint8_t read_count, written_count = 0;
	cs_regs_access(capstone, decoded, read, &read_count, written, &written_count);
	for (uint8_t i = 0; i < written_count; i++)
		spoil(&effect, written[i]);
	const cs_x86_op *first = &x86->operands[0];
	bool only_reads = decoded->id == X86_INS_CMP || decoded->id == X86_INS_TEST ||
			  decoded->id == X86_INS_BT;
	if (!x86->op_count || only_reads)
		return effect;
	if (first->type == X86_OP_REG)
		spoil(&effect, first->reg);
	else if (operand_of(first).is_in_memory)
		effect.assignments[effect.count++] =
			(Assignment){ operand_of(first), unknown, first->size };
	return effect;
}

Effect instruction_effect(csh capstone, const cs_insn *decoded)
{
	const cs_x86 *x86 = &decoded->detail->x86;
	const cs_x86_op *operands = x86->operands;
	Operand first = x86->op_count > 0 ? operand_of(&operands[0]) : unknown;
	Operand second = x86->op_count > 1 ? operand_of(&operands[1]) : unknown;
	Operand sp = plus(REGISTER_SP, 0);
	bool is_narrow = x86->prefix[2] == X86_PREFIX_OPSIZE && !(x86->rex & 8);
	bool writes_word = first.base != REGISTER_COUNT && operands[0].size == WORD_BYTES;
	bool writes_register = writes_word && !first.is_in_memory;
	switch (decoded->id) {
	case X86_INS_PUSH:
	case X86_INS_PUSHFQ:
		if (is_narrow)
			break;
		return assign_twice(word_at(REGISTER_SP, -WORD_BYTES), first, sp,
				    plus(REGISTER_SP, -WORD_BYTES));
	case X86_INS_POP:
	case X86_INS_POPFQ:
		if (is_narrow || first.base == REGISTER_SP)
			break;
		return assign_twice(first, word_at(REGISTER_SP, 0), sp,
				    plus(REGISTER_SP, WORD_BYTES));
	case X86_INS_LEAVE:
		return assign_twice(sp, plus(REGISTER_FP, WORD_BYTES), plus(REGISTER_FP, 0),
				    word_at(REGISTER_FP, 0));
	case X86_INS_ENTER:
		return (Effect){ .spoilt = 1u << REGISTER_SP | 1u << REGISTER_FP };
	case X86_INS_MOV:
		if (writes_word)
			return assign(first, second);
		break;
	case X86_INS_LEA:
		if (writes_register)
			return assign(first, plus(second.base, second.offset));
		break;
	case X86_INS_ADD:
	case X86_INS_SUB:
		if (!writes_register || operands[1].type != X86_OP_IMM ||
		    (int32_t)operands[1].imm == INT32_MIN)
			break;
		int32_t amount = (int32_t)operands[1].imm;
		return assign(first,
			      plus(first.base, decoded->id == X86_INS_ADD ? amount : -amount));
	case X86_INS_SYSCALL:
		return (Effect){ .spoilt = CLOBBERED_BY_SYSCALL };
	case X86_INS_CALL:
	case X86_INS_JMP:
	case X86_INS_RET:
	case X86_INS_NOP:
		return (Effect){ 0 };
	default:
		break;
	}
	return unknown_result(capstone, decoded);
}
