#include "arch/instruction_effect_aarch64.h"

enum { ZERO_OR_SP = 31 };

static const Operand unknown = { .base = REGISTER_COUNT };

/* A load or a store of one or two registers, at a constant distance from a third. */
typedef struct {
	uint8_t base, registers[2], count, size;
	int32_t offset, moves_base_by;
	bool loads, is_general;
} Transfer;

static Operand plus(unsigned base, int32_t offset)
{
	return (Operand){ offset, base, false };
}

static void assign(Effect *effect, Operand to, Operand from, uint8_t size)
{
	effect->assignments[effect->count++] = (Assignment){ to, from, size };
}

static void spoil(Effect *effect, unsigned number)
{
	effect->spoilt |= number == ZERO_OR_SP ? 0 : 1u << number;
}

static void index_by(Transfer *transfer, int32_t amount, bool moves_base, bool moves_first)
{
	transfer->moves_base_by = moves_base ? amount : 0;
	transfer->offset = moves_base && !moves_first ? 0 : amount;
}

static bool read_transfer(uint32_t word, Transfer *transfer)
{
	unsigned size = word >> 30, operation = bits_of(word, 22, 2);
	bool is_general = !bits_of(word, 26, 1);
	*transfer = (Transfer){ bits_of(word, 5, 5),
				{ bits_of(word, 0, 5), bits_of(word, 10, 5) },
				.is_general = is_general };
	if ((word & 0x3a000000) == 0x28000000) {
		transfer->count = 2;
		transfer->size = is_general ? 4 << size / 2 : 4 << size;
		transfer->loads = operation & 1;
		index_by(transfer, (int32_t)signed_bits_of(word, 15, 7) * transfer->size,
			 bits_of(word, 23, 1), bits_of(word, 24, 1));
		return true;
	}
	bool is_prefetch = is_general && size == 3 && operation == 2;
	transfer->count = !is_prefetch;
	transfer->size = !is_general && operation & 2 ? 16 : 1 << size;
	transfer->loads = is_general ? operation : operation & 1;
	if ((word & 0x3b000000) == 0x39000000)
		transfer->offset = (int32_t)bits_of(word, 10, 12) * transfer->size;
	else if ((word & 0x3b200000) == 0x38000000)
		index_by(transfer, (int32_t)signed_bits_of(word, 12, 9), bits_of(word, 10, 1),
			 bits_of(word, 11, 1));
	else
		return false;
	return true;
}

static void add_transfer(Effect *effect, const Transfer *transfer)
{
	/* A base that is loaded too must serve both loads first. */
	bool is_reversed = transfer->count == 2 && transfer->registers[0] == transfer->base;
	for (int turn = 0; turn < transfer->count; turn++) {
		int i = is_reversed ? 1 - turn : turn;
		unsigned number = transfer->registers[i];
		Operand memory = { transfer->offset + i * transfer->size, transfer->base, true };
		bool is_register = transfer->is_general && number != ZERO_OR_SP;
		bool is_word = is_register && transfer->size == WORD_BYTES;
		if (!transfer->loads)
			assign(effect, memory, is_word ? plus(number, 0) : unknown, transfer->size);
		else if (is_register)
			assign(effect, plus(number, 0), is_word ? memory : unknown, WORD_BYTES);
	}
	if (transfer->moves_base_by)
		assign(effect, plus(transfer->base, 0),
		       plus(transfer->base, transfer->moves_base_by), WORD_BYTES);
}

static void describe_memory_access(uint32_t word, Instruction *instruction)
{
	Effect *effect = &instruction->effect;
	Transfer transfer;
	bool is_simple = read_transfer(word, &transfer);
	bool is_literal = (word & 0x3b000000) == 0x18000000;
	bool has_index = (word & 0x3b200c00) == 0x38200800;
	unsigned second = bits_of(word, 16, 5);
	instruction->access_count = !is_literal;
	instruction->accesses[0] =
		(Access){ transfer.offset, transfer.base,
			  has_index && second != ZERO_OR_SP ? second : REGISTER_COUNT,
			  bits_of(word, 12, 1) ? transfer.size : 1 };
	if (is_simple) {
		add_transfer(effect, &transfer);
	} else if ((word & 0xbe800000) == 0x0c800000) { /* of vectors, moving its base */
		effect->spoilt = 1u << transfer.base;
	} else if (transfer.is_general && (!has_index || (transfer.loads && transfer.count))) {
		spoil(effect, transfer.registers[0]);
		if ((word & 0x3f000000) == 0x08000000) { /* exclusive, or compare and swap */
			spoil(effect, second);
			spoil(effect, transfer.registers[1]);
		}
	}
}

