#include "count/select.h"

#include <inttypes.h>

#include "image/clone_name.h"
#include "image/demangle.h"
#include "image/near_names.h"
#include "image/symbol_table.h"
#include "image/unwind_table.h"

typedef enum { MATCH_NONE, MATCH_WILDCARD, MATCH_LITERAL } Match;

static Match match_globs(const GPtrArray *globs, const char *const *names, GHashTable *matched)
{
	Match best = MATCH_NONE;
	for_each (char, glob, globs)
		for (const char *const *name = names; *name; name++)
			if (matches_wildcards(glob, *name)) {
				g_hash_table_add(matched, glob);
				best = MAX(best,
					   strpbrk(glob, "*?") ? MATCH_WILDCARD : MATCH_LITERAL);
			}
	return best;
}

static Match match_symbol(const GPtrArray *globs, const char *symbol, GHashTable *matched)
{
	if (!globs->len)
		return MATCH_NONE;
	g_autofree char *base = clone_origin(symbol);
	g_autofree char *name = demangle_short(base), *full_name = demangle_full(base);
	g_autofree char *shown = *clone_suffix(symbol) ? clone_name(symbol) : NULL;
	return match_globs(globs, (const char *[]){ symbol, base, name, full_name, shown, NULL },
			   matched);
}

/* "libc.so.6" is also "libc.so" and "libc", and a file is also any path that leads to it. */
static bool match_module(const GPtrArray *globs, Image *image, GHashTable *matched)
{
	const char *name = image_name(image), *ending = strstr(name, ".so");
	size_t stem_length = ending ? (size_t)(ending - name) : strlen(name);
	g_autofree char *stem = g_strndup(name, stem_length);
	g_autofree char *unversioned = g_strndup(name, stem_length + strlen(".so"));
	bool found = match_globs(
		globs, (const char *[]){ name, stem, unversioned, image_path(image), NULL },
		matched);
	g_autofree char *directory = g_path_get_dirname(image_path(image));
	for_each (char, glob, globs) {
		g_autofree char *beside = g_build_filename(directory, glob, NULL);
		g_autofree char *real = realpath(strchr(glob, '/') ? glob : beside, NULL);
		if (g_strcmp0(real, image_path(image)) == 0) {
			g_hash_table_add(matched, glob);
			found = true;
		}
	}
	return found;
}

static void add_function(Plan *plan, Range code, const Symbol *symbol, bool is_listed)
{
	const Segment *segment = image_segment_at(plan->image, code.address);
	if (!code.size || !segment || !(segment->flags & PF_X) ||
	    !image_bytes(plan->image, code.address, code.size))
		return;
	if (segment->flags & PF_W) {
		warnings_add(plan->run->warnings, WARNING_NOT_COUNTED,
			     "Writable code of %s was not counted, as the program may change it.",
			     image_name(plan->image));
		return;
	}
	PlannedFunction function = { .code = code, .symbol = symbol, .is_listed = is_listed };
	g_ptr_array_add(plan->functions, g_memdup2(&function, sizeof function));
}

static void add_function_starting_at(Plan *plan, uint64_t address)
{
	Range code;
	if (image_function_at(plan->image, address, &code) && code.address == address)
		add_function(plan, code, image_symbol_at(plan->image, address), true);
}

/* The name of an IFUNC, such as strlen, stands for the functions that its resolver chooses from. */
static void add_implementations(Plan *plan, Range resolver)
{
	Instruction instruction;
	while (image_next_instruction(plan->image, &resolver, &instruction))
		if (instruction.memory_operand)
			add_function_starting_at(plan, instruction.memory_operand);
}

/* Assembly often leaves out the size. Too large a range is harmless, as only what runs is decoded.
 */
static Range code_of(Image *image, const Symbol *symbol, const Symbol *end)
{
	Range code = { symbol->address, symbol->size }, entry;
	const Segment *segment = image_segment_at(image, code.address);
	if (code.size || !segment)
		return code;
	if (image_function_at(image, code.address, &entry))
		return (Range){ code.address, range_end(entry) - code.address };
	while (symbol < end && (symbol->address == code.address ||
				(symbol_is_label(image, symbol) && symbol->is_local)))
		symbol++;
	uint64_t limit = segment->address + segment->file_size;
	code.size = MIN(symbol < end ? symbol->address : limit, limit) - code.address;
	return code;
}

