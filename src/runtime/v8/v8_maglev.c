/* Maglev records no source positions. But for each call it has a translation, which says how to
 * rebuild the interpreter's frames should the code be given up, and that names them. */
#include "runtime/v8/v8.h"

#include <string.h>

enum { MOST_SAFEPOINTS = 1 << 20, MOST_OPERANDS = 6, MOST_OPERATIONS = 1 << 16 };
/* The deoptimization data has the translations first, and three words for each exit last. */
enum { TRANSLATIONS = 0, FIRST_EXIT_AFTER_INLININGS = 4, EXIT_WORDS = 3, EXIT_TRANSLATION = 1 };
/* The first opcodes are frames of the interpreter, and then of built-in functions. */
enum { LAST_INTERPRETED = 1, LAST_OF_JAVASCRIPT = 3 };

static uint32_t take_field(const V8 *v8, uint64_t *address, size_t size)
{
	uint32_t value = 0;
	memory_read(v8->memory, *address, &value, MIN(size, sizeof value));
	*address += size;
	return value;
}

/* The table follows the instructions. Returns the number of the call's exit, or -1. */
static int64_t exit_of_call(const V8 *v8, const Code *code, uint64_t offset)
{
	uint64_t table = code->instructions.address + code->instructions.size;
	uint32_t count = peek32(v8->memory, table + v8->version->safepoints_length);
	uint32_t form = peek32(v8->memory, table + v8->version->safepoints_length + 4);
	size_t registers_size = form >> 1 & 7, pc_size = form >> 4 & 7, exit_size = form >> 7 & 7;
	uint64_t at = table + v8->version->safepoints_entries;
	for (uint32_t i = 0; form & 1 && i < MIN(count, MOST_SAFEPOINTS);
	     i++, at += 1 + registers_size) {
		uint32_t pc = take_field(v8, &at, pc_size), exit = take_field(v8, &at, exit_size);
		if (take_field(v8, &at, pc_size) == offset + 1 || pc == offset)
			return (int64_t)exit - 1;
	}
	return -1;
}

typedef struct {
	uint32_t opcode;
	uint64_t operands[MOST_OPERANDS];
} Operation;

/* The last opcode repeats so many of an earlier translation, and higher ones are its count. */
static Operation take_operation(const V8 *v8, Range *bytes)
{
	const char *counts = v8->version->operand_counts;
	uint32_t opcodes = strlen(counts);
	Operation operation = { bytes->size ? peek8(v8->memory, bytes->address++) : 0 };
	bytes->size -= bytes->size > 0;
	if (operation.opcode >= opcodes)
		return (Operation){ opcodes - 1, { operation.opcode - opcodes } };
	for (int i = 0; i < counts[operation.opcode] - '0'; i++)
		operation.operands[i] = v8_take_number(v8, bytes);
	return operation;
}

static int32_t with_sign(uint64_t operand)
{
	int32_t size = (int32_t)(operand >> 1 & INT32_MAX);
	return operand & 1 ? -size : size;
}

static Range bytes_from(Range all, uint64_t index)
{
	return index < all.size ? (Range){ all.address + index, all.size - index } : (Range){ 0 };
}

size_t calls_in_maglev(const V8 *v8, const Code *code, uint64_t offset,
		       InlinedCall calls[MAX_INLINED_FRAMES])
{
	int64_t exit = v8->version->operand_counts ? exit_of_call(v8, code, offset) : -1;
	if (exit < 0)
		return 0;
	uint64_t first = (uint64_t)v8->is.deopt_inlinings + FIRST_EXIT_AFTER_INLININGS;
	uint32_t index = small_integer(
		v8_element(v8, code->details, first + exit * EXIT_WORDS + EXIT_TRANSLATION));
	Range all = v8_bytes(v8, v8_element(v8, code->details, TRANSLATIONS)),
	      own = bytes_from(all, index);
	Operation begin = take_operation(v8, &own);
	Range earlier = bytes_from(all, index - begin.operands[0]);
	take_operation(v8, &earlier);

	size_t count = 0;
	int32_t frames_left = with_sign(begin.operands[2]);
	uint64_t repeats = 0;
	for (int i = 0; frames_left > 0 && i < MOST_OPERATIONS && (own.size || repeats) &&
			count < MAX_INLINED_FRAMES;
	     i++) {
		Operation repeated = take_operation(v8, &earlier),
			  next = repeats ? repeated : take_operation(v8, &own);
		if (!repeats && next.opcode == strlen(v8->version->operand_counts) - 1) {
			repeats = next.operands[0];
			next = repeated;
		}
		repeats -= repeats > 0;
		frames_left -= next.opcode <= LAST_OF_JAVASCRIPT;
		if (next.opcode <= LAST_INTERPRETED)
			calls[count++] = (InlinedCall){ with_sign(next.operands[1]),
							with_sign(next.operands[0]) };
	}
	return frames_left ? 0 : count;
}
