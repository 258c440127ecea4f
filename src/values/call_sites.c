#include "values/call_sites.h"

#include <dwarf.h>

#include "image/source.h"
#include "image/symbols.h"
#include "values/expression.h"

enum { MAX_NESTING = 512, MAX_TAIL_CALLEES = 64 };

/* Of one function. Its sites are Dwarf_Dies. */
typedef struct {
	GHashTable *by_return_address;
	GPtrArray *tail_calls;
} Calls;

static const char calls_key;

static void calls_free(void *data)
{
	Calls *calls = data;
	g_hash_table_unref(calls->by_return_address);
	g_ptr_array_unref(calls->tail_calls);
	g_free(calls);
}

static void add_site(Calls *calls, Dwarf_Die *site)
{
	Dwarf_Attribute attribute;
	Dwarf_Addr address;
	if (dwarf_hasattr(site, DW_AT_call_tail_call) || dwarf_hasattr(site, DW_AT_GNU_tail_call))
		g_ptr_array_add(calls->tail_calls, g_memdup2(site, sizeof *site));
	else if (dwarf_formaddr(dwarf_attr(site, DW_AT_call_return_pc, &attribute)
					?: dwarf_attr(site, DW_AT_low_pc, &attribute),
				&address) == 0)
		g_hash_table_insert(calls->by_return_address, GSIZE_TO_POINTER(address),
				    g_memdup2(site, sizeof *site));
}

static void add_sites(Calls *calls, Dwarf_Die *scope, void **last_visited, int depth)
{
	Dwarf_Die child;
	if (depth > MAX_NESTING || dwarf_child(scope, &child) != 0)
		return;
	do {
		if (child.addr <= *last_visited)
			return;
		*last_visited = child.addr;
		int tag = dwarf_tag(&child);
		if (tag == DW_TAG_call_site || tag == DW_TAG_GNU_call_site)
			add_site(calls, &child);
		else if (tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine)
			add_sites(calls, &child, last_visited, depth + 1);
	} while (die_advance(&child));
}

static const Calls *calls_of(Image *image, Dwarf_Die function)
{
	GHashTable *known = image_attached_table(image, &calls_key, calls_free);
	Calls *calls = g_hash_table_lookup(known, function.addr);
	if (calls)
		return calls;
	calls = g_new(Calls, 1);
	*calls = (Calls){ g_hash_table_new_full(NULL, NULL, NULL, g_free),
			  g_ptr_array_new_with_free_func(g_free) };
	add_sites(calls, &function, &(void *){ NULL }, 0);
	g_hash_table_insert(known, function.addr, calls);
	return calls;
}

static bool find_function(ValueStack *stack, Image *image, uint64_t address, Activation *activation)
{
	DwarfPlace place;
	if (!has_dwarf_at_hand(stack, image, address))
		return false;
	activation->dwarf = image_dwarf_index(image);
	if (!activation->dwarf || !dwarf_index_find(activation->dwarf, address, &place))
		return false;
	activation->function = place.function;
	return place.function.addr;
}

bool activation_at(ValueStack *stack, guint index, Activation *activation)
{
	*activation = (Activation){ stack, index };
	return index < stack->frames->len && frame_of(activation)->image &&
	       find_function(stack, frame_of(activation)->image, frame_of(activation)->address,
			     activation);
}

/* With a cold part, the range that comes first in the list is the main one. */
uint64_t function_entry(Dwarf_Die *function)
{
	Dwarf_Addr entry, base, end;
	return dwarf_entrypc(function, &entry) == 0 ||
			       dwarf_ranges(function, 0, &base, &entry, &end) > 0
		       ? entry
		       : 0;
}

static bool find_origin(const Activation *caller, Dwarf_Die *site, Dwarf_Die *origin)
{
	DwarfFile *file = dwarf_index_file(caller->dwarf);
	return die_follow(file, site, DW_AT_call_origin, origin) ||
	       die_follow(file, site, DW_AT_abstract_origin, origin);
}

static const char *symbol_name_of(const Activation *caller, Dwarf_Die *origin)
{
	DwarfFile *file = dwarf_index_file(caller->dwarf);
	return die_string(file, origin, DW_AT_linkage_name) ?: die_string(file, origin, DW_AT_name);
}

static bool has_name_at(Image *image, uint64_t address, const char *name)
{
	size_t count;
	const Symbol *symbols = image_symbols(image, &count);
	for (size_t at = count_leading(i, count, symbols[i].address < address);
	     name && at < count && symbols[at].address == address; at++)
		if (g_str_has_prefix(symbols[at].name, name) &&
		    strchr("@", symbols[at].name[strlen(name)]))
			return true;
	return false;
}

