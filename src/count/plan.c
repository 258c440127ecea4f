#include "count/plan.h"

#include <inttypes.h>

enum { SWEPT_START = 1, SWEPT_TARGET = 2 };

static void function_free(void *data)
{
	PlannedFunction *function = data;
	g_free(function->established);
	g_clear_pointer(&function->stepped, g_hash_table_unref);
	g_free(function->sweep);
	g_free(function);
}

Plan *plan_new(Image *image, Profile *run)
{
	Plan *plan = g_new(Plan, 1);
	*plan = (Plan){
		.image = image_ref(image),
		.run = run,
		.functions = g_ptr_array_new_with_free_func(function_free),
		.sites = g_ptr_array_new_with_free_func(g_free),
		.sites_by_address = g_hash_table_new(NULL, NULL),
		.tallies = g_ptr_array_new_with_free_func(g_free),
		.viewpoint = viewpoint_new(),
	};
	return plan;
}

void plan_free(Plan *plan)
{
	g_ptr_array_unref(plan->functions);
	g_ptr_array_unref(plan->sites);
	g_hash_table_unref(plan->sites_by_address);
	g_ptr_array_unref(plan->tallies);
	viewpoint_free(plan->viewpoint);
	image_unref(plan->image);
	g_free(plan);
}

static int compare_with_function(const void *key, const void *element)
{
	uint64_t address = *(const uint64_t *)key;
	Range code = (*(PlannedFunction *const *)element)->code;
	return range_contains(code, address) ? 0 : COMPARE(address, code.address);
}

PlannedFunction *plan_function_at(const Plan *plan, uint64_t address)
{
	if (!plan->functions->len)
		return NULL;
	PlannedFunction **found = bsearch(&address, plan->functions->pdata, plan->functions->len,
					  sizeof *found, compare_with_function);
	return found ? *found : NULL;
}

TrapSite *plan_site_at(const Plan *plan, uint64_t address)
{
	return g_hash_table_lookup(plan->sites_by_address, GSIZE_TO_POINTER(address));
}

TrapSite *plan_add_site(Plan *plan, uint64_t address)
{
	TrapSite *known = plan_site_at(plan, address);
	if (known)
		return known;
	TrapSite site = { .index = plan->sites->len };
	site.is_unknown =
		!image_instruction_at(plan->image, address, UINT64_MAX, &site.instruction);
	if (site.is_unknown)
		site.instruction.size = MAX_INSTRUCTION_BYTES;
	site.bytes = image_bytes(plan->image, address, site.instruction.size);
	if (!site.bytes ||
	    (site.is_unknown && !unknown_bytes_can_move(site.bytes, site.instruction.size))) {
		warnings_add(plan->run->warnings, WARNING_NOT_COUNTED,
			     "The instruction at %s+0x%" PRIx64 " is unknown and cannot take a "
			     "trap, so the counts from there on are too low.",
			     image_name(plan->image), address);
		return NULL;
	}
	known = g_memdup2(&site, sizeof site);
	g_ptr_array_add(plan->sites, known);
	g_hash_table_insert(plan->sites_by_address, GSIZE_TO_POINTER(address), known);
	return known;
}

static uint8_t swept_at(Plan *plan, PlannedFunction *function, uint64_t address)
{
	Range code = function->code;
	if (!function->sweep) {
		function->sweep = g_malloc0(code.size);
		Instruction found;
		for (Range rest = code; image_next_instruction(plan->image, &rest, &found);) {
			function->sweep[found.address - code.address] |= SWEPT_START;
			uint64_t target = found.target ? found.target : found.memory_operand;
			if (range_contains(code, target))
				function->sweep[target - code.address] |= SWEPT_TARGET;
		}
	}
	return function->sweep[address - code.address];
}

bool plan_sweep_agrees(Plan *plan, PlannedFunction *function, uint64_t address)
{
	return swept_at(plan, function, address) & SWEPT_START;
}

static InstructionTally **cover_of(const PlannedFunction *function, uint64_t address)
{
	return &function->established[address - function->code.address];
}

InstructionTally *function_tally_at(const PlannedFunction *function, uint64_t address)
{
	if (!function->established || !range_contains(function->code, address))
		return NULL;
	InstructionTally *tally = *cover_of(function, address);
	return tally && tally->address == address ? tally : NULL;
}

static InstructionTally *new_tally(Plan *plan, uint64_t address)
{
	InstructionTally *tally = g_new0(InstructionTally, 1);
	tally->address = address;
	g_ptr_array_add(plan->tallies, tally);
	return tally;
}

InstructionTally *plan_stepped_tally(Plan *plan, PlannedFunction *function, uint64_t address)
{
	if (!function->stepped)
		function->stepped = g_hash_table_new(NULL, NULL);
	InstructionTally *tally = g_hash_table_lookup(function->stepped, GSIZE_TO_POINTER(address));
	if (!tally) {
		tally = new_tally(plan, address);
		g_hash_table_insert(function->stepped, GSIZE_TO_POINTER(address), tally);
	}
	return tally;
}

