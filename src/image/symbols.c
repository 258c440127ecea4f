#include "image/symbols.h"

#include <string.h>

#include "image/symbol_table.h"

/* How many symbols before an address may be aliases, or lie inside the one that covers it. */
enum { MAX_OVERLAPPING = 256 };

typedef struct {
	GArray *tables; /* of SymbolTable, the dynamic one first */
	GArray *extra; /* of Symbol */
	GHashTable *by_name; /* the lookups so far, misses too */
	GHashTable *imports; /* the same, from a name to whether it is imported */
	GArray *by_address; /* of Symbol; NULL until needed */
	GPtrArray *found, *sorted, *debug_files; /* own what has been handed out */
} Symbols;

static void symbols_free(void *data)
{
	Symbols *symbols = data;
	g_array_unref(symbols->tables);
	g_array_unref(symbols->extra);
	g_hash_table_unref(symbols->by_name);
	g_hash_table_unref(symbols->imports);
	g_ptr_array_unref(symbols->found);
	g_ptr_array_unref(symbols->sorted);
	g_ptr_array_unref(symbols->debug_files);
	g_free(symbols);
}

static void forget_lookups(Symbols *symbols)
{
	symbols->by_address = NULL;
	g_hash_table_remove_all(symbols->by_name);
}

static void add_table(Symbols *symbols, SymbolTable table)
{
	if (table.count) {
		g_array_append_val(symbols->tables, table);
		forget_lookups(symbols);
	}
}

static Symbols *symbols_of(Image *image)
{
	static const char key;
	Symbols *symbols = image_attachment(image, &key);
	if (symbols)
		return symbols;
	symbols = g_new(Symbols, 1);
	*symbols = (Symbols){
		.tables = g_array_new(FALSE, FALSE, sizeof(SymbolTable)),
		.extra = g_array_new(FALSE, FALSE, sizeof(Symbol)),
		.by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
		.imports = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
		.found = g_ptr_array_new_with_free_func(g_free),
		.sorted = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref),
		.debug_files = g_ptr_array_new_with_free_func((GDestroyNotify)image_unref),
	};
	add_table(symbols, image_dynamic_symbol_table(image));
	add_table(symbols, image_full_symbol_table(image));
	image_attach(image, &key, symbols, symbols_free);
	return symbols;
}

void image_add_symbols_of(Image *image, Image *debug_file)
{
	Symbols *symbols = symbols_of(image);
	g_ptr_array_add(symbols->debug_files, image_ref(debug_file));
	add_table(symbols, image_full_symbol_table(debug_file));
}

void image_add_symbols(Image *image, GArray *added)
{
	Symbols *symbols = symbols_of(image);
	g_array_append_vals(symbols->extra, added->data, added->len);
	g_array_unref(added);
	forget_lookups(symbols);
}

bool image_is_stripped(Image *image)
{
	const Symbols *symbols = symbols_of(image);
	guint count = symbols->tables->len;
	return !count || g_array_index(symbols->tables, SymbolTable, count - 1).is_dynamic;
}

static bool is_definition(const GElf_Sym *entry)
{
	int type = GELF_ST_TYPE(entry->st_info);
	return entry->st_shndx != SHN_UNDEF && entry->st_shndx != SHN_ABS && type != STT_SECTION &&
	       type != STT_FILE;
}

static Symbol symbol_from(const SymbolTable *table, size_t index, const GElf_Sym *entry)
{
	int type = GELF_ST_TYPE(entry->st_info);
	return (Symbol){
		.name = table->strings + entry->st_name,
		.address = entry->st_value,
		.size = entry->st_size,
		.is_function = type == STT_FUNC || type == STT_GNU_IFUNC,
		.is_resolver = type == STT_GNU_IFUNC,
		.is_exported = table->is_dynamic && !symbol_table_is_obsolete(table, index),
		.is_local = GELF_ST_BIND(entry->st_info) == STB_LOCAL,
		.is_weak = GELF_ST_BIND(entry->st_info) == STB_WEAK,
	};
}

static int visibility(const Symbol *symbol)
{
	return 2 * symbol->is_exported + !symbol->is_local;
}

static void search_table(const SymbolTable *table, const char *name, Symbol *best)
{
	size_t length = strlen(name) + (g_str_has_suffix(name, "*") ? -1 : 1);
	for (size_t i = 0; i < table->count; i++) {
		GElf_Sym entry;
		const char *candidate = symbol_table_entry(table, i, &entry);
		if (!candidate || !is_definition(&entry) || strncmp(candidate, name, length) != 0)
			continue;
		Symbol symbol = symbol_from(table, i, &entry);
		if (!best->name || visibility(&symbol) > visibility(best))
			*best = symbol;
	}
}

const Symbol *image_symbol_named(Image *image, const char *name)
{
	Symbols *symbols = symbols_of(image);
	void *known = NULL;
	if (g_hash_table_lookup_extended(symbols->by_name, name, NULL, &known))
		return known;

	Symbol best = { 0 };
	for (guint i = 0; i < symbols->tables->len && !best.is_exported; i++)
		search_table(&g_array_index(symbols->tables, SymbolTable, i), name, &best);
	for (guint i = 0; i < symbols->extra->len && !best.name; i++)
		if (strcmp(g_array_index(symbols->extra, Symbol, i).name, name) == 0)
			best = g_array_index(symbols->extra, Symbol, i);
	if (best.name) {
		known = g_memdup2(&best, sizeof best);
		g_ptr_array_add(symbols->found, known);
	}
	g_hash_table_insert(symbols->by_name, g_strdup(name), known);
	return known;
}

