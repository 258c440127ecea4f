/* What an instruction does is read from its bits, as capstone 4 knows neither signed branches nor
 * atomic operations. It supplies only the text. */
#include "arch/instruction.h"

#include <capstone.h>

#include "arch/addresses_aarch64.h"
#include "arch/instruction_effect_aarch64.h"

enum { BYTES = SHORTEST_INSTRUCTION_BYTES };
#define JUMP_TO_X17 0xd61f0220
#define AUTHENTICATE_X17 0xd503219f

static Flow flow_of(const uint8_t *code)
{
	uint32_t word = instruction_word(code);
	if (direct_call_target(code, 1))
		return FLOW_CALL;
	if (direct_jump_target(code, 1))
		return word >> 26 == 0x05 ? FLOW_JUMP : FLOW_BRANCH;
	if (word >> 25 == 0x6b) { /* through a register, signed or not */
		static const Flow flows[] = { FLOW_JUMP, FLOW_CALL, FLOW_RETURN, FLOW_TRAP };
		Flow flow = flows[bits_of(word, 21, 2)];
		unsigned through = bits_of(word, 5, 5);
		bool is_by_link = through == REGISTER_LR || bits_of(word, 11, 1);
		return flow == FLOW_RETURN && !is_by_link ? FLOW_JUMP : flow;
	}
	if (word >> 24 == 0xd4)
		return (word & 0xe0001f) == 1 ? FLOW_SYSCALL : FLOW_TRAP;
	return word >> 16 ? FLOW_NEXT : FLOW_TRAP;
}

/* An adrp names a page, and the first instruction to use that adds the rest. */
static uint64_t complete_address(const uint8_t *code, size_t size, uint64_t page)
{
	unsigned base = bits_of(instruction_word(code), 0, 5);
	for (size_t at = BYTES; at + BYTES <= size; at += BYTES) {
		uint32_t word = instruction_word(code + at);
		Instruction next = { .flow = flow_of(code + at) };
		instruction_find_effects(word, &next);
		if (is_add_of_constant(word) && bits_of(word, 5, 5) == base)
			return page + bits_of(word, 10, 12);
		if (next.access_count && next.accesses[0].base == base)
			return page + next.accesses[0].displacement;
		if (bits_of(word, 0, 5) == base ||
		    (next.flow != FLOW_NEXT && next.flow != FLOW_BRANCH))
			break;
	}
	return 0;
}

/* adrp x16; ldr x17, [x16, #low]; add x16, x16, #low; br x17 */
static bool begins_jump_through_slot(const uint8_t *code, size_t size)
{
	size_t last = 3 * BYTES;
	if (size >= last + BYTES && instruction_word(code + last) == AUTHENTICATE_X17)
		last += BYTES;
	return size >= last + BYTES && instruction_word(code + last) == JUMP_TO_X17 &&
	       (instruction_word(code + BYTES) & 0xffc003ff) == 0xf9400211;
}

static void write_text(const uint8_t *code, Instruction *instruction)
{
	static GMutex mutex;
	static csh handle;
	static cs_insn *decoded;
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&mutex);
	if (!decoded && cs_open(CS_ARCH_ARM64, CS_MODE_ARM, &handle) == CS_ERR_OK)
		decoded = cs_malloc(handle);
	uint64_t address = instruction->address;
	if (!decoded || !cs_disasm_iter(handle, &code, &(size_t){ BYTES }, &address, decoded))
		return;
	instruction->is_opaque = false;
	g_strlcpy(instruction->mnemonic, decoded->mnemonic, sizeof instruction->mnemonic);
	g_strlcpy(instruction->operands, decoded->op_str, sizeof instruction->operands);
}

bool instruction_decode(const uint8_t *bytes, size_t size, uint64_t address,
			Instruction *instruction)
{
	size = MIN(size, MAX_INSTRUCTION_BYTES);
	if (size < BYTES || address % BYTES)
		return false;
	uint32_t word = instruction_word(bytes);
	*instruction = instruction_from_bytes(bytes, BYTES, address);
	write_text(bytes, instruction);
	instruction->flow = flow_of(bytes);
	instruction->target =
		direct_call_target(bytes, address) ?: direct_jump_target(bytes, address);
	instruction_find_effects(word, instruction);
	uint64_t named = address_named_by(word, address);
	instruction->memory_operand = is_adrp(word) ? complete_address(bytes, size, named) : named;
	instruction->loads_address = (word & 0x1f000000) == 0x10000000;
	if (is_adrp(word) && begins_jump_through_slot(bytes, size))
		instruction->flow = FLOW_JUMP;
	return true;
}
