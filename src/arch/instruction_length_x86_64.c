#include "arch/instruction_length_x86_64.h"

#include "arch/instruction.h"

enum { VEX2 = 0xc5, VEX3 = 0xc4, EVEX = 0x62, ESCAPE = 0x0f, VZEROUPPER = 0x77 };
enum { MAP_0F = 1, MAP_0F38 = 2, MAP_0F3A = 3, MAP_FP16 = 5, MAP_FP16_MORE = 6 };

static const InstructionLength unknown_length;

size_t instruction_prefix_size(const uint8_t *bytes, size_t size)
{
	static const uint8_t legacy[] = { 0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65,
					  0x66, 0x67, 0xf0, 0xf2, 0xf3 };
	size_t at = 0;
	while (at < size && (memchr(legacy, bytes[at], sizeof legacy) || bytes[at] >> 4 == 4))
		at++;
	return at;
}

static InstructionLength measure_operands(const uint8_t *bytes, size_t modrm_at, bool has_immediate)
{
	InstructionLength length = { 0 };
	size_t at = modrm_at + 1;
	unsigned mode = bytes[modrm_at] >> 6, base = bytes[modrm_at] & 7;
	if (mode == 0 && base == 5)
		length.displacement_offset = at;
	if (mode != 3 && base == 4)
		base = bytes[at++] & 7;
	if (mode == 2 || (mode == 0 && base == 5))
		at += 4;
	length.size = at + (mode == 1) + has_immediate;
	return length;
}

static bool takes_immediate(unsigned map, uint8_t opcode)
{
	if (map != MAP_0F)
		return map == MAP_0F3A;
	return (opcode >= 0x70 && opcode <= 0x73) || opcode == 0xc2 ||
	       (opcode >= 0xc4 && opcode <= 0xc6);
}

static InstructionLength measure_vector(const uint8_t *bytes, size_t at)
{
	uint8_t kind = bytes[at];
	unsigned map = kind == VEX2 ? MAP_0F : bytes[at + 1] & (kind == VEX3 ? 0x1f : 0x07);
	bool is_half_precision = kind == EVEX && (map == MAP_FP16 || map == MAP_FP16_MORE);
	if ((map < MAP_0F || map > MAP_0F3A) && !is_half_precision)
		return unknown_length;
	at += kind == VEX2 ? 2 : kind == VEX3 ? 3 : 4;
	if (kind != EVEX && map == MAP_0F && bytes[at] == VZEROUPPER)
		return (InstructionLength){ .size = at + 1 };
	return measure_operands(bytes, at + 1, takes_immediate(map, bytes[at]));
}

/* `at` is just after the escape byte. */
static InstructionLength measure_escaped(const uint8_t *bytes, size_t at)
{
	switch (bytes[at]) {
	case 0x38:
	case 0x3a:
		return measure_operands(bytes, at + 2, bytes[at] == 0x3a);
	case 0x1c: /* cldemote */
	case 0x1e: /* endbr64, rdssp */
	case 0xae: /* incssp, umwait */
	case 0xc7: /* rdpid */
		return measure_operands(bytes, at + 1, false);
	case 0x01: /* serialize, rdpkru, wrpkru */
		if (bytes[at + 1] == 0xe8 || bytes[at + 1] == 0xee || bytes[at + 1] == 0xef)
			return (InstructionLength){ .size = at + 2 };
		return unknown_length;
	default:
		return unknown_length;
	}
}

InstructionLength instruction_measure(const uint8_t *bytes, size_t size)
{
	/* Padded, so that only the result needs checking against the size. */
	uint8_t padded[2 * MAX_INSTRUCTION_BYTES] = { 0 };
	size = MIN(size, MAX_INSTRUCTION_BYTES);
	memcpy(padded, bytes, size);

	size_t at = instruction_prefix_size(padded, size);
	InstructionLength length = unknown_length;
	if (padded[at] == VEX2 || padded[at] == VEX3 || padded[at] == EVEX)
		length = measure_vector(padded, at);
	else if (padded[at] == ESCAPE)
		length = measure_escaped(padded, at + 1);
	return length.size <= size ? length : unknown_length;
}