static bool table_imports(const SymbolTable *table, const char *name)
{
	for (size_t i = 0; i < table->count; i++) {
		GElf_Sym entry;
		const char *candidate = symbol_table_entry(table, i, &entry);
		if (candidate && entry.st_shndx == SHN_UNDEF && strcmp(candidate, name) == 0)
			return true;
	}
	return false;
}

bool image_links_to(Image *image, const char *name)
{
	Symbols *symbols = symbols_of(image);
	const SymbolTable *first = (SymbolTable *)symbols->tables->data;
	/* A static program that can be moved has a table in which nothing has a name. */
	GElf_Sym last;
	if (!symbols->tables->len || !first->is_dynamic ||
	    !symbol_table_entry(first, first->count - 1, &last))
		return image_symbol_named(image, name);
	if (!g_hash_table_contains(symbols->imports, name))
		g_hash_table_insert(symbols->imports, g_strdup(name),
				    GINT_TO_POINTER(table_imports(first, name)));
	return g_hash_table_lookup(symbols->imports, name);
}

static void add_placed_symbols(GArray *list, Image *image, const SymbolTable *table)
{
	for (size_t i = 0; i < table->count; i++) {
		GElf_Sym entry;
		if (!symbol_table_entry(table, i, &entry) || !is_definition(&entry) ||
		    GELF_ST_TYPE(entry.st_info) == STT_TLS)
			continue;
		Symbol symbol = symbol_from(table, i, &entry);
		/* Assembly often leaves out .type. The markers that tools add are hidden, or
		 * begin with a dollar. */
		if (GELF_ST_TYPE(entry.st_info) == STT_NOTYPE) {
			const Segment *segment = image_segment_at(image, symbol.address);
			symbol.is_function = *symbol.name != '$' && segment &&
					     (segment->flags & PF_X) &&
					     GELF_ST_VISIBILITY(entry.st_other) == STV_DEFAULT;
		}
		if (symbol.is_function || symbol.size)
			g_array_append_val(list, symbol);
	}
}

static int compare_addresses(const void *a, const void *b)
{
	return COMPARE(((const Symbol *)a)->address, ((const Symbol *)b)->address);
}

const Symbol *image_symbols(Image *image, size_t *count)
{
	Symbols *symbols = symbols_of(image);
	if (!symbols->by_address) {
		GArray *list = g_array_copy(symbols->extra);
		for (guint i = 0; i < symbols->tables->len; i++)
			add_placed_symbols(list, image,
					   &g_array_index(symbols->tables, SymbolTable, i));
		g_array_sort(list, compare_addresses);
		g_ptr_array_add(symbols->sorted, list);
		symbols->by_address = list;
	}
	*count = symbols->by_address->len;
	return (const Symbol *)symbols->by_address->data;
}

int symbol_compare_aliases(const Symbol *a, const Symbol *b, const char *preferred)
{
	int order = COMPARE(a->is_exported, b->is_exported);
	if (!order)
		order = COMPARE(strspn(b->name, "_"), strspn(a->name, "_"));
	if (!order)
		order = COMPARE(b->is_local, a->is_local);
	if (!order)
		order = COMPARE(b->is_weak, a->is_weak);
	if (!order && preferred)
		order = COMPARE(!strcmp(a->name, preferred), !strcmp(b->name, preferred));
	if (!order)
		order = COMPARE(strlen(b->name), strlen(a->name));
	return order ? order : strcmp(b->name, a->name);
}

static size_t count_up_to(const Symbol *symbols, size_t count, uint64_t address)
{
	return count_leading(i, count, symbols[i].address <= address);
}

const Symbol *image_symbol_at_preferring(Image *image, uint64_t address, const char *preferred)
{
	size_t count;
	const Symbol *symbols = image_symbols(image, &count);
	size_t end = count_up_to(symbols, count, address);
	const Symbol *best = NULL, *label = NULL;
	for (size_t i = end; i-- > 0 && end - i <= MAX_OVERLAPPING;) {
		const Symbol *symbol = &symbols[i];
		if (best && symbol->address != best->address)
			break;
		if (address - symbol->address >= MAX(symbol->size, 1))
			continue;
		const Symbol **choice = symbol->size ? &best : &label;
		if (!*choice || symbol_compare_aliases(symbol, *choice, preferred) > 0)
			*choice = symbol;
	}
	return best ? best : label;
}

const Symbol *image_symbol_at(Image *image, uint64_t address)
{
	return image_symbol_at_preferring(image, address, NULL);
}

const Symbol *image_label_before(Image *image, uint64_t address, Range *code)
{
	size_t count;
	const Symbol *symbols = image_symbols(image, &count);
	size_t next = count_up_to(symbols, count, address);
	if (next == 0 || next == count || image_is_stripped(image))
		return NULL;
	const Symbol *label = image_symbol_at(image, symbols[next - 1].address);
	if (!label || label->size ||
	    image_segment_at(image, label->address) != image_segment_at(image, address))
		return NULL;
	*code = (Range){ label->address, symbols[next].address - label->address };
	return label;
}