/* A mere label might be data, unless an unwind entry begins there or the user names it in full. */
static bool is_code(Image *image, const Symbol *symbol, const GPtrArray *globs)
{
	Range entry;
	return symbol->is_function &&
	       (!symbol_is_label(image, symbol) ||
		(image_unwind_range(image, symbol->address, &entry) &&
		 entry.address == symbol->address) ||
		g_ptr_array_find_with_equal_func((GPtrArray *)globs, symbol->name, g_str_equal,
						 NULL));
}

static void select_symbols(Plan *plan, const GPtrArray *globs, bool takes_all, GHashTable *matched)
{
	size_t count;
	const Symbol *symbols = image_symbols(plan->image, &count);
	for (size_t i = 0; i < count; i++) {
		const Symbol *symbol = &symbols[i];
		if (!is_code(plan->image, symbol, globs))
			continue;
		Match match = match_symbol(globs, symbol->name, matched);
		if (!match && !takes_all)
			continue;
		Range code = code_of(plan->image, symbol, symbols + count);
		const Symbol *public_name = image_symbol_at(plan->image, symbol->address);
		if (match && symbol->is_resolver)
			add_implementations(plan, code);
		if (!symbol->is_resolver || takes_all)
			add_function(plan, code, match == MATCH_LITERAL ? symbol : public_name,
				     match);
	}
}

/* A function without a symbol goes by the name that a profile gives it: redis-server+0x4a3f0. */
static void select_unnamed(Plan *plan, const GPtrArray *globs, bool takes_all, GHashTable *matched)
{
	g_autoptr(GPtrArray) by_address = g_ptr_array_new();
	for_each (char, glob, globs)
		if (strstr(glob, "+0x"))
			g_ptr_array_add(by_address, glob);
	if (!takes_all && !by_address->len)
		return;
	Range stubs; /* in a static program they have no unwind entry */
	if (takes_all && image_section(plan->image, ".plt", &stubs))
		add_function(plan, stubs, NULL, false);
	g_autoptr(GArray) entries = image_unwind_entries(plan->image);
	for (guint i = 0; i < entries->len; i++) {
		const UnwindEntry *entry = &g_array_index(entries, UnwindEntry, i);
		g_autofree char *name = g_strdup_printf("%s+0x%" PRIx64, image_name(plan->image),
							entry->code.address);
		const Symbol *symbol = image_symbol_at(plan->image, entry->code.address);
		/* The entry of a signal trampoline begins a byte early, perhaps inside padding. */
		if (entry->is_signal_trampoline)
			continue;
		if (match_globs(by_address, (const char *[]){ name, NULL }, matched))
			add_function(plan, entry->code, symbol, true);
		else if (takes_all && !symbol)
			add_function(plan, entry->code, NULL, false);
	}
}

static int compare_functions(const void *left, const void *right)
{
	const PlannedFunction *a = *(PlannedFunction *const *)left;
	const PlannedFunction *b = *(PlannedFunction *const *)right;
	int order = COMPARE(a->code.address, b->code.address);
	return order ? order : COMPARE(b->is_listed, a->is_listed);
}

/* Aliases become one function, and a function that starts inside another takes over from there. */
static void remove_overlaps(GPtrArray *functions)
{
	g_ptr_array_sort(functions, compare_functions);
	guint kept = 0;
	for (guint i = 0; i < functions->len; i++) {
		PlannedFunction *next = functions->pdata[i];
		PlannedFunction *last = kept ? functions->pdata[kept - 1] : NULL;
		if (last && last->code.address == next->code.address) {
			last->code.size = MAX(last->code.size, next->code.size);
			continue;
		}
		if (last && range_contains(last->code, next->code.address)) {
			next->code.size =
				MAX(next->code.size, range_end(last->code) - next->code.address);
			last->code.size = next->code.address - last->code.address;
		}
		functions->pdata[i] = functions->pdata[kept];
		functions->pdata[kept++] = next;
	}
	g_ptr_array_set_size(functions, kept);
}

