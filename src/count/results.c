/* Turns a plan's tallies into named instructions. */
#include <inttypes.h>

#include "count/tracer.h"
#include "image/clone_name.h"

typedef struct {
	Plan *plan;
	const PlannedFunction *planned;
	FunctionCount *function;
	Quoter *quoter;
	bool block_has_ended;
} Listing;

static const char *intern_and_free(Profile *run, char *text)
{
	const char *interned = profile_intern(run, text);
	g_free(text);
	return interned;
}

static const InstructionTally *stepped_tally_at(const PlannedFunction *function, uint64_t address)
{
	return function->stepped ? g_hash_table_lookup(function->stepped, GSIZE_TO_POINTER(address))
				 : NULL;
}

static const InstructionTally *any_tally_at(const PlannedFunction *function, uint64_t address)
{
	const InstructionTally *tally = function_tally_at(function, address);
	return tally ? tally : stepped_tally_at(function, address);
}

static uint64_t count_at(const PlannedFunction *function, uint64_t address)
{
	const InstructionTally *in_block = function_tally_at(function, address);
	const InstructionTally *stepped = stepped_tally_at(function, address);
	return (in_block ? MAX(in_block->count, 0) : 0) + (stepped ? stepped->count : 0);
}

/* __builtin_setjmp and a goto out of a nested function come back by an address that was handed out.
 */
static void warn_of_unseen_entry(const Listing *listing, const Instruction *instruction)
{
	uint64_t address = instruction->memory_operand;
	if (g_str_equal(instruction->mnemonic, "lea") &&
	    range_contains(listing->planned->code, address) &&
	    !any_tally_at(listing->planned, address))
		warnings_add(
			listing->plan->run->warnings, WARNING_ADDRESS_TAKEN,
			"%s takes an address inside itself. If another function jumps there, what "
			"runs up to the next known block is not counted.",
			listing->function->name);
}

static void add_row(Listing *listing, const Instruction *instruction)
{
	Image *image = listing->plan->image;
	Profile *run = listing->plan->run;
	const SourceFrame *source = &image_source_at(image, instruction->address)->frames[0];
	InstructionCount row = {
		.offset = instruction->address - listing->planned->code.address,
		.mnemonic = profile_intern(run, instruction->mnemonic),
		.text = intern_and_free(run, image_instruction_text(image, instruction)),
		.file = profile_intern(run, source->file),
		.line = source->line,
		.source = quote_line(listing->quoter, listing->plan->viewpoint, source->file,
				     source->line)
				  .text,
		.count = count_at(listing->planned, instruction->address),
	};
	const InstructionTally *tally = function_tally_at(listing->planned, instruction->address);
	function_add_instruction(listing->function, &row,
				 listing->block_has_ended || (tally && tally->starts_block));
	listing->block_has_ended = instruction->flow != FLOW_NEXT;
	if (row.count)
		warn_of_unseen_entry(listing, instruction);
}

/* What lies between the known instructions is shown as code, although it may be data. */
static void add_rows(Listing *listing)
{
	Image *image = listing->plan->image;
	Range code = listing->planned->code, gap = { code.address };
	for (uint64_t address = code.address; address <= range_end(code); address++) {
		const InstructionTally *tally = any_tally_at(listing->planned, address);
		if (!tally && address < range_end(code))
			continue;
		Instruction instruction;
		gap.size = address > gap.address ? address - gap.address : 0;
		while (image_next_instruction(image, &gap, &instruction))
			add_row(listing, &instruction);
		if (!tally)
			break;
		const uint8_t *bytes = image_bytes(image, address, tally->size);
		if (!image_instruction_at(image, address, address + tally->size, &instruction) &&
		    bytes)
			instruction = instruction_from_bytes(bytes, tally->size, address);
		add_row(listing, &instruction);
		gap.address = MAX(gap.address, address + tally->size);
	}
}

static void name_function(FunctionCount *function, const Plan *plan, const PlannedFunction *planned)
{
	Profile *run = plan->run;
	function->module = profile_intern(run, image_name(plan->image));
	function->address = planned->code.address;
	if (!planned->symbol || planned->symbol->address != function->address) {
		function->name = function->full_name = intern_and_free(
			run, g_strdup_printf("%s+0x%" PRIx64, function->module, function->address));
		return;
	}
	function->name = intern_and_free(run, clone_name(planned->symbol->name));
	function->full_name = intern_and_free(run, clone_full_name(planned->symbol->name));
}

void add_plan_counts(Plan *plan, Counts *counts)
{
	g_autoptr(Quoter) quoter = quoter_new(plan->run);
	for_each (PlannedFunction, planned, plan->functions) {
		if (!planned->established && !planned->is_listed)
			continue;
		FunctionCount *function = counts_add_function(counts);
		name_function(function, plan, planned);
		if (!planned->established)
			continue;
		function->was_stepped = planned->is_stepped;
		uint64_t entries = count_at(planned, planned->code.address);
		bool is_cold_part =
			planned->symbol && strstr(clone_suffix(planned->symbol->name), ".cold");
		if (!is_cold_part)
			function->calls = entries - MIN(entries, planned->jumps_to_start);
		add_rows(&(Listing){ plan, planned, function, quoter });
	}
	viewpoint_release_root(plan->viewpoint);
}