/* The code that is newly reached from one address. */
typedef struct {
	Plan *plan;
	PlannedFunction *function;
	GArray *starts; /* of uint64_t: where blocks begin, with repeats */
	GArray *found; /* of Instruction */
} Exploration;

/* Fails if it overlaps another instruction. */
static bool claim_bytes(Exploration *exploration, const Instruction *instruction)
{
	InstructionTally **cover = cover_of(exploration->function, instruction->address);
	for (size_t i = 0; i < instruction->size; i++)
		if (cover[i] || (i && plan_site_at(exploration->plan, instruction->address + i)))
			return false;
	InstructionTally *tally = new_tally(exploration->plan, instruction->address);
	tally->size = instruction->size;
	for (size_t i = 0; i < instruction->size; i++)
		cover[i] = tally;
	g_array_append_vals(exploration->found, instruction, 1);
	return true;
}

static bool follow_block(Exploration *exploration, uint64_t address)
{
	Range code = exploration->function->code;
	Instruction last = { .flow = FLOW_NEXT };
	for (; last.flow == FLOW_NEXT; address += last.size) {
		if (!range_contains(code, address) ||
		    function_tally_at(exploration->function, address))
			return true;
		if (!image_instruction_at(exploration->plan->image, address, range_end(code),
					  &last) ||
		    !claim_bytes(exploration, &last))
			return false;
	}
	/* A call into its own body is a trick, and what follows it may be data. */
	if (last.flow == FLOW_CALL && last.target != code.address &&
	    range_contains(code, last.target))
		return false;
	if (last.target)
		g_array_append_val(exploration->starts, last.target);
	if (last.flow == FLOW_BRANCH || last.flow == FLOW_CALL || last.flow == FLOW_SYSCALL)
		g_array_append_val(exploration->starts, address);
	return true;
}

static void start_block(Plan *plan, InstructionTally *tally)
{
	tally->starts_block = true;
	plan_add_site(plan, tally->address);
}

/* A block is never cut later, as threads may be inside it. So it is cut now wherever code that has
 * not been reached yet seems to join it; a wrong guess costs a trap on a known instruction. */
static void cut_into_blocks(Exploration *exploration)
{
	Plan *plan = exploration->plan;
	PlannedFunction *function = exploration->function;
	g_autoptr(GHashTable) starts = g_hash_table_new(NULL, NULL);
	for (guint i = 0; i < exploration->starts->len; i++)
		g_hash_table_add(starts,
				 GSIZE_TO_POINTER(g_array_index(exploration->starts, uint64_t, i)));
	for (guint i = 0; i < exploration->found->len; i++) {
		uint64_t address = g_array_index(exploration->found, Instruction, i).address;
		if (g_hash_table_contains(starts, GSIZE_TO_POINTER(address)) ||
		    plan_site_at(plan, address) || swept_at(plan, function, address) & SWEPT_TARGET)
			start_block(plan, function_tally_at(function, address));
	}
}

/* Makes sure that wherever the instruction leads, the thread is seen to get there. */
static void connect_onwards(Plan *plan, PlannedFunction *function, const Instruction *instruction)
{
	if (instruction->flow == FLOW_NEXT) {
		InstructionTally *next =
			function_tally_at(function, instruction->address + instruction->size);
		if (next && !next->starts_block)
			function_tally_at(function, instruction->address)->next = next;
		return;
	}
	uint64_t target = instruction->target;
	PlannedFunction *destination = target ? plan_function_at(plan, target) : NULL;
	const InstructionTally *landing =
		destination ? function_tally_at(destination, target) : NULL;
	if (destination && !landing)
		plan_add_site(plan, target);
	bool is_indirect = instruction->flow == FLOW_JUMP && !target;
	bool looks_like_call = instruction->flow != FLOW_CALL && target == function->code.address;
	if (is_indirect || looks_like_call || (landing && !landing->starts_block))
		plan_add_site(plan, instruction->address);
}

InstructionTally *plan_establish(Plan *plan, PlannedFunction *function, uint64_t address)
{
	InstructionTally *known = function_tally_at(function, address);
	if (known || function->is_stepped)
		return known;
	if (!function->established)
		function->established = g_new0(InstructionTally *, function->code.size);

	g_autoptr(GArray) starts = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(Instruction));
	Exploration exploration = { plan, function, starts, found };
	g_array_append_val(starts, address);
	for (guint i = 0; i < starts->len && !function->is_stepped; i++)
		function->is_stepped =
			!follow_block(&exploration, g_array_index(starts, uint64_t, i));

	if (!function->is_stepped)
		cut_into_blocks(&exploration);
	for (guint i = 0; i < found->len; i++) {
		const Instruction *instruction = &g_array_index(found, Instruction, i);
		if (function->is_stepped)
			memset(cover_of(function, instruction->address), 0,
			       instruction->size * sizeof(InstructionTally *));
		else
			connect_onwards(plan, function, instruction);
	}
	return function_tally_at(function, address);
}
