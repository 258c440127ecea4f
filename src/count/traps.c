/* A block is counted whole when it is entered, and what a thread then fails to run is taken back.
 */

#include "count/tracer.h"

/* Jumps from site to site need no resuming, but signals must get their turn. */
enum { MAX_EMULATED_IN_A_ROW = 16, TRAP_FLAG = 0x100 };

static void add_to_block(InstructionTally *from, int amount)
{
	for (; from; from = from->next)
		from->count += amount;
}

static InstructionTally *tally_of(const CodePlace *place)
{
	return place->function ? function_tally_at(place->function, place->address) : NULL;
}

/* A thread has reached the place, so it is code for certain. */
static InstructionTally *establish(Tracee *tracee, CodePlace *place)
{
	if (!place->placement)
		return NULL;
	Plan *plan = place->placement->plan;
	InstructionTally *tally =
		place->function ? plan_establish(plan, place->function, place->address) : NULL;
	placement_plant(place->placement, tracee);
	place->site = plan_site_at(plan, place->address);
	return tally;
}

void count_rest_of_block(const Tracee *tracee, uint64_t pc)
{
	CodePlace place = place_of(tracee->process->space, pc);
	InstructionTally *tally = tally_of(&place);
	if (tally && !tally->starts_block)
		add_to_block(tally, 1);
}

uint64_t uncount_rest_of_block(Tracee *tracee, uint64_t pc)
{
	CodePlace place = place_of(tracee->process->space, pc);
	InstructionTally *tally = tally_of(&place);
	bool is_past_trap =
		place.is_in_copy && (pc - place.placement->copies.address) % DISPLACED_BYTES == 0;
	if (tally && !tracee->rest_is_uncounted && (is_past_trap || !tally->starts_block))
		add_to_block(tally, -1);
	tracee->rest_is_uncounted = true;
	return place.pc;
}

static void begin_step(Tracee *tracee, const CodePlace *place, const Instruction *instruction,
		       bool is_unknown)
{
	tracee->step.pc = place->pc;
	tracee->step.instruction = *instruction;
	tracee->step.is_unknown = is_unknown;
	tracee->step.is_copy = place->site;
	tracee->mode = instruction->flow == FLOW_SYSCALL ? MODE_ENTERING_SYSCALL : MODE_STEPPING;
}

static CodePlace arrive_at(Tracee *tracee, const PtraceRegisters *registers)
{
	CodePlace place = place_of(tracee->process->space, registers->rip);
	InstructionTally *tally = establish(tracee, &place);
	if (tally && !tally->starts_block)
		add_to_block(tally, 1);
	tracee->mode = MODE_RUNNING;
	tracee->rest_is_uncounted = place.function && !tally;
	if (tracee->rest_is_uncounted && !place.site) {
		Instruction instruction;
		bool is_known = image_instruction_at(place.placement->plan->image, place.address,
						     UINT64_MAX, &instruction);
		begin_step(tracee, &place, &instruction, !is_known);
		if (instruction.flow == FLOW_SYSCALL)
			before_signal_call(tracee, registers);
	}
	return place;
}

void count_arrival(Tracee *tracee, PtraceRegisters *registers)
{
	CodePlace place = place_of(tracee->process->space, registers->rip);
	registers->rip = place.pc;
	if (!place.is_in_copy || tracee_set_registers(tracee, registers))
		arrive_at(tracee, registers);
}

/* For an instruction that was stepped or emulated, and has taken the thread to `next_pc`. */
static void note_executed(Tracee *tracee, const CodePlace *place, const Instruction *instruction,
			  uint64_t next_pc)
{
	PlannedFunction *function = place->function;
	if (!function)
		return;
	Plan *plan = place->placement->plan;
	uint64_t next = next_pc - place->placement->bias,
		 after = place->address + instruction->size;
	if (next == function->code.address && instruction->flow != FLOW_CALL)
		function->jumps_to_start++;
	if (!tracee->rest_is_uncounted)
		return;
	InstructionTally *tally = plan_stepped_tally(plan, function, place->address);
	tally->count++;
	tally->size = instruction->size;
	/* The callee runs freely, so its return needs a trap. */
	bool leaves = !range_contains(function->code, next) || next == function->code.address;
	if (instruction->flow == FLOW_CALL && leaves && range_contains(function->code, after) &&
	    !function_tally_at(function, after)) {
		plan_add_site(plan, after);
		placement_plant(place->placement, tracee);
	}
}

static void on_loader_hook(Counter *counter, Tracee *tracee, const PlanPlacement *loader)
{
	enum { STATE_OFFSET = 24, CONSISTENT = 0 }; /* of struct r_debug */
	const Symbol *debug = image_symbol_named(loader->plan->image, "_r_debug");
	int32_t state = CONSISTENT;
	if (debug)
		trapped_space_read(tracee->process->space,
				   debug->address + loader->bias + STATE_OFFSET, &state,
				   sizeof state);
	/* A library's IFUNC resolvers may run before the loader announces it. */
	tracee->is_loading = state != CONSISTENT;
	follow_libraries(counter, tracee);
}