/* Otherwise what was called has jumped here, with other arguments. */
static ValueState check_target(const Activation *caller, Dwarf_Die *site, const Activation *callee)
{
	Dwarf_Die origin, function = callee->function;
	uint64_t entry = function_entry(&function), target = 0;
	const NativeFrame *frame = frame_of(callee);
	Expression expression;
	ValueState state = VALUE_CURRENT;
	if (find_origin(caller, site, &origin) && function_entry(&origin))
		target = function_entry(&origin) + frame_of(caller)->bias;
	else if (find_origin(caller, site, &origin))
		target = has_name_at(frame->image, entry, symbol_name_of(caller, &origin))
				 ? entry + frame->bias
				 : 0;
	else if (find_expression(caller, site, DW_AT_call_target, &expression) ||
		 find_expression(caller, site, DW_AT_GNU_call_site_target, &expression))
		state = evaluate_number(caller, &expression, &target);
	return state ?: target == entry + frame->bias ? VALUE_CURRENT : VALUE_OPTIMISED_OUT;
}

/* Adds where the function jumps at its end. False if that cannot be told. */
static bool add_tail_callees(const Activation *function, GArray *entries)
{
	Image *image = frame_of(function)->image;
	for_each (Dwarf_Die, site, calls_of(image, function->function)->tail_calls) {
		Dwarf_Die origin;
		if (!find_origin(function, site, &origin))
			return false;
		uint64_t entry = function_entry(&origin);
		const char *name = entry ? NULL : symbol_name_of(function, &origin);
		const Symbol *symbol = name ? image_symbol_named(image, name) : NULL;
		entry = symbol ? symbol->address : entry;
		guint at = 1;
		while (at < entries->len && g_array_index(entries, uint64_t, at) != entry)
			at++;
		if (entry && at == entries->len)
			g_array_append_val(entries, entry);
		if (entries->len > MAX_TAIL_CALLEES)
			return false;
	}
	return true;
}

/* A chain of tail calls can lead back to a function, and leaves no frame to show it. */
static bool may_jump_to_itself(const Activation *callee)
{
	Activation next = *callee;
	uint64_t own = function_entry(&next.function);
	g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof own);
	g_array_append_val(entries, own);
	for (guint i = 0; i < entries->len; i++) {
		uint64_t entry = g_array_index(entries, uint64_t, i);
		Image *image = frame_of(callee)->image;
		if ((i && entry == own) || !has_dwarf_at_hand(callee->stack, image, entry))
			return true;
		if (find_function(callee->stack, image, entry, &next) &&
		    !add_tail_callees(&next, entries))
			return true;
	}
	return false;
}

static bool is_record_of(const Activation *caller, Dwarf_Die *record, int register_number,
			 Dwarf_Die *parameter)
{
	Expression place;
	Dwarf_Die named;
	DwarfFile *file = dwarf_index_file(caller->dwarf);
	if (!parameter)
		return find_expression(caller, record, DW_AT_location, &place) &&
		       sole_register(&place) == register_number;
	return (die_follow(file, record, DW_AT_call_parameter, &named) ||
		die_follow(file, record, DW_AT_abstract_origin, &named)) &&
	       named.addr == parameter->addr;
}

ValueState value_passed(const Activation *callee, int register_number, Dwarf_Die *parameter,
			uint64_t *value)
{
	Activation caller;
	if (!activation_at(callee->stack, callee->index + 1, &caller) ||
	    !state_of(&caller)->in_call)
		return VALUE_OPTIMISED_OUT;
	const NativeFrame *frame = frame_of(&caller);
	Dwarf_Die record, *site = g_hash_table_lookup(
				  calls_of(frame->image, caller.function)->by_return_address,
				  GSIZE_TO_POINTER(frame->address + 1));
	if (!site || dwarf_child(site, &record) != 0)
		return VALUE_OPTIMISED_OUT;
	while (!is_record_of(&caller, &record, register_number, parameter))
		if (!die_advance(&record))
			return VALUE_OPTIMISED_OUT;
	Expression expression;
	if ((!find_expression(&caller, &record, DW_AT_call_value, &expression) &&
	     !find_expression(&caller, &record, DW_AT_GNU_call_site_value, &expression)) ||
	    may_jump_to_itself(callee))
		return VALUE_OPTIMISED_OUT;
	return check_target(&caller, site, callee) ?: evaluate_number(&caller, &expression, value);
}
