/* An image's machine code, as instructions. */
#pragma once

#include "arch/instruction.h"
#include "image/symbols.h"

/* What cannot be decoded before `end` comes back as one byte, with false. */
bool image_instruction_at(Image *image, uint64_t address, uint64_t end, Instruction *instruction);

/* Decodes `rest` from its start on, as if it held no data, and shortens it. Past bytes that cannot
 * be decoded the results may be out of step with the real instructions. */
bool image_next_instruction(Image *image, Range *rest, Instruction *instruction);

/* The function around an address, by its symbol or else its unwind entry. */
bool image_function_at(Image *image, uint64_t address, Range *code);

/* Whether a symbol has neither a size nor the type of a function, and so might be data. */
bool symbol_is_label(Image *image, const Symbol *symbol);

/* With what it refers to, as in "call 0x1030 <getpid@plt>". Call image_load_debug_info first. */
char *image_instruction_text(Image *image, const Instruction *instruction);
