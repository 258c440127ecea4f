#include "count/plan.h"

#include <inttypes.h>

#include "count/translation.h"

enum { SWEPT_START = 1, SWEPT_TARGET = 2 };
/* Address space, of which only what is used takes memory. Real code needs a fifth of it or less. */
enum {
	STUB_BYTES_PER_CODE_BYTE = 32,
	COPY_BYTES_PER_CODE_BYTE = 8,
	STUB_BYTES_PER_DATA_BYTE = 4,
	ROOM_UNIT = 1 << 20,
	MOST_ROOM = 128 << 20,
};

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
		.callees = g_hash_table_new(NULL, NULL),
		.tallies = g_ptr_array_new_with_free_func(g_free),
		.viewpoint = viewpoint_new(),
		.fills = g_array_new(FALSE, FALSE, sizeof(Range)),
		.counters = g_array_new(FALSE, FALSE, sizeof(CounterOwner)),
		.stubs = stubs_new(),
	};
	return plan;
}

void plan_free(Plan *plan)
{
	g_ptr_array_unref(plan->functions);
	g_ptr_array_unref(plan->sites);
	g_hash_table_unref(plan->sites_by_address);
	g_hash_table_unref(plan->callees);
	g_ptr_array_unref(plan->tallies);
	g_array_unref(plan->fills);
	g_array_unref(plan->counters);
	stubs_free(plan->stubs);
	viewpoint_free(plan->viewpoint);
	image_unref(plan->image);
	g_free(plan);
}

static uint32_t room_for(uint64_t bytes)
{
	return MIN((bytes / ROOM_UNIT + 1) * ROOM_UNIT, MOST_ROOM);
}

void plan_size_rooms(Plan *plan)
{
	uint64_t code_bytes = 0;
	for_each (PlannedFunction, function, plan->functions)
		code_bytes += function->code.size;
	plan->copies_room = room_for(code_bytes * COPY_BYTES_PER_CODE_BYTE);
	if (!code_bytes)
		return;
	plan->stubs_room = plan->stubs->data_offset =
		room_for(code_bytes * STUB_BYTES_PER_CODE_BYTE + ROOM_UNIT);
	plan->data_room = plan->stubs_room / STUB_BYTES_PER_DATA_BYTE;
	stubs_jump(plan->stubs, (StubMeaning){ 0 }); /* never run: it keeps offset 0 for "none" */
}

Range plan_span(const Plan *plan)
{
	const PlannedFunction *first = plan->functions->pdata[0];
	const PlannedFunction *last = plan->functions->pdata[plan->functions->len - 1];
	return (Range){ first->code.address, range_end(last->code) - first->code.address };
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

void plan_add_entry(Plan *plan, uint64_t address)
{
	if (plan_function_at(plan, address))
		plan_add_site(plan, address);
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

InstructionTally *plan_tally_at(const Plan *plan, uint64_t address)
{
	const PlannedFunction *function = plan_function_at(plan, address);
	return function ? function_tally_at(function, address) : NULL;
}

bool plan_is_filled(const Plan *plan, uint64_t address)
{
	const PlannedFunction *function = plan_function_at(plan, address);
	return function && function->established && *cover_of(function, address);
}

void plan_add_to_block(Plan *plan, InstructionTally *from, int64_t amount)
{
	for (; from; from = from->next) {
		from->count += amount;
		plan->executed += amount;
	}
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

/* The C library jumps over lock prefixes while it has one thread. */
static bool has_optional_lock(const Exploration *exploration, const Instruction *instruction)
{
	return g_str_has_prefix(instruction->mnemonic, "lock ") &&
	       *image_bytes(exploration->plan->image, instruction->address, 1) == LOCK_PREFIX &&
	       swept_at(exploration->plan, exploration->function, instruction->address + 1) &
		       SWEPT_TARGET;
}

/* Fails if it overlaps another instruction. */
static bool claim_bytes(Exploration *exploration, const Instruction *instruction)
{
	uint64_t address = instruction->address, owned = instruction->size;
	if (has_optional_lock(exploration, instruction)) {
		owned = 1;
		uint64_t both_ways[] = { address + owned, address + instruction->size };
		g_array_append_vals(exploration->starts, both_ways, G_N_ELEMENTS(both_ways));
	}
	InstructionTally **cover = cover_of(exploration->function, address);
	for (size_t i = 0; i < owned; i++)
		if (cover[i] || (i && plan_site_at(exploration->plan, address + i)))
			return false;
	InstructionTally *tally = new_tally(exploration->plan, address);
	tally->size = instruction->size;
	for (size_t i = 0; i < owned; i++)
		cover[i] = tally;
	g_array_append_vals(exploration->found, instruction, 1);
	return true;
}

static bool needs_tracer(const Exploration *exploration, const Instruction *instruction)
{
	const Plan *plan = exploration->plan;
	const TrapSite *site = plan_site_at(plan, instruction->address);
	/* A thread that is taken out before such a jump is counted goes back to make it again. */
	bool cannot_repeat = is_jump_to_start(exploration->function, instruction) &&
			     g_str_has_prefix(instruction->mnemonic, "loop");
	return (site && site->is_watched) || cannot_repeat ||
	       !stubs_can_copy(instruction,
			       image_bytes(plan->image, instruction->address, instruction->size));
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
					  &last))
			return false;
		if (needs_tracer(exploration, &last))
			return true;
		if (!claim_bytes(exploration, &last))
			return false;
	}
	/* A call into its own body is a trick, and what follows it may be data. */
	if (last.flow == FLOW_CALL)
		return last.target == code.address || !range_contains(code, last.target);
	if (last.target)
		g_array_append_val(exploration->starts, last.target);
	if (last.flow == FLOW_BRANCH || last.flow == FLOW_SYSCALL)
		g_array_append_val(exploration->starts, address);
	return true;
}

