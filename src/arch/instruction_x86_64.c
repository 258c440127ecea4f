#include "arch/instruction.h"

#include "arch/instruction_effect_x86_64.h"
#include "arch/instruction_length_x86_64.h"

static bool in_group(const cs_insn *decoded, uint8_t group)
{
	return memchr(decoded->detail->groups, group, decoded->detail->groups_count) != NULL;
}

static Flow flow_of(const cs_insn *decoded)
{
	switch (decoded->id) {
	case X86_INS_JMP:
	case X86_INS_LJMP:
		return FLOW_JUMP;
	case X86_INS_CALL:
	case X86_INS_LCALL:
		return FLOW_CALL;
	case X86_INS_SYSCALL:
	case X86_INS_SYSENTER:
		return FLOW_SYSCALL;
	case X86_INS_INT:
		return decoded->detail->x86.operands[0].imm == 0x80 ? FLOW_SYSCALL : FLOW_TRAP;
	case X86_INS_INT1:
	case X86_INS_INT3:
	case X86_INS_HLT:
	case X86_INS_UD0:
	case X86_INS_UD2:
		return FLOW_TRAP;
	case X86_INS_LOOP: /* capstone 4 leaves these out of the jumps */
	case X86_INS_LOOPE:
	case X86_INS_LOOPNE:
	case X86_INS_XBEGIN:
		return FLOW_BRANCH;
	default:
		if (in_group(decoded, CS_GRP_RET) || in_group(decoded, CS_GRP_IRET))
			return FLOW_RETURN;
		return in_group(decoded, CS_GRP_JUMP) ? FLOW_BRANCH : FLOW_NEXT;
	}
}

static bool is_register(const cs_x86_op *operand, x86_reg which)
{
	return operand->type == X86_OP_REG && operand->reg == which;
}

static bool is_part_of_sp(const cs_x86_op *operand)
{
	return is_register(operand, X86_REG_RSP) || is_register(operand, X86_REG_ESP) ||
	       is_register(operand, X86_REG_SP) || is_register(operand, X86_REG_SPL);
}

/* Whether a mov or a lea gives its destination the value of `source` plus a constant. */
static bool copies_from(const cs_insn *decoded, x86_reg source, int64_t *delta)
{
	const cs_x86_op *from = &decoded->detail->x86.operands[1];
	if (decoded->id == X86_INS_MOV)
		return is_register(from, source);
	if (decoded->id != X86_INS_LEA || from->mem.base != source ||
	    from->mem.index != X86_REG_INVALID)
		return false;
	*delta = from->mem.disp;
	return true;
}

static StackEffect effect_of_writing_sp(const cs_insn *decoded, int64_t *delta)
{
	const cs_x86_op *operands = decoded->detail->x86.operands;
	if (!is_register(&operands[0], X86_REG_RSP))
		return STACK_UNKNOWN;
	if ((decoded->id == X86_INS_ADD || decoded->id == X86_INS_SUB) &&
	    operands[1].type == X86_OP_IMM) {
		int64_t amount = (int32_t)operands[1].imm;
		*delta = decoded->id == X86_INS_ADD ? amount : -amount;
		return STACK_MOVED;
	}
	if (copies_from(decoded, X86_REG_RSP, delta))
		return STACK_MOVED;
	return copies_from(decoded, X86_REG_RBP, delta) ? STACK_FROM_FRAME_POINTER : STACK_UNKNOWN;
}

