#include "values/arguments.h"

#include <dwarf.h>
#include <stdlib.h>

#include "image/dwarf_calls.h"
#include "image/source.h"
#include "profile/value_search.h"
#include "values/call_sites.h"
#include "values/expression.h"
#include "values/object.h"

enum { STEPS_FOR_AN_ARGUMENT = 2000, MAX_CHILDREN_SEARCHED = 256 };

typedef struct {
	Dwarf_Die die;
	const char *name;
} Parameter;

/* A call of the source, which may be inlined. */
typedef struct {
	const Activation *activation;
	bool is_inlined;
	Parameter parameters[MAX_ARGUMENTS];
	size_t count;
} Call;

static Dwarf_Die abstract_form(DwarfFile *file, Dwarf_Die die)
{
	for (int i = 0; i < MAX_DIE_LINKS && dwarf_hasattr(&die, DW_AT_abstract_origin) &&
			die_follow_link(file, &die);)
		i++;
	return die;
}

static bool is_result(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	bool flag = false;
	dwarf_formflag(dwarf_attr(die, DW_AT_variable_parameter, &attribute), &flag);
	return flag;
}

/* One that is listed already in its abstract form is replaced. */
static void add_parameter(Call *call, Dwarf_Die *die)
{
	DwarfFile *file = dwarf_index_file(call->activation->dwarf);
	Parameter parameter = { *die, die_string(file, die, DW_AT_name) };
	Dwarf_Die abstract = abstract_form(file, *die);
	size_t at = 0;
	while (at < call->count && call->parameters[at].die.addr != abstract.addr)
		at++;
	if (parameter.name && at < MAX_ARGUMENTS && !is_result(&abstract)) {
		call->parameters[at] = parameter;
		call->count = MAX(call->count, at + 1);
	}
}

static void add_parameters(Call *call, Dwarf_Die scope)
{
	Dwarf_Die child;
	bool has_more = dwarf_child(&scope, &child) == 0;
	for (int i = 0; has_more && i < MAX_CHILDREN_SEARCHED;
	     i++, has_more = die_advance(&child)) {
		int tag = dwarf_tag(&child);
		if (tag == DW_TAG_formal_parameter)
			add_parameter(call, &child);
		else if (tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine)
			return;
	}
}

/* In the source's order, with those that this copy has lost. */
static void list_parameters(Call *call, Dwarf_Die scope)
{
	Dwarf_Die abstract = abstract_form(dwarf_index_file(call->activation->dwarf), scope);
	if (abstract.addr != scope.addr)
		add_parameters(call, abstract);
	add_parameters(call, scope);
}

/* A location that is given for the whole function holds only once the prologue has stored there. */
static bool is_not_yet_stored(const Call *call, const Expression *location)
{
	const Activation *activation = call->activation;
	Dwarf_Attribute attribute = location->attribute;
	Dwarf_Block block;
	if (call->is_inlined || dwarf_formblock(&attribute, &block) != 0)
		return false;
	Dwarf_Die function = activation->function;
	uint64_t address = frame_of(activation)->address;
	Dwarf_Addr *ends = NULL;
	bool is_in_prologue = !state_of(activation)->in_call &&
			      dwarf_entry_breakpoints(&function, &ends) > 0 && address < ends[0] &&
			      address >= function_entry(&function);
	free(ends);
	return is_in_prologue;
}

static ValueState locate_constant(DwarfFile *file, Dwarf_Die *die, Storage *storage)
{
	Dwarf_Attribute attribute;
	Dwarf_Block block;
	Dwarf_Word number;
	if (!dwarf_attr(die, DW_AT_const_value, &attribute))
		return VALUE_OPTIMISED_OUT;
	if (dwarf_formblock(&attribute, &block) == 0)
		*storage = storage_of_bytes(block.data, block.length);
	else if (dwarf_formudata(&attribute, &number) == 0)
		*storage = storage_of_bytes(&number, sizeof number);
	else
		return VALUE_NOT_READ;
	return VALUE_CURRENT;
}

static ValueState locate_now(const Call *call, Dwarf_Die *die, Storage *storage)
{
	Expression location;
	if (!dwarf_hasattr(die, DW_AT_location))
		return locate_constant(dwarf_index_file(call->activation->dwarf), die, storage);
	if (!find_expression(call->activation, die, DW_AT_location, &location))
		return VALUE_OPTIMISED_OUT;
	return is_not_yet_stored(call, &location)
		       ? VALUE_NOT_READ
		       : evaluate_location(call->activation, &location, storage);
}

