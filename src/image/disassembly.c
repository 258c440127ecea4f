#include "image/disassembly.h"

#include <inttypes.h>

#include "image/clone_name.h"
#include "image/plt.h"
#include "image/symbol_table.h"
#include "image/unwind_table.h"

bool image_instruction_at(Image *image, uint64_t address, uint64_t end, Instruction *instruction)
{
	size_t size = MIN(end - address, MAX_INSTRUCTION_BYTES);
	const uint8_t *bytes = NULL;
	while (size && !(bytes = image_bytes(image, address, size)))
		size--;
	if (bytes && instruction_decode(bytes, size, address, instruction))
		return true;
	*instruction = instruction_from_bytes(bytes ? bytes : (const uint8_t *)"",
					      CLAMP(size, 1, SHORTEST_INSTRUCTION_BYTES), address);
	return false;
}

bool image_next_instruction(Image *image, Range *rest, Instruction *instruction)
{
	if (!rest->size)
		return false;
	image_instruction_at(image, rest->address, range_end(*rest), instruction);
	rest->address += instruction->size;
	rest->size -= instruction->size;
	return true;
}

bool image_function_at(Image *image, uint64_t address, Range *code)
{
	const Symbol *symbol = image_symbol_at(image, address);
	if (symbol && symbol->is_function && symbol->size)
		*code = (Range){ symbol->address, symbol->size };
	else if (!image_unwind_range(image, address, code))
		return false;
	return image_bytes(image, code->address, code->size);
}

bool symbol_is_label(Image *image, const Symbol *symbol)
{
	static const char key;
	if (symbol->size)
		return false;
	GHashTable *typed = image_attachment(image, &key);
	if (!typed) {
		typed = g_hash_table_new(NULL, NULL);
		image_attach(image, &key, typed, (GDestroyNotify)g_hash_table_unref);
		const SymbolTable tables[] = { image_full_symbol_table(image),
					       image_dynamic_symbol_table(image) };
		GElf_Sym entry;
		for (const SymbolTable *table = tables; table < tables + G_N_ELEMENTS(tables);
		     table++)
			for (size_t i = 0; i < table->count; i++)
				if (symbol_table_entry(table, i, &entry) && !entry.st_size &&
				    GELF_ST_TYPE(entry.st_info) == STT_FUNC)
					g_hash_table_add(typed, GSIZE_TO_POINTER(entry.st_value));
	}
	return !g_hash_table_contains(typed, GSIZE_TO_POINTER(symbol->address));
}

static char *name_of_address(Image *image, uint64_t address, bool is_code)
{
	const Symbol *symbol = image_symbol_at(image, address);
	Range stub;
	const char *target = NULL;
	if (is_code && image_plt_stub_at(image, address, &stub, &target) && target) {
		g_autofree char *callee = clone_name(target);
		return g_strconcat(callee, "@plt", NULL);
	}
	if (!symbol)
		return NULL;
	g_autofree char *name = clone_name(symbol->name);
	if (address == symbol->address)
		return g_steal_pointer(&name);
	return g_strdup_printf("%s+0x%" PRIx64, name, address - symbol->address);
}

char *image_instruction_text(Image *image, const Instruction *instruction)
{
	g_autofree char *text = instruction_text(instruction);
	uint64_t address = instruction->target ? instruction->target : instruction->memory_operand;
	g_autofree char *name =
		address ? name_of_address(image, address, instruction->target) : NULL;
	return name ? g_strdup_printf("%s <%s>", text, name) : g_steal_pointer(&text);
}
