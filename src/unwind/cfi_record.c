#include "unwind/cfi_record.h"

#include <dwarf.h>

#include "arch/snapshot.h"
#include "image/unwind_table_reader.h"

enum { MAX_PROGRAM_BYTES = 1 << 20, MAX_REMEMBERED_STATES = 64, MAX_ALIGNMENT = 63 };
/* These say that the return address is signed from here on, or no longer. libunwind 1.6 stops at
 * them, and every address loses its signature anyway. */
enum { TOGGLE_SIGNING_WITH_PC = 0x2c, TOGGLE_SIGNING = 0x2d };

/* Left out: branches, which can loop for ever, and division, which libunwind lets overflow. */
static bool skip_operation(CfiReader *reader)
{
	uint8_t operation = cfi_read_unsigned(reader, 1);
	if (operation >= DW_OP_const1u && operation <= DW_OP_const8s)
		cfi_skip(reader, 1u << (operation - DW_OP_const1u) / 2);
	else if ((operation >= DW_OP_breg0 &&
		  operation <= MIN(DW_OP_breg0 + REGISTER_PC, DW_OP_breg31)) ||
		 operation == DW_OP_constu || operation == DW_OP_consts ||
		 operation == DW_OP_plus_uconst)
		cfi_read_uleb(reader);
	else if (operation == DW_OP_pick || operation == DW_OP_deref_size)
		cfi_skip(reader, 1);
	else
		return operation == DW_OP_deref || operation == DW_OP_nop ||
		       (operation >= DW_OP_dup && operation <= DW_OP_ne && operation != DW_OP_div &&
			operation != DW_OP_bra && operation != DW_OP_xderef) ||
		       (operation >= DW_OP_lit0 && operation <= DW_OP_lit31);
	return true;
}

static bool skip_expression(CfiReader *reader)
{
	uint64_t size = cfi_read_uleb(reader);
	const uint8_t *start = cfi_skip(reader, size);
	if (!start)
		return false;
	CfiReader expression = { start, start + size };
	while (expression.at < expression.end)
		if (!skip_operation(&expression) || expression.failed)
			return false;
	return size > 0;
}

/* A digit is a number of that many bytes, n a LEB128 number, and e an expression. */
static const char *operands_of(uint8_t opcode)
{
	static const char *const operands[DW_CFA_advance_loc] = {
		[DW_CFA_nop] = "",
		[DW_CFA_advance_loc1] = "1",
		[DW_CFA_advance_loc2] = "2",
		[DW_CFA_advance_loc4] = "4",
		[DW_CFA_offset_extended] = "nn",
		[DW_CFA_restore_extended] = "n",
		[DW_CFA_undefined] = "n",
		[DW_CFA_same_value] = "n",
		[DW_CFA_register] = "nn",
		[DW_CFA_remember_state] = "",
		[DW_CFA_restore_state] = "",
		[DW_CFA_def_cfa] = "nn",
		[DW_CFA_def_cfa_register] = "n",
		[DW_CFA_def_cfa_offset] = "n",
		[DW_CFA_def_cfa_expression] = "e",
		[DW_CFA_expression] = "ne",
		[DW_CFA_offset_extended_sf] = "nn",
		[DW_CFA_def_cfa_sf] = "nn",
		[DW_CFA_def_cfa_offset_sf] = "n",
		[DW_CFA_val_expression] = "ne",
		[TOGGLE_SIGNING_WITH_PC] = "",
		[TOGGLE_SIGNING] = "",
		[DW_CFA_GNU_args_size] = "n",
		[DW_CFA_GNU_negative_offset_extended] = "nn",
	};
	if (opcode < DW_CFA_advance_loc)
		return operands[opcode];
	return opcode >= DW_CFA_offset && opcode < DW_CFA_restore ? "n" : "";
}

static bool skip_operands(CfiReader *reader, const char *operands)
{
	for (; *operands; operands++) {
		if (*operands == 'n')
			cfi_read_uleb(reader);
		else if (*operands != 'e')
			cfi_skip(reader, *operands - '0');
		else if (!skip_expression(reader))
			return false;
	}
	return !reader->failed;
}

static bool program_is_safe(CfiProgram program, bool *defines_cfa)
{
	if (program.size > MAX_PROGRAM_BYTES)
		return false;
	CfiReader reader = { program.start, program.start + program.size };
	int remembered = 0;
	while (reader.at < reader.end) {
		uint8_t opcode = cfi_read_unsigned(&reader, 1);
		const char *operands = operands_of(opcode);
		remembered += (opcode == DW_CFA_remember_state) - (opcode == DW_CFA_restore_state);
		if (!operands || !skip_operands(&reader, operands) || remembered < 0 ||
		    remembered > MAX_REMEMBERED_STATES)
			return false;
		*defines_cfa |= opcode == DW_CFA_def_cfa || opcode == DW_CFA_def_cfa_sf ||
				opcode == DW_CFA_def_cfa_expression;
	}
	return true;
}

bool cfi_is_safe(const UnwindEntry *entry)
{
	bool defines_cfa = false;
	return entry->return_register < REGISTER_COUNT && entry->code_alignment <= MAX_ALIGNMENT &&
	       entry->data_alignment >= -MAX_ALIGNMENT && entry->data_alignment <= MAX_ALIGNMENT &&
	       program_is_safe(entry->initial_program, &defines_cfa) &&
	       program_is_safe(entry->program, &defines_cfa) && defines_cfa;
}

static void append_number(GByteArray *record, uint64_t number, size_t size)
{
	g_byte_array_append(record, (const uint8_t *)&number, size);
}

static void append_program(GByteArray *record, CfiProgram program)
{
	g_byte_array_append(record, program.start, program.size);
	uint8_t *copy = record->data + record->len - program.size;
	for (CfiReader reader = { copy, copy + program.size }; reader.at < reader.end;) {
		uint8_t *opcode = copy + (cfi_skip(&reader, 1) - copy);
		if (*opcode == TOGGLE_SIGNING || *opcode == TOGGLE_SIGNING_WITH_PC)
			*opcode = DW_CFA_nop;
		skip_operands(&reader, operands_of(*opcode));
	}
}

GByteArray *cfi_record_new(const UnwindEntry *entry)
{
	const uint8_t cie[] = {
		0,
		0,
		0,
		0, /* the mark of a CIE */
		1,
		0, /* version 1, no augmentation */
		entry->code_alignment,
		entry->data_alignment & 0x7f,
		entry->return_register,
	};
	size_t cie_size = sizeof(cie) + entry->initial_program.size;
	GByteArray *record = g_byte_array_new();
	append_number(record, 0, 4);
	append_number(record, CFI_INDEX_BYTES + 4 + cie_size, 4);

	append_number(record, cie_size, 4);
	g_byte_array_append(record, cie, sizeof(cie));
	append_program(record, entry->initial_program);

	append_number(record, 4 + 8 + 8 + entry->program.size, 4);
	append_number(record, record->len - CFI_INDEX_BYTES, 4);
	append_number(record, entry->code.address, 8);
	append_number(record, entry->code.size, 8);
	append_program(record, entry->program);
	append_number(record, 0, 8);
	return record;
}