static bool locate_at_entry(const Call *call, Dwarf_Die *die, Storage *storage)
{
	Dwarf_Die function = call->activation->function;
	Expression location;
	uint64_t passed;
	if (call->is_inlined || !dwarf_attr(die, DW_AT_location, &location.attribute) ||
	    dwarf_getlocation_addr(&location.attribute, function_entry(&function),
				   &location.operations, &location.count, 1) != 1 ||
	    sole_register(&location) < 0 ||
	    value_passed(call->activation, sole_register(&location), NULL, &passed))
		return false;
	*storage = storage_of_bytes(&passed, sizeof passed);
	return true;
}

static void read_parameter(void *context, size_t index, const Split *split, Value *value)
{
	const Call *call = context;
	ValueStack *stack = call->activation->stack;
	Dwarf_Die die = call->parameters[index].die;
	Object object = { call->activation };
	stack->steps_left = STEPS_FOR_AN_ARGUMENT;
	stack->lacked_dwarf = false;
	ValueState state = locate_now(call, &die, &object.storage);
	if (state && locate_at_entry(call, &die, &object.storage))
		state = VALUE_AT_ENTRY;
	if (state == VALUE_OPTIMISED_OUT && stack->lacked_dwarf)
		state = VALUE_NOT_READ;
	if (is_value(state) && !type_of(file_of(&object), &die, &object.member.type))
		state = VALUE_NOT_READ;
	value->state = state;
	bool is_found = is_value(state) || value_lacks(value, state);
	for (uint32_t i = 0; is_found && split && i < split->step_count; i++)
		is_found = object_follow(&object, &split->steps[i], value);
	if (is_found)
		object_describe(&object, value);
}

static const char scopes_key;

/* The function's entry, and then those of the calls that are inlined at the frame's address. */
static const GArray *scopes_of(const Activation *activation)
{
	const NativeFrame *frame = frame_of(activation);
	GHashTable *known =
		image_attached_table(frame->image, &scopes_key, (GDestroyNotify)g_array_unref);
	GArray *scopes = g_hash_table_lookup(known, GSIZE_TO_POINTER(frame->address));
	if (!scopes) {
		scopes = dwarf_scopes_at(activation->dwarf, activation->function, frame->address);
		g_hash_table_insert(known, GSIZE_TO_POINTER(frame->address), scopes);
	}
	return scopes;
}

static void read_call(const ValueSearch *search, ValueStack *stack, guint index, uint32_t inlining,
		      ValueSet **set)
{
	Activation activation;
	Call call = { &activation, inlining > 0 };
	CallArguments arguments = { .read = read_parameter, .context = &call };
	const GArray *scopes =
		activation_at(stack, index, &activation) ? scopes_of(&activation) : NULL;
	const NativeFrame *frame = frame_of(&activation);
	/* Go's frames are named by its own table, which may count the inlined ones otherwise. */
	if (scopes && inlining &&
	    scopes->len != image_source_at(frame->image, frame->address)->count)
		return;
	if (scopes)
		list_parameters(&call, g_array_index(scopes, Dwarf_Die, inlining));
	else
		arguments.obstacle = "its code has no debug information";
	for (; arguments.count < call.count; arguments.count++)
		arguments.names[arguments.count] = call.parameters[arguments.count].name;
	search_read_call(search, &arguments, inlining, set);
}

void read_native_values(ValueStack *stack, const WantedValues *wanted, ValueSet **sets)
{
	ValueSearch search = { wanted };
	for (guint i = 0; i < stack->frames->len && search_goes_on(&search); i++) {
		const NativeFrame *frame = &g_array_index(stack->frames, NativeFrame, i);
		if (!frame->image || !stack->is_of_interest(stack->source, frame->image) ||
		    !has_dwarf_at_hand(stack, frame->image, frame->address))
			continue;
		const SourcePosition *position = image_source_at(frame->image, frame->address);
		for (size_t at = 0; at < position->count; at++)
			if (search_enter_call(&search, position->frames[at].function,
					      position->frames[at].full_name))
				read_call(&search, stack, i, position->count - 1 - at, &sets[i]);
	}
}