/* Their code in memory is not that of the file, which the copies are made from. */
static void remove_relocated(Plan *plan)
{
	g_autoptr(GArray) relocations = image_relocations(plan->image);
	for (guint i = 0; i < relocations->len; i++) {
		PlannedFunction *function =
			plan_function_at(plan, g_array_index(relocations, Relocation, i).address);
		if (function && g_ptr_array_remove(plan->functions, function))
			warnings_add(
				plan->run->warnings, WARNING_NOT_COUNTED,
				"Functions of %s that the loader patches were not counted; build it with -fPIC.",
				image_name(plan->image));
	}
}

static bool refers_to(Image *image, Range code, Range data)
{
	for (Instruction found; image_next_instruction(image, &code, &found);)
		if (range_contains(data, found.memory_operand))
			return true;
	return false;
}

/* The kernel knows a restartable sequence by its address, so a copy would not be atomic. */
static void remove_restartable(Plan *plan)
{
	Range sequences;
	if (!image_section(plan->image, "__rseq_cs", &sequences))
		return;
	for (guint i = plan->functions->len; i--;) {
		const PlannedFunction *function = plan->functions->pdata[i];
		if (!refers_to(plan->image, function->code, sequences))
			continue;
		g_ptr_array_remove_index(plan->functions, i);
		warnings_add(plan->run->warnings, WARNING_NOT_COUNTED,
			     "Functions of %s with restartable sequences (rseq) were not counted, "
			     "as that would break them.",
			     image_name(plan->image));
	}
}

void select_functions(Plan *plan, const CountOptions *options, GHashTable *matched)
{
	bool takes_all = match_module(options->modules, plan->image, matched);
	if (!takes_all && !options->functions->len)
		return;
	image_load_debug_info(plan->image, options->debug);
	select_symbols(plan, options->functions, takes_all, matched);
	select_unnamed(plan, options->functions, takes_all, matched);
	remove_overlaps(plan->functions);
	if (plan->functions->len)
		remove_relocated(plan);
	remove_restartable(plan);
}

static char *describe_unmatched_function(const char *glob, const GPtrArray *plans)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
	for_each (Plan, plan, plans) {
		size_t count;
		const Symbol *symbols = image_symbols(plan->image, &count);
		for (size_t i = 0; i < count; i++)
			if (symbols[i].is_function)
				g_ptr_array_add(names, clone_name(symbols[i].name));
	}
	g_autofree char *near = near_names(glob, names);
	if (near)
		return g_strdup_printf("no function matches '%s'; did you mean %s?", glob, near);
	return g_strdup_printf(
		"no function matches '%s' in the program or its libraries; if it was "
		"inlined, count its caller, and if the file is stripped, use --module",
		glob);
}

static char *describe_unmatched_module(const char *glob, const GPtrArray *plans)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	for_each (Plan, plan, plans)
		g_ptr_array_add(names, (char *)image_name(plan->image));
	g_autofree char *near = near_names(glob, names);
	if (near)
		return g_strdup_printf("no module matches '%s'; did you mean %s?", glob, near);
	g_ptr_array_add(names, NULL);
	g_autofree char *all = g_strjoinv(", ", (char **)names->pdata);
	return g_strdup_printf("no module matches '%s'; the program loaded %s", glob, all);
}

GPtrArray *describe_unmatched(const CountOptions *options, GHashTable *matched,
			      const GPtrArray *plans)
{
	GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
	for_each (char, glob, options->functions)
		if (!g_hash_table_contains(matched, glob))
			g_ptr_array_add(lines, describe_unmatched_function(glob, plans));
	for_each (char, glob, options->modules)
		if (!g_hash_table_contains(matched, glob))
			g_ptr_array_add(lines, describe_unmatched_module(glob, plans));
	return lines;
}
