#include "count/translation.h"

#include "count/callees.h"
#include "image/go_table.h"

/* At worst an instruction has a counter, a second for a jump to the start, and a third where it
 * leads into the middle of a block. */
enum { MOST_COUNTERS_OF_INSTRUCTION = 3 };

typedef struct {
	StubLink link;
	uint64_t target;
	const Instruction *jump_to_start; /* NULL for other links */
} OpenLink;

static const Instruction *instruction_in(const GArray *found, guint index)
{
	return index < found->len ? &g_array_index(found, Instruction, index) : NULL;
}

static bool has_room(const Plan *plan, uint64_t bytes, uint64_t counters)
{
	return plan->stubs->code->len + bytes + counters * MOST_BYTES_OF_COUNT <=
		       plan->stubs_room &&
	       offsetof(StubData, counters) + (plan->counters->len + counters) * sizeof(uint64_t) <=
		       plan->data_room;
}

bool plan_has_room_for(const Plan *plan, const GArray *found)
{
	uint64_t bytes = 0, counters = 1;
	for (guint i = 0; i < found->len; i++) {
		const Instruction *instruction = instruction_in(found, i);
		const Instruction *next = instruction_in(found, i + 1);
		bool runs_on = instruction->flow == FLOW_NEXT && next &&
			       next->address == instruction->address + instruction->size;
		bytes += runs_on ? instruction->size : MOST_BYTES_OF_TRANSFER;
		counters += runs_on ? 0 : MOST_COUNTERS_OF_INSTRUCTION;
		counters += plan_tally_at(plan, instruction->address)->starts_block;
	}
	return has_room(plan, bytes, counters);
}

static uint32_t new_counter(Plan *plan, CounterOwner owner)
{
	g_array_append_val(plan->counters, owner);
	return plan->counters->len - 1;
}

void plan_credit(Plan *plan, uint32_t counter, int64_t amount)
{
	const CounterOwner *owner = &g_array_index(plan->counters, CounterOwner, counter);
	if (owner->block)
		plan_add_to_block(plan, owner->block, amount);
	else
		owner->function->jumps_to_start += amount;
}

/* Go keeps nothing below the stack pointer, and its stacks may have no room to spare there. */
static void choose_red_zone(Plan *plan, uint64_t address)
{
	GoFrame frame;
	bool is_go = image_is_go(plan->image) && image_go_frame_at(plan->image, address, &frame);
	plan->stubs->red_zone = is_go ? 0 : RED_ZONE_BYTES;
}

static void write_entrance(Plan *plan, InstructionTally *tally, bool keeps_flags)
{
	choose_red_zone(plan, tally->address);
	tally->entrance = plan->stubs->code->len;
	stubs_count(plan->stubs, new_counter(plan, (CounterOwner){ .block = tally }), keeps_flags,
		    (StubMeaning){ tally->address }, (StubMeaning){ tally->address, true });
}

bool plan_make_entrance(Plan *plan, InstructionTally *tally)
{
	if (tally->entrance || !has_room(plan, 0, 1))
		return tally->entrance;
	write_entrance(plan, tally, true);
	stubs_link(plan->stubs, stubs_jump(plan->stubs, (StubMeaning){ tally->address, true }),
		   tally->body);
	return true;
}

static bool needs_flags(const GArray *found, guint index)
{
	for (const Instruction *at, *next; (at = instruction_in(found, index)); index++) {
		FlagUse use = stubs_flag_use(at);
		next = instruction_in(found, index + 1);
		if (use != FLAGS_UNUSED || !next || next->address != at->address + at->size)
			return use != FLAGS_OVERWRITTEN;
	}
	return true;
}

static void close_link(Plan *plan, PlannedFunction *function, OpenLink open)
{
	Stubs *stubs = plan->stubs;
	if (open.jump_to_start) {
		StubMeaning jumped = { open.target };
		choose_red_zone(plan, open.target);
		stubs_link(stubs, open.link, stubs->code->len);
		stubs_count(stubs, new_counter(plan, (CounterOwner){ .function = function }), true,
			    (StubMeaning){ open.jump_to_start->address, true }, jumped);
		open.link = stubs_jump(stubs, jumped);
	}
	InstructionTally *landing = plan_tally_at(plan, open.target);
	if (landing && plan_make_entrance(plan, landing)) {
		stubs_link(stubs, open.link, landing->entrance);
		return;
	}
	plan_add_entry(plan, open.target);
	stubs_link_to_file(stubs, open.link, open.target);
}

static void write_way_on(Plan *plan, const Instruction *instruction, const Instruction *next,
			 GArray *links)
{
	uint64_t after = instruction->address + instruction->size;
	Flow flow = instruction->flow;
	if (flow == FLOW_CALL)
		plan_add_return(plan, instruction);
	if (flow == FLOW_CALL || flow == FLOW_JUMP || flow == FLOW_RETURN ||
	    (next && next->address == after))
		return;
	StubLink link = stubs_jump(plan->stubs, (StubMeaning){ after });
	if (flow == FLOW_TRAP) /* data may follow, and a handler that returns there is seen */
		stubs_link_to_file(plan->stubs, link, after);
	else
		g_array_append_vals(links, &(OpenLink){ link, after }, 1);
}

void plan_translate(Plan *plan, PlannedFunction *function, const GArray *found)
{
	g_autoptr(GArray) links = g_array_new(FALSE, FALSE, sizeof(OpenLink));
	for (guint i = 0; i < found->len; i++) {
		const Instruction *instruction = instruction_in(found, i);
		InstructionTally *tally = function_tally_at(function, instruction->address);
		if (tally->starts_block)
			write_entrance(plan, tally, needs_flags(found, i));
		tally->body = plan->stubs->code->len;
		OpenLink open = {
			stubs_copy(
				plan->stubs, instruction,
				image_bytes(plan->image, instruction->address, instruction->size)),
			instruction->target,
			is_jump_to_start(function, instruction) ? instruction : NULL,
		};
		if (open.link)
			g_array_append_val(links, open);
		write_way_on(plan, instruction, instruction_in(found, i + 1), links);
	}
	for (guint i = 0; i < links->len; i++)
		close_link(plan, function, g_array_index(links, OpenLink, i));
}