/* Where 31 is not the zero register. */
static bool may_write_sp(uint32_t word)
{
	return (word & 0x3f000000) == 0x11000000 || /* add or sub of a constant */
	       (word & 0x3fe00000) == 0x0b200000 || /* or of an extended register */
	       ((word & 0x1f800000) == 0x12000000 && bits_of(word, 29, 2) != 3) || /* and, orr */
	       (word & 0xff20f000) == 0x04205000; /* addvl */
}

static bool writes_general_register(uint32_t word)
{
	unsigned conversion = bits_of(word, 16, 3);
	if ((word & 0x5f200000) == 0x1e000000 || (word & 0x5f20fc00) == 0x1e200000)
		return conversion != 2 && conversion != 3 && conversion != 7;
	return (word & 0x1c000000) == 0x10000000 || /* arithmetic with a constant */
	       ((word & 0x0e000000) == 0x0a000000 && (word & 0x1fe00000) != 0x1a400000) ||
	       (word & 0xbfe0ec00) == 0x0e002c00 || /* smov, umov */
	       (word & 0xff20e000) == 0x0420e000 || /* counts of a vector's elements */
	       (word & 0xfff00000) == 0xd5300000; /* mrs */
}

static void describe_arithmetic(uint32_t word, Effect *effect)
{
	unsigned to = bits_of(word, 0, 5), second = bits_of(word, 16, 5);
	if ((word & 0xbf800000) == 0x91000000) {
		int32_t amount = (int32_t)bits_of(word, 10, 12) << 12 * bits_of(word, 22, 1);
		assign(effect, plus(to, 0),
		       plus(bits_of(word, 5, 5), bits_of(word, 30, 1) ? -amount : amount),
		       WORD_BYTES);
	} else if ((word & 0xffe0ffe0) == 0xaa0003e0 && to != ZERO_OR_SP && second != ZERO_OR_SP) {
		assign(effect, plus(to, 0), plus(second, 0), WORD_BYTES);
	} else if (may_write_sp(word)) {
		effect->spoilt = 1u << to;
	} else if (writes_general_register(word)) {
		spoil(effect, to);
	}
}

static StackEffect stack_effect_of(const Effect *effect, int64_t *delta)
{
	if (effect->spoilt >> REGISTER_SP & 1)
		return STACK_UNKNOWN;
	for (int i = 0; i < effect->count; i++) {
		Operand to = effect->assignments[i].to, from = effect->assignments[i].from;
		if (to.is_in_memory || from.is_in_memory)
			continue;
		*delta = from.offset;
		if (to.base == REGISTER_FP && from.base == REGISTER_SP)
			return STACK_SETS_FRAME_POINTER;
		if (to.base == REGISTER_SP && from.base == REGISTER_SP)
			return STACK_MOVED;
		if (to.base == REGISTER_SP)
			return from.base == REGISTER_FP ? STACK_FROM_FRAME_POINTER : STACK_UNKNOWN;
	}
	*delta = 0;
	return STACK_UNCHANGED;
}

void instruction_find_effects(uint32_t word, Instruction *instruction)
{
	instruction->effect = (Effect){ 0 };
	if (instruction->flow == FLOW_SYSCALL)
		instruction->effect.spoilt = CLOBBERED_BY_SYSCALL;
	else if ((word & 0x0a000000) == 0x08000000)
		describe_memory_access(word, instruction);
	else
		describe_arithmetic(word, &instruction->effect);
	instruction->stack_effect =
		instruction->flow == FLOW_RETURN
			? STACK_MOVED
			: stack_effect_of(&instruction->effect, &instruction->stack_delta);
}
