#include "image/plt_stubs.h"

#include <string.h>

/* They are matched as bytes because the disassembler is set up for 64-bit code only. */
uint64_t plt_slot_of_stub(Image *image, Range stub)
{
	enum { JUMP_BYTES = 6, THROUGH_ADDRESS = 0x25, THROUGH_EBX = 0xa3 };
	const uint8_t *bytes = image_bytes(image, stub.address, stub.size);
	size_t at = 0;
	if (!bytes)
		return 0;
	if (memcmp(bytes, "\xf3\x0f\x1e", 3) == 0) /* endbr */
		at += 4;
	if (memcmp(bytes + at, "\x41\xbb", 2) == 0) /* mold's mov $index, %r11d */
		at += 6;
	if (at < stub.size && bytes[at] == 0xf2) /* bnd */
		at++;
	if (at + JUMP_BYTES > stub.size || bytes[at] != 0xff)
		return 0;
	int32_t operand;
	memcpy(&operand, bytes + at + 2, sizeof operand);
	if (bytes[at + 1] == THROUGH_ADDRESS)
		return image_word_size(image) == 8 ? stub.address + at + JUMP_BYTES + operand
						   : (uint32_t)operand;
	Range table;
	if (bytes[at + 1] == THROUGH_EBX &&
	    (image_section(image, ".got.plt", &table) || image_section(image, ".got", &table)))
		return table.address + operand;
	return 0;
}

/* Stubs of 8 bytes are a bare jump and a two-byte nop. Linkers leave sh_entsize unreliable. */
Range plt_stub_around(Image *image, Range section, uint64_t address)
{
	const uint8_t *bytes = image_bytes(image, section.address, 8);
	uint64_t size = bytes && bytes[0] == 0xff && memcmp(bytes + 6, "\x66\x90", 2) == 0 ? 8 : 16;
	return (Range){ address - (address - section.address) % size, size };
}