/* Blocks are also cut where code that has not been reached yet seems to join them, since a way
 * into the middle of one is slower. */
static void cut_into_blocks(Exploration *exploration)
{
	Plan *plan = exploration->plan;
	PlannedFunction *function = exploration->function;
	g_autoptr(GHashTable) starts = g_hash_table_new(NULL, NULL);
	for (guint i = 0; i < exploration->starts->len; i++)
		g_hash_table_add(starts,
				 GSIZE_TO_POINTER(g_array_index(exploration->starts, uint64_t, i)));
	InstructionTally *previous = NULL;
	for (guint i = 0; i < exploration->found->len; i++) {
		uint64_t address = g_array_index(exploration->found, Instruction, i).address;
		InstructionTally *tally = function_tally_at(function, address);
		tally->starts_block = !previous ||
				      g_hash_table_contains(starts, GSIZE_TO_POINTER(address)) ||
				      plan_site_at(plan, address) ||
				      swept_at(plan, function, address) & SWEPT_TARGET;
		if (!tally->starts_block)
			previous->next = tally;
		previous = tally;
	}
}

static void add_fills(Plan *plan, const GArray *found)
{
	Range *last = NULL;
	for (guint i = 0; i < found->len; i++) {
		const Instruction *instruction = &g_array_index(found, Instruction, i);
		if (!last || range_end(*last) != instruction->address) {
			g_array_append_vals(plan->fills, &(Range){ instruction->address }, 1);
			last = &g_array_index(plan->fills, Range, plan->fills->len - 1);
		}
		last->size += instruction->size;
	}
}

static int compare_addresses(const void *a, const void *b)
{
	return COMPARE(((const Instruction *)a)->address, ((const Instruction *)b)->address);
}

static bool explore(Exploration *exploration)
{
	for (guint i = 0; i < exploration->starts->len; i++)
		if (!follow_block(exploration, g_array_index(exploration->starts, uint64_t, i)))
			return false;
	g_array_sort(exploration->found, compare_addresses);
	cut_into_blocks(exploration);
	return plan_has_room_for(exploration->plan, exploration->found);
}

void plan_establish(Plan *plan, PlannedFunction *function, uint64_t address)
{
	if (function_tally_at(function, address) || function->is_stepped)
		return;
	if (!function->established)
		function->established = g_new0(InstructionTally *, function->code.size);

	g_autoptr(GArray) starts = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(Instruction));
	g_array_append_val(starts, address);
	if (explore(&(Exploration){ plan, function, starts, found })) {
		plan_translate(plan, function, found);
		add_fills(plan, found);
		return;
	}
	function->is_stepped = true;
	for (guint i = 0; i < found->len; i++) {
		uint64_t at = g_array_index(found, Instruction, i).address;
		const InstructionTally *tally = *cover_of(function, at);
		for (; range_contains(function->code, at) && *cover_of(function, at) == tally; at++)
			*cover_of(function, at) = NULL;
	}
}

static bool is_padding(const Instruction *instruction)
{
	return g_str_equal(instruction->mnemonic, "nop") ||
	       g_str_equal(instruction->mnemonic, "int3");
}

/* Where the padding that starts here ends. Unless that is aligned, it is taken to be no padding. */
static uint64_t end_of_padding(const Plan *plan, uint64_t start)
{
	enum { LEAST_ALIGNMENT = 8 };
	uint64_t at = start;
	for (Instruction found; at == start || at % LEAST_ALIGNMENT; at += found.size)
		if (plan_is_filled(plan, at) || plan_site_at(plan, at) ||
		    !image_instruction_at(plan->image, at, UINT64_MAX, &found) ||
		    !is_padding(&found))
			return start;
	return at;
}

void plan_fill_padding(Plan *plan, Range wanted)
{
	uint64_t at = wanted.address;
	while (at < range_end(wanted) && plan_is_filled(plan, at))
		at++;
	Range padding = { at, at < range_end(wanted) ? end_of_padding(plan, at) - at : 0 };
	if (!padding.size)
		return;
	for (TrapSite *site; at < range_end(padding); at += site->instruction.size) {
		site = plan_add_site(plan, at);
		site->is_padding = true;
	}
	g_array_append_val(plan->fills, padding);
}

bool plan_is_spare(const Plan *plan, uint64_t address)
{
	if (plan_is_filled(plan, address))
		return !plan_site_at(plan, address);
	for (uint64_t back = 0; back < MAX_INSTRUCTION_BYTES; back++) {
		const TrapSite *site = plan_site_at(plan, address - back);
		if (site)
			return site->is_padding && back < site->instruction.size;
	}
	return false;
}
