#include "image/unwind_table.h"

#include <dwarf.h>

#include "image/elf_copy.h"
#include "image/unwind_table_entry.h"

enum { MAX_SECTION_BYTES = 256 << 20 };

/* .eh_frame_hdr in the one encoding that linkers write. Offsets count from its start. */
typedef struct {
	uint8_t version, section_encoding, count_encoding, row_encoding;
	int32_t section_offset; /* counts from this field */
	uint32_t count;
} Header;

typedef struct {
	int32_t code_offset, entry_offset;
} HeaderRow;

typedef struct {
	uint64_t code_address, entry_offset;
} Row;

typedef struct {
	CfiSection section;
	size_t count;
	/* The linker's index where there is one, else ours. */
	const uint8_t *header_rows;
	uint64_t header_address;
	Row *rows;
	void *copy;
} Table;

static void table_free(void *data)
{
	Table *table = data;
	g_free(table->rows);
	g_free(table->copy);
	g_free(table);
}

static int compare_rows(const void *a, const void *b)
{
	return COMPARE(((const Row *)a)->code_address, ((const Row *)b)->code_address);
}

static void build_index(Table *table)
{
	GArray *rows = g_array_new(FALSE, FALSE, sizeof(Row));
	for (uint64_t offset = 0, next; offset < table->section.size; offset = next) {
		UnwindEntry entry;
		if (cfi_entry_at(&table->section, offset, &entry, &next))
			g_array_append_vals(rows, &(Row){ entry.code.address, offset }, 1);
	}
	g_array_sort(rows, compare_rows);
	table->count = rows->len;
	table->rows = (Row *)g_array_free(rows, FALSE);
}

static bool read_header(Image *image, Header *header, uint64_t *address)
{
	size_t count;
	const Segment *segments = image_segments(image, &count);
	for (size_t i = 0; i < count; i++) {
		if (segments[i].type != PT_GNU_EH_FRAME)
			continue;
		*address = segments[i].address;
		size_t size = MIN(sizeof(*header), segments[i].file_size);
		const uint8_t *bytes = image_bytes(image, *address, size);
		if (!bytes)
			return false;
		memcpy(header, bytes, size);
		return header->version == 1 &&
		       header->section_encoding == (DW_EH_PE_pcrel | DW_EH_PE_sdata4);
	}
	return false;
}

static uint64_t bytes_left_in_segment(Image *image, uint64_t address)
{
	const Segment *segment = image_segment_at(image, address);
	return segment ? segment->file_size - (address - segment->address) : 0;
}

static void load_eh_frame(Image *image, Table *table)
{
	Header header = { 0 };
	bool has_header = read_header(image, &header, &table->header_address);
	Range range;
	if (!image_section(image, ".eh_frame", &range)) {
		if (!has_header)
			return;
		range.address = table->header_address + offsetof(Header, section_offset) +
				header.section_offset;
		range.size = bytes_left_in_segment(image, range.address);
	}
	range.size = MIN(range.size, MAX_SECTION_BYTES);
	const uint8_t *bytes = image_bytes(image, range.address, range.size);
	if (!bytes)
		return;
	table->section = (CfiSection){ bytes, range.size, range.address, true };

	if (has_header && header.count_encoding == DW_EH_PE_udata4 && header.count &&
	    header.count < MAX_SECTION_BYTES / sizeof(HeaderRow) &&
	    header.row_encoding == (DW_EH_PE_datarel | DW_EH_PE_sdata4))
		table->header_rows = image_bytes(image, table->header_address + sizeof(header),
						 header.count * sizeof(HeaderRow));
	if (table->header_rows)
		table->count = header.count;
	else
		build_index(table);
}

static Elf_Data *uncompressed_data(ElfCopy *elf, Elf_Scn *section, const GElf_Shdr *header)
{
	GElf_Chdr compression;
	if (header->sh_size > MAX_SECTION_BYTES || !elf_copy_load_section(elf, header))
		return NULL;
	if (header->sh_flags & SHF_COMPRESSED &&
	    (!gelf_getchdr(section, &compression) || compression.ch_size > MAX_SECTION_BYTES ||
	     elf_compress(section, 0, 0) < 0))
		return NULL;
	return elf_getdata(section, NULL);
}

static void load_debug_frame(Image *image, Table *table)
{
	Range range;
	if (!image_section(image, ".debug_frame", &range))
		return;
	g_autoptr(ElfCopy) elf = elf_copy_new(image);
	GElf_Shdr header;
	const char *name;
	for (Elf_Scn *section = NULL;
	     elf && (section = elf_copy_next_section(elf, section, &header, &name));) {
		if (strcmp(name, ".debug_frame") != 0)
			continue;
		Elf_Data *data = uncompressed_data(elf, section, &header);
		if (data && data->d_buf) {
			table->copy = g_memdup2(data->d_buf, data->d_size);
			table->section = (CfiSection){ table->copy, data->d_size };
			build_index(table);
		}
		return;
	}
}

static Row row_at(const Table *table, size_t index)
{
	if (table->rows)
		return table->rows[index];
	HeaderRow row;
	memcpy(&row, table->header_rows + index * sizeof(row), sizeof(row));
	return (Row){ table->header_address + row.code_offset,
		      table->header_address + row.entry_offset - table->section.address };
}

static bool table_find(const Table *table, uint64_t address, UnwindEntry *entry)
{
	size_t low = count_leading(i, table->count, row_at(table, i).code_address <= address);
	uint64_t next;
	return low > 0 &&
	       cfi_entry_at(&table->section, row_at(table, low - 1).entry_offset, entry, &next) &&
	       range_contains(entry->code, address);
}

typedef enum { EH_FRAME, DEBUG_FRAME } TableKind;

static const Table *table_of(Image *image, TableKind kind)
{
	static const char keys[2];
	Table *table = image_attachment(image, &keys[kind]);
	if (!table) {
		table = g_new0(Table, 1);
		(kind == EH_FRAME ? load_eh_frame : load_debug_frame)(image, table);
		image_attach(image, &keys[kind], table, table_free);
	}
	return table;
}

bool image_unwind_entry(Image *image, uint64_t address, UnwindEntry *entry)
{
	return table_find(table_of(image, EH_FRAME), address, entry) ||
	       table_find(table_of(image, DEBUG_FRAME), address, entry);
}

GArray *image_unwind_entries(Image *image)
{
	GArray *entries = g_array_new(FALSE, FALSE, sizeof(UnwindEntry));
	for (TableKind kind = EH_FRAME; kind <= DEBUG_FRAME; kind++) {
		const Table *table = table_of(image, kind);
		for (size_t i = 0; i < table->count; i++) {
			UnwindEntry entry, other;
			uint64_t next;
			if (cfi_entry_at(&table->section, row_at(table, i).entry_offset, &entry,
					 &next) &&
			    (kind == EH_FRAME ||
			     !table_find(table_of(image, EH_FRAME), entry.code.address, &other)))
				g_array_append_val(entries, entry);
		}
	}
	return entries;
}

bool image_unwind_range(Image *image, uint64_t address, Range *range)
{
	UnwindEntry entry;
	if (!image_unwind_entry(image, address, &entry))
		return false;
	*range = entry.code;
	return true;
}
