#include "image/plt.h"

#include <string.h>

#include "image/plt_stubs.h"
#include "image/symbol_table.h"

static const char *const sections[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };

static const GArray *relocations_of(Image *image)
{
	static const char key;
	GArray *relocations = image_attachment(image, &key);
	if (!relocations) {
		relocations = image_relocations(image);
		image_attach(image, &key, relocations, (GDestroyNotify)g_array_unref);
	}
	return relocations;
}

static const char *target_of_slot(Image *image, uint64_t slot)
{
	const GArray *relocations = relocations_of(image);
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

static bool find_section(Image *image, uint64_t address, Range *section)
{
	for (size_t i = 0; i < G_N_ELEMENTS(sections); i++)
		if (image_section(image, sections[i], section) && range_contains(*section, address))
			return true;
	return false;
}

bool image_is_in_plt(Image *image, uint64_t address)
{
	return find_section(image, address, &(Range){ 0 });
}

bool image_plt_stub_at(Image *image, uint64_t address, Range *stub, const char **target)
{
	Range section;
	if (!find_section(image, address, &section))
		return false;
	*stub = plt_stub_around(image, section, address);
	uint64_t slot = plt_slot_of_stub(image, *stub);
	*target = slot ? target_of_slot(image, slot) : NULL;
	return true;
}

static GHashTable *slots_of_symbol(Image *image, const char *name)
{
	GHashTable *slots = g_hash_table_new(NULL, NULL);
	const GArray *relocations = relocations_of(image);
	SymbolTable table = image_dynamic_symbol_table(image);
	for (guint i = 0; i < relocations->len; i++) {
		const Relocation *relocation = &g_array_index(relocations, Relocation, i);
		GElf_Sym entry;
		if (relocation->symbol &&
		    !g_strcmp0(symbol_table_entry(&table, relocation->symbol, &entry), name))
			g_hash_table_add(slots, GSIZE_TO_POINTER(relocation->address));
	}
	return slots;
}

GArray *image_plt_stubs_to(Image *image, const char *name)
{
	GArray *stubs = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	g_autoptr(GHashTable) slots = slots_of_symbol(image, name);
	for (size_t i = 0; i < G_N_ELEMENTS(sections) && g_hash_table_size(slots); i++) {
		Range section, stub;
		if (!image_section(image, sections[i], &section) ||
		    !image_bytes(image, section.address, section.size))
			continue;
		for (uint64_t at = section.address; range_contains(section, at);
		     at = range_end(stub)) {
			stub = plt_stub_around(image, section, at);
			if (g_hash_table_contains(slots,
						  GSIZE_TO_POINTER(plt_slot_of_stub(image, stub))))
				g_array_append_val(stubs, stub.address);
		}
	}
	return stubs;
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
		if (!instruction.loads_address || !instruction.memory_operand)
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
