#include "image/unwind_table_entry.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "image/unwind_table_reader.h"

enum { ENCODING_FORMAT = 0x0f, ENCODING_BASE = 0x70, MAX_AUGMENTATION_LETTERS = 8 };

uint64_t cfi_read_encoded(CfiReader *reader, uint8_t encoding)
{
	switch (encoding & ENCODING_FORMAT) {
	case DW_EH_PE_absptr:
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return cfi_read_unsigned(reader, 8);
	case DW_EH_PE_udata4:
		return cfi_read_unsigned(reader, 4);
	case DW_EH_PE_sdata4:
		return (uint64_t)(int32_t)cfi_read_unsigned(reader, 4);
	case DW_EH_PE_udata2:
		return cfi_read_unsigned(reader, 2);
	case DW_EH_PE_uleb128:
		return cfi_read_uleb(reader);
	default:
		reader->failed = true;
		return 0;
	}
}

/* A null pointer stays null, whatever it is relative to. */
static uint64_t read_pointer(const CfiSection *section, CfiReader *reader, uint8_t encoding)
{
	uint64_t place = section->address + (reader->at - section->bytes);
	uint64_t value = cfi_read_encoded(reader, encoding);
	if ((encoding & ENCODING_BASE) == DW_EH_PE_pcrel)
		return value ? place + value : 0;
	return encoding & ENCODING_BASE ? 0 : value;
}

typedef struct {
	uint8_t code_encoding, handler_table_encoding;
	bool is_signal_trampoline;
} Augmentation;

static bool parse_augmentation(const Dwarf_CIE *cie, Augmentation *parsed)
{
	const char *letters = cie->augmentation;
	*parsed = (Augmentation){ DW_EH_PE_absptr, DW_EH_PE_omit, strcmp(letters, "S") == 0 };
	if (letters[0] != 'z')
		return parsed->is_signal_trampoline || !letters[0];
	if (strnlen(letters, MAX_AUGMENTATION_LETTERS) == MAX_AUGMENTATION_LETTERS)
		return false;

	CfiReader data = { cie->augmentation_data, cie->initial_instructions };
	for (const char *letter = letters + 1; *letter; letter++) {
		if (*letter == 'R')
			parsed->code_encoding = cfi_read_unsigned(&data, 1);
		else if (*letter == 'L')
			parsed->handler_table_encoding = cfi_read_unsigned(&data, 1);
		else if (*letter == 'P')
			cfi_read_encoded(&data, cfi_read_unsigned(&data, 1));
		else if (*letter == 'S')
			parsed->is_signal_trampoline = true;
		else if (*letter != 'B' && *letter != 'G') /* AArch64's second key, and its tags */
			return false;
	}
	return !data.failed;
}

static bool read_raw(const CfiSection *section, uint64_t offset, Dwarf_CFI_Entry *raw,
		     uint64_t *next)
{
	static const unsigned char ident[EI_NIDENT] = {
		[EI_CLASS] = ELFCLASS64, [EI_DATA] = ELFDATA2LSB
	};
	Elf_Data data = { .d_buf = (void *)section->bytes, .d_size = section->size };
	Dwarf_Off following = section->size;
	bool found = offset < section->size && dwarf_next_cfi(ident, &data, section->is_eh_frame,
							      offset, &following, raw) == 0;
	*next = following > offset && following < section->size ? following : section->size;
	return found;
}

static bool is_inside(const CfiSection *section, const uint8_t *start, const uint8_t *end)
{
	return section->bytes <= start && start <= end && end <= section->bytes + section->size;
}

bool cfi_entry_at(const CfiSection *section, uint64_t offset, UnwindEntry *entry, uint64_t *next)
{
	Dwarf_CFI_Entry own, common;
	uint64_t unused;
	if (!read_raw(section, offset, &own, next) || dwarf_cfi_cie_p(&own) ||
	    !read_raw(section, own.fde.CIE_pointer, &common, &unused) || !dwarf_cfi_cie_p(&common))
		return false;

	const Dwarf_CIE *cie = &common.cie;
	Augmentation augmentation;
	if (!is_inside(section, own.fde.start, own.fde.end) ||
	    !is_inside(section, cie->initial_instructions, cie->initial_instructions_end) ||
	    !parse_augmentation(cie, &augmentation))
		return false;

	CfiReader reader = { own.fde.start, own.fde.end };
	entry->code.address = read_pointer(section, &reader, augmentation.code_encoding);
	entry->code.size = cfi_read_encoded(&reader, augmentation.code_encoding);
	uint64_t extra_size = cie->augmentation[0] == 'z' ? cfi_read_uleb(&reader) : 0;
	CfiReader extra = reader;
	cfi_skip(&reader, extra_size);
	entry->handler_table = read_pointer(section, &extra, augmentation.handler_table_encoding);

	entry->is_signal_trampoline = augmentation.is_signal_trampoline;
	entry->code_alignment = cie->code_alignment_factor;
	entry->data_alignment = cie->data_alignment_factor;
	entry->return_register = cie->return_address_register;
	entry->initial_program =
		(CfiProgram){ cie->initial_instructions,
			      cie->initial_instructions_end - cie->initial_instructions };
	entry->program = (CfiProgram){ reader.at, reader.end - reader.at };
	/* Linkers leave the entries of discarded functions at address 0. */
	return !reader.failed && entry->code.address &&
	       entry->code.address + entry->code.size > entry->code.address;
}
