#include "arch/instruction_displace_x86_64.h"

#include "arch/instruction_length_x86_64.h"

enum { ADDRESS_SIZE_PREFIX = 0x67, FS = 0x64, GS = 0x65 };
enum { REX_BASE = 1, REX_INDEX = 2, USER_ADDRESS_BITS = 47 };

static void add_to_field(uint8_t *field, uint64_t amount)
{
	uint32_t value;
	memcpy(&value, field, sizeof value);
	value += amount;
	memcpy(field, &value, sizeof value);
}

void instruction_displace(const Instruction *instruction, const uint8_t *bytes, uint64_t moved_by,
			  uint64_t new_address, uint8_t copy[DISPLACED_BYTES])
{
	uint64_t way_back = instruction->address + moved_by - new_address;
	size_t size = instruction->size;
	memset(copy, 0, DISPLACED_BYTES);
	memcpy(copy, bytes, size);
	if (instruction->displacement_offset)
		add_to_field(copy + instruction->displacement_offset, way_back);
	else if (instruction->flow == FLOW_CALL && instruction->target && size >= JUMP_BYTES)
		add_to_field(copy + size - sizeof(uint32_t), way_back);
	copy[size] = JUMP_OPCODE;
	add_to_field(copy + size + 1, way_back - JUMP_BYTES);
}

bool unknown_bytes_can_move(const uint8_t *bytes, size_t size)
{
	/* No encoding puts its ModRM byte further than this from the prefixes. */
	enum { LAST_MODRM_POSITION = 5 };
	size_t opcode_at = instruction_prefix_size(bytes, size);
	for (size_t at = opcode_at + 1; at < size && at <= opcode_at + LAST_MODRM_POSITION; at++)
		if ((bytes[at] & 0xc7) == 5)
			return false;
	return true;
}

static bool condition_holds(unsigned code, uint64_t flags)
{
	bool carry = flags & 1, parity = flags >> 2 & 1, zero = flags >> 6 & 1;
	bool sign = flags >> 7 & 1, overflow = flags >> 11 & 1, less = sign != overflow;
	const bool tests[] = { overflow, carry,	 zero, carry || zero,
			       sign,	 parity, less, less || zero };
	return tests[code >> 1 & 7] != (code & 1);
}

static bool branch_is_taken(const uint8_t *bytes, size_t opcode_at, PtraceRegisters *registers)
{
	enum { LOOPNE = 0xe0, LOOPE, LOOP, JRCXZ, XBEGIN = 0xc7, ESCAPE = 0x0f, IF_EQUAL = 4 };
	uint8_t opcode = bytes[opcode_at];
	uint64_t mask = memchr(bytes, ADDRESS_SIZE_PREFIX, opcode_at) ? UINT32_MAX : UINT64_MAX;
	switch (opcode) {
	case JRCXZ:
		return !(registers->rcx & mask);
	case LOOPNE:
	case LOOPE:
	case LOOP:
		registers->rcx = (registers->rcx - 1) & mask;
		return registers->rcx &&
		       (opcode == LOOP ||
			condition_holds(IF_EQUAL, registers->eflags) == (opcode == LOOPE));
	case XBEGIN: /* the next trap would abort the transaction anyway */
		registers->rax = 0;
		return true;
	default:
		return condition_holds(bytes[opcode_at + (opcode == ESCAPE)], registers->eflags);
	}
}

static uint64_t numbered_register(const PtraceRegisters *r, unsigned number)
{
	const uint64_t values[] = {
		r->rax, r->rcx, r->rdx, r->rbx, r->rsp, r->rbp, r->rsi, r->rdi,
		r->r8,	r->r9,	r->r10, r->r11, r->r12, r->r13, r->r14, r->r15
	};
	return values[number];
}

static uint64_t operand_address(const uint8_t *modrm, uint8_t rex, uint64_t next_pc,
				const PtraceRegisters *registers)
{
	unsigned mode = *modrm >> 6, base = *modrm & 7;
	const uint8_t *displacement = modrm + 1;
	uint64_t address = mode == 0 && base == 5 ? next_pc : 0;
	if (base == 4) {
		uint8_t sib = *displacement++;
		unsigned index = (sib >> 3 & 7) | (rex & REX_INDEX ? 8 : 0);
		address = index == 4 ? 0 : numbered_register(registers, index) << (sib >> 6);
		base = sib & 7;
	}
	bool has_base = mode != 0 || base != 5;
	if (has_base)
		address += numbered_register(registers, base | (rex & REX_BASE ? 8 : 0));
	int32_t offset = mode == 1 ? (int8_t)*displacement : 0;
	if (mode == 2 || !has_base)
		memcpy(&offset, displacement, sizeof offset);
	return address + offset;
}

static bool indirect_target(const uint8_t *bytes, size_t opcode_at, uint64_t next_pc,
			    const PtraceRegisters *registers, const WordAccess *memory,
			    uint64_t *target)
{
	const uint8_t *modrm = bytes + opcode_at + 1;
	uint8_t rex = opcode_at && bytes[opcode_at - 1] >> 4 == 4 ? bytes[opcode_at - 1] : 0;
	bool is_far = *modrm & 8;
	if (is_far || memchr(bytes, ADDRESS_SIZE_PREFIX, opcode_at))
		return false;
	if (*modrm >> 6 == 3) {
		*target = numbered_register(registers, (*modrm & 7) | (rex & REX_BASE ? 8 : 0));
		return true;
	}
	uint64_t segment = memchr(bytes, FS, opcode_at)	  ? registers->fs_base
			   : memchr(bytes, GS, opcode_at) ? registers->gs_base
							  : 0;
	return memory->read(memory->context,
			    segment + operand_address(modrm, rex, next_pc, registers), target);
}

bool instruction_emulate(const Instruction *instruction, const uint8_t *bytes,
			 PtraceRegisters *registers, const WordAccess *memory)
{
	if (!instruction_transfers(instruction))
		return false;
	size_t opcode_at = instruction_prefix_size(bytes, instruction->size);
	uint64_t next_pc = registers->rip + instruction->size;
	uint64_t target = registers->rip + (instruction->target - instruction->address);
	if (instruction->flow == FLOW_BRANCH) {
		registers->rip = branch_is_taken(bytes, opcode_at, registers) ? target : next_pc;
		return true;
	}
	if (bytes[opcode_at] == 0xff &&
	    (!indirect_target(bytes, opcode_at, next_pc, registers, memory, &target) ||
	     target >> USER_ADDRESS_BITS))
		return false;
	if (instruction->flow == FLOW_CALL) {
		if (!memory->write(memory->context, registers->rsp - sizeof next_pc, next_pc))
			return false;
		registers->rsp -= sizeof next_pc;
	}
	registers->rip = target;
	return true;
}
