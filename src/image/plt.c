#include "image/plt.h"

#include <string.h>

#include "image/symbol_table.h"

/* The slot of the global offset table that a stub jumps through, or 0. These are matched as
 * bytes because the disassembler is set up for 64-bit code only. */
static uint64_t slot_of_stub(Image *image, Range stub)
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

static const char *target_of_slot(Image *image, uint64_t slot)
{
	static const char key;
	GArray *relocations = image_attachment(image, &key);
	if (!relocations) {
		relocations = image_relocations(image);
		image_attach(image, &key, relocations, (GDestroyNotify)g_array_unref);
	}
	for (guint i = relocations->len; i-- > 0;) {
		const Relocation *relocation = &g_array_index(relocations, Relocation, i);
		if (relocation->address != slot)
			continue;
		if (!relocation->symbol) {
			const Symbol *ifunc = image_symbol_at(image, relocation->addend);
			return ifunc ? ifunc->name : NULL;
		}
		SymbolTable table = image_dynamic_symbol_table(image);
		GElf_Sym entry;
		return symbol_table_entry(&table, relocation->symbol, &entry);
	}
	return NULL;
}

/* Stubs of 8 bytes are a bare jump and a two-byte nop. Linkers leave sh_entsize unreliable. */
static uint64_t stub_size(Image *image, Range section)
{
	const uint8_t *bytes = image_bytes(image, section.address, 8);
	return bytes && bytes[0] == 0xff && memcmp(bytes + 6, "\x66\x90", 2) == 0 ? 8 : 16;
}

bool image_plt_stub_at(Image *image, uint64_t address, Range *stub, const char **target)
{
	static const char *const names[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		Range section;
		if (!image_section(image, names[i], &section) || !range_contains(section, address))
			continue;
		uint64_t size = stub_size(image, section);
		*stub = (Range){ address - (address - section.address) % size, size };
		uint64_t slot = slot_of_stub(image, *stub);
		*target = slot ? target_of_slot(image, slot) : NULL;
		return true;
	}
	return false;
}

const char *image_callee_of(Image *image, const Instruction *call)
{
	if (!call->target)
		return call->memory_operand ? target_of_slot(image, call->memory_operand) : NULL;
	Range stub;
	const char *name;
	if (image_plt_stub_at(image, call->target, &stub, &name))
		return name;
	const Symbol *symbol = image_symbol_at(image, call->target);
	return symbol && symbol->address == call->target ? symbol->name : NULL;
}

/* A resolver returns one of the addresses that it loads. */
static void add_implementations(GHashTable *ifuncs, Image *image, const Symbol *resolver)
{
	enum { MAX_RESOLVER_BYTES = 1024 };
	size_t size = MIN(resolver->size, MAX_RESOLVER_BYTES);
	const uint8_t *bytes = image_bytes(image, resolver->address, size);
	Instruction instruction;
	for (size_t at = 0;
	     bytes && at < size &&
	     instruction_decode(bytes + at, size - at, resolver->address + at, &instruction);
	     at += instruction.size) {
		if (strcmp(instruction.mnemonic, "lea") != 0 || !instruction.memory_operand)
			continue;
		void *start = GSIZE_TO_POINTER(instruction.memory_operand);
		const Symbol *rival = g_hash_table_lookup(ifuncs, start);
		if (!rival || symbol_compare_aliases(resolver, rival, NULL) > 0)
			g_hash_table_insert(ifuncs, start, (void *)resolver);
	}
}

const Symbol *image_ifunc_implemented_at(Image *image, uint64_t start)
{
	enum { MAX_RESOLVERS = 4096 };
	static const char key;
	GHashTable *ifuncs = image_attachment(image, &key);
	if (!ifuncs) {
		ifuncs = g_hash_table_new(NULL, NULL);
		image_attach(image, &key, ifuncs, (GDestroyNotify)g_hash_table_unref);
		size_t count, resolvers = 0;
		const Symbol *symbols = image_symbols(image, &count);
		for (size_t i = 0; i < count && image_machine(image) == MACHINE_IN_ELF; i++)
			if (symbols[i].is_resolver && resolvers++ < MAX_RESOLVERS)
				add_implementations(ifuncs, image, &symbols[i]);
	}
	return g_hash_table_lookup(ifuncs, GSIZE_TO_POINTER(start));
}