/* Goes by the operands, because capstone's lists of written registers have gaps. */
static StackEffect stack_effect_of(const cs_insn *decoded, Flow flow, int64_t *delta)
{
	const cs_x86 *x86 = &decoded->detail->x86;
	const cs_x86_op *first = &x86->operands[0];
	int width = x86->prefix[2] == X86_PREFIX_OPSIZE && !(x86->rex & 8) ? 2 : 8;
	switch (decoded->id) {
	case X86_INS_PUSH:
	case X86_INS_PUSHF:
	case X86_INS_PUSHFQ:
		*delta = -width;
		return STACK_MOVED;
	case X86_INS_POP:
	case X86_INS_POPF:
	case X86_INS_POPFQ:
		if (x86->op_count && is_part_of_sp(first))
			return STACK_UNKNOWN;
		*delta = width;
		return STACK_MOVED;
	case X86_INS_RET:
		*delta = 8 + (x86->op_count ? (uint16_t)first->imm : 0);
		return STACK_MOVED;
	case X86_INS_LEAVE:
		*delta = width;
		return STACK_FROM_FRAME_POINTER;
	case X86_INS_ENTER:
		return STACK_UNKNOWN;
	case X86_INS_XCHG:
	case X86_INS_XADD:
	case X86_INS_MULX:
		if (is_part_of_sp(&x86->operands[1]))
			return STACK_UNKNOWN;
		break;
	case X86_INS_CMP:
	case X86_INS_TEST:
	case X86_INS_BT:
	case X86_INS_CALL:
	case X86_INS_JMP:
		return STACK_UNCHANGED;
	default:
		break;
	}
	if (flow == FLOW_RETURN)
		return STACK_UNKNOWN;
	if (x86->op_count && is_part_of_sp(first))
		return effect_of_writing_sp(decoded, delta);
	if (x86->op_count && is_register(first, X86_REG_RBP) &&
	    copies_from(decoded, X86_REG_RSP, delta))
		return STACK_SETS_FRAME_POINTER;
	return STACK_UNCHANGED;
}

static void describe_operands(const cs_insn *decoded, Instruction *instruction)
{
	const cs_x86 *x86 = &decoded->detail->x86;
	bool transfers = instruction_transfers(instruction);
	for (const cs_x86_op *at = x86->operands; at < x86->operands + x86->op_count; at++) {
		if (at->type == X86_OP_IMM && transfers)
			instruction->target = at->imm;
		if (at->type != X86_OP_MEM)
			continue;
		bool is_relative = at->mem.base == X86_REG_RIP || at->mem.base == X86_REG_EIP;
		if (is_relative)
			instruction->displacement_offset = x86->encoding.modrm_offset + 1;
		if (at->mem.segment == X86_REG_FS || at->mem.segment == X86_REG_GS)
			continue;
		if (is_relative)
			instruction->memory_operand =
				decoded->address + decoded->size + at->mem.disp;
		else if (at->mem.base == X86_REG_INVALID && at->mem.index == X86_REG_INVALID)
			instruction->memory_operand = at->mem.disp;
	}
}

static bool disassemble(const uint8_t *bytes, size_t size, uint64_t address,
			Instruction *instruction)
{
	static GMutex mutex;
	static csh handle;
	static cs_insn *decoded;
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&mutex);
	if (!decoded) {
		if (cs_open(CS_ARCH_X86, CS_MODE_64, &handle) != CS_ERR_OK)
			return false;
		cs_option(handle, CS_OPT_DETAIL, CS_OPT_ON);
		decoded = cs_malloc(handle);
	}
	if (!decoded || !cs_disasm_iter(handle, &bytes, &size, &address, decoded))
		return false;

	*instruction = (Instruction){ .address = decoded->address,
				      .size = decoded->size,
				      .flow = flow_of(decoded),
				      .loads_address = decoded->id == X86_INS_LEA,
				      .effect = instruction_effect(handle, decoded) };
	instruction->stack_effect =
		stack_effect_of(decoded, instruction->flow, &instruction->stack_delta);
	instruction->access_count = instruction_accesses(decoded, instruction->accesses);
	describe_operands(decoded, instruction);
	g_strlcpy(instruction->mnemonic, decoded->mnemonic, sizeof instruction->mnemonic);
	g_strlcpy(instruction->operands, decoded->op_str, sizeof instruction->operands);
	return true;
}

bool instruction_decode(const uint8_t *bytes, size_t size, uint64_t address,
			Instruction *instruction)
{
	size = MIN(size, MAX_INSTRUCTION_BYTES);
	if (!size)
		return false;
	bool known = disassemble(bytes, size, address, instruction);
	InstructionLength length = instruction_measure(bytes, size);
	if (!length.size)
		return known;

	/* capstone 4 refuses some AVX-512 instructions, and gives others the wrong length. */
	if (!known || instruction->size != length.size)
		*instruction = instruction_from_bytes(bytes, length.size, address);
	instruction->displacement_offset = length.displacement_offset;
	if (length.displacement_offset) {
		int32_t displacement;
		memcpy(&displacement, bytes + length.displacement_offset, sizeof displacement);
		instruction->memory_operand = address + length.size + displacement;
	}
	return true;
}