static bool must_step_syscall(Counter *counter, Tracee *tracee, const PtraceRegisters *registers)
{
	if (syscall_traits((long)registers->rax)->changes == CHANGES_AFFINITY)
		unpin_all(counter);
	return before_signal_call(tracee, registers);
}

/* Returns whether it was emulated, so that the thread is now somewhere else. */
static bool pass_site(Counter *counter, Tracee *tracee, CodePlace place, PtraceRegisters *registers)
{
	const TrapSite *site = place.site;
	const Instruction *instruction = &site->instruction;
	if (site->is_loader_hook)
		on_loader_hook(counter, tracee, place.placement);
	InstructionTally *tally = establish(tracee, &place);
	bool is_stepped = place.function && !tally;
	bool is_watched =
		instruction->flow == FLOW_SYSCALL && must_step_syscall(counter, tracee, registers);

	WordAccess memory = tracee_memory(tracee);
	registers->rip = place.pc;
	bool is_emulated = instruction_emulate(instruction, site->bytes, registers, &memory);
	if (!is_emulated)
		registers->rip = copy_address(place.placement, site);
	if (tracee->has_event || !tracee_set_registers(tracee, registers))
		return false;

	if (tally && tally->starts_block)
		add_to_block(tally, 1);
	tracee->rest_is_uncounted = is_stepped;
	tracee->mode = MODE_RUNNING;
	if (is_emulated)
		note_executed(tracee, &place, instruction, registers->rip);
	else if (is_stepped || is_watched || instruction_transfers(instruction))
		begin_step(tracee, &place, instruction, site->is_unknown);
	return is_emulated;
}

void on_site(Counter *counter, Tracee *tracee, CodePlace place, PtraceRegisters *registers)
{
	for (int passed = 1; pass_site(counter, tracee, place, registers); passed++) {
		place = arrive_at(tracee, registers);
		if (!place.site || place.placement->has_failed || passed == MAX_EMULATED_IN_A_ROW)
			return;
	}
}

/* Removes what shows that the instruction ran elsewhere, or that it was stepped. */
static void repair_stack(const Tracee *tracee, const PtraceRegisters *registers)
{
	const SingleStep *step = &tracee->step;
	const TrappedSpace *space = tracee->process->space;
	uint64_t return_address = step->pc + step->instruction.size;
	uint16_t flags;
	if (step->is_copy && step->instruction.flow == FLOW_CALL) {
		trapped_space_write(space, registers->rsp, &return_address, sizeof return_address);
	} else if (g_str_has_prefix(step->instruction.mnemonic, "pushf") &&
		   trapped_space_read(space, registers->rsp, &flags, sizeof flags)) {
		flags &= ~TRAP_FLAG;
		trapped_space_write(space, registers->rsp, &flags, sizeof flags);
	}
}

static void count_step(Tracee *tracee, uint64_t next_pc)
{
	SingleStep *step = &tracee->step;
	if (step->is_unknown && next_pc - step->pc <= MAX_INSTRUCTION_BYTES)
		step->instruction.size = next_pc - step->pc;
	CodePlace place = place_of(tracee->process->space, step->pc);
	note_executed(tracee, &place, &step->instruction, next_pc);
	tracee->rest_is_uncounted = true;
	tracee->mode = MODE_RUNNING;
}

void on_step(Tracee *tracee, PtraceRegisters *registers)
{
	uint64_t next_pc = place_of(tracee->process->space, registers->rip).pc;
	/* One round of a rep, or a system call before it that has been restarted. */
	if (next_pc == tracee->step.pc && tracee->step.instruction.flow == FLOW_NEXT)
		return;
	repair_stack(tracee, registers);
	count_step(tracee, next_pc);
	count_arrival(tracee, registers);
}

void uncount_at_exit(Tracee *tracee)
{
	const TrappedSpace *space = tracee->process->space;
	uint64_t pc = tracee->last_pc, original = place_of(space, pc).pc;
	if (tracee->mode == MODE_STEPPING && original != tracee->step.pc)
		count_step(tracee, original);
	CodePlace before = place_of(space, pc - 1);
	bool is_in_trap = before.site && !before.is_in_copy;
	uncount_rest_of_block(tracee, pc - is_in_trap);
	tracee->mode = MODE_RUNNING;
}

void on_stepped_syscall(Tracee *tracee, PtraceRegisters *registers)
{
	if (tracee->mode == MODE_ENTERING_SYSCALL) {
		CodePlace place = place_of(tracee->process->space, tracee->step.pc);
		note_executed(tracee, &place, &tracee->step.instruction, registers->rip);
		tracee->mode = MODE_IN_SYSCALL;
		tracee->rest_is_uncounted = true;
		return;
	}
	after_signal_call(tracee, registers);
	count_arrival(tracee, registers);
}
