#include "image/go_layout.h"

#include <string.h>

#include "image/symbol_table.h"

#define MAGIC_1_18 0xfffffff0u
#define MAGIC_1_20 0xfffffff1u

/* The words of the table's header, after its first eight bytes. */
enum { FUNCTION_COUNT, FILE_COUNT, TEXT, NAMES, UNITS, FILES, PC_VALUES, FUNCTIONS, HEADER_WORDS };

static bool read_header(GoLayout *table, uint64_t address)
{
	size_t word = image_word_size(table->image);
	uint64_t magic;
	image_read_number(table->image, address, 4, &magic);
	const uint8_t *bytes = image_bytes(table->image, address, 8 + HEADER_WORDS * word);
	if ((magic != MAGIC_1_18 && magic != MAGIC_1_20) || !bytes || bytes[4] || bytes[5] ||
	    !bytes[6] || bytes[7] != word)
		return false;
	uint64_t header[HEADER_WORDS] = { 0 };
	for (size_t i = 0; i < HEADER_WORDS; i++) {
		memcpy(&header[i], bytes + 8 + i * word, word);
		if (i > NAMES && header[i] < header[i - 1])
			return false;
	}
	uint64_t count = header[FUNCTION_COUNT], functions = address + header[FUNCTIONS];
	if (!count || count > UINT32_MAX || !image_bytes(table->image, functions, 8 * count + 4))
		return false;
	*table = (GoLayout){ table->image,
			     address,
			     .is_1_20 = magic == MAGIC_1_20,
			     .quantum = bytes[6],
			     .count = count,
			     .text = header[TEXT],
			     .names = address + header[NAMES],
			     .units = address + header[UNITS],
			     .files = address + header[FILES],
			     .pc_values = address + header[PC_VALUES],
			     .functions = functions };
	return true;
}

static bool find_header(GoLayout *table)
{
	Image *image = table->image;
	Range section;
	if (image_section(image, ".gopclntab", &section) ||
	    image_section(image, ".data.rel.ro.gopclntab", &section))
		return read_header(table, section.address);
	/* The system's linker merges it with its neighbours in position-independent code. */
	if (!image_section(image, ".go.buildinfo", &section) ||
	    !image_section(image, ".data.rel.ro", &section) ||
	    !image_bytes(image, section.address, section.size))
		return false;
	for (uint64_t at = 0; at < section.size; at += 8)
		if (read_header(table, section.address + at))
			return true;
	return false;
}

/* Pointers in data are zero in the file where the linker left them to relocations (lld). */
static uint8_t *relocated_copy(Image *image, Range section)
{
	const uint8_t *bytes = image_bytes(image, section.address, section.size);
	if (!bytes)
		return NULL;
	uint8_t *copy = g_memdup2(bytes, section.size);
	size_t word = image_word_size(image);
	g_autoptr(GArray) relocations = image_relocations(image);
	for (guint i = 0; i < relocations->len; i++) {
		const Relocation *relocation = &g_array_index(relocations, Relocation, i);
		uint64_t offset = relocation->address - section.address;
		if (!relocation->symbol && offset < section.size && word <= section.size - offset)
			memcpy(copy + offset, &relocation->addend, word);
	}
	return copy;
}

/* It starts with the addresses of the table and of the table's names. */
static void find_module_data(GoLayout *table)
{
	Range section;
	if (!image_section(table->image, ".go.module", &section) &&
	    !image_section(table->image, ".noptrdata", &section))
		return;
	size_t word = image_word_size(table->image);
	g_autofree uint8_t *data = relocated_copy(table->image, section);
	for (uint64_t at = 0; data && at + MODULE_WORDS * word <= section.size; at += word) {
		if (memcmp(data + at, &table->address, word) != 0 ||
		    memcmp(data + at + MODULE_NAMES * word, &table->names, word) != 0)
			continue;
		for (size_t i = 0; i < MODULE_WORDS; i++)
			memcpy(&table->module[i], data + at + i * word, word);
		return;
	}
}

GoLayout *image_go_layout(Image *image)
{
	static const char key;
	GoLayout *table = image_attachment(image, &key);
	if (!table) {
		table = g_new0(GoLayout, 1);
		table->image = image;
		image_attach(image, &key, table, g_free);
		if (find_header(table))
			find_module_data(table);
		/* Go 1.26 leaves it out of the header. */
		if (table->module[MODULE_TEXT])
			table->text = table->module[MODULE_TEXT];
	}
	return table->address && table->text ? table : NULL;
}
