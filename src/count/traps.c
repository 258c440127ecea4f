/* Takes threads into the stubs and out of them, and steps what the stubs cannot run.
 *
 * A block is counted whole when it is entered, and what a thread then fails to run is taken back.
 * Outside the stubs nothing is counted ahead. */
#include "count/callees.h"
#include "count/gates.h"
#include "count/tracer.h"

/* Jumps from site to site need no resuming, but signals must get their turn. */
enum { MAX_EMULATED_IN_A_ROW = 16, TRAP_FLAG = 0x100 };

/* A thread has reached the pc, so it is code for certain. */
static CodePlace establish(Tracee *tracee, uint64_t pc)
{
	CodePlace place = place_of(tracee->process->space, pc);
	if (place.function)
		plan_establish(place.placement->plan, place.function, place.address);
	if (place.placement)
		placement_plant(place.placement, tracee);
	return place_of(tracee->process->space, pc);
}

static void add_site(Tracee *tracee, CodePlace *place)
{
	place->site = plan_add_site(place->placement->plan, place->address);
	placement_plant(place->placement, tracee);
}

static bool has_stub(const CodePlace *place)
{
	return place->tally && place->tally->body < place->placement->planted.stub_bytes;
}

static void enter_stubs(Tracee *tracee, const CodePlace *place, PtraceRegisters *registers)
{
	registers->rip = stub_address(place->placement, place->tally->body);
	tracee->mode = MODE_RUNNING;
	if (!tracee->has_event && tracee_set_registers(tracee, registers))
		plan_add_to_block(place->placement->plan, place->tally, 1);
}

static void take_back(const CodePlace *place)
{
	if (place->point.meaning.is_counted)
		plan_add_to_block(place->placement->plan, place->tally, -1);
}

bool return_to_original(Tracee *tracee, PtraceRegisters *registers)
{
	CodePlace place = place_of(tracee->process->space, registers->rip);
	WordAccess memory = tracee_memory(tracee);
	if (place.where == IN_ORIGINAL || !stub_point_undo(&place.point, registers, &memory))
		return false;
	registers->rip = place.pc;
	if (!tracee_set_registers(tracee, registers))
		return false;
	take_back(&place);
	return true;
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

static bool overlaps_traps(const Plan *plan, const Instruction *instruction)
{
	for (uint64_t at = instruction->address; at < instruction->address + instruction->size;
	     at++)
		if (plan_is_filled(plan, at) || plan_site_at(plan, at))
			return true;
	return false;
}

static void step_in_place(Tracee *tracee, CodePlace *place)
{
	const Plan *plan = place->placement->plan;
	Instruction instruction;
	bool is_known = image_instruction_at(plan->image, place->address, UINT64_MAX, &instruction);
	if (instruction.flow == FLOW_SYSCALL ||
	    (!place->tally && overlaps_traps(plan, &instruction)))
		add_site(tracee, place);
	else
		begin_step(tracee, place, &instruction, !is_known);
}

/* Gives a place with a site only if the thread is left at its trap. */
static CodePlace arrive_at(Tracee *tracee, PtraceRegisters *registers)
{
	CodePlace place = establish(tracee, registers->rip);
	tracee->mode = MODE_RUNNING;
	if (!has_stub(&place)) {
		if (place.function && !place.site)
			step_in_place(tracee, &place);
		return place;
	}
	/* The kernel may yet move the pc back to make the call again. */
	if ((long)registers->orig_rax != NO_SYSCALL)
		add_site(tracee, &place);
	else
		enter_stubs(tracee, &place, registers);
	return (CodePlace){ 0 };
}

void count_arrival(Tracee *tracee, PtraceRegisters *registers)
{
	CodePlace place = place_of(tracee->process->space, registers->rip);
	if (place.where == IN_STUBS)
		tracee->mode = MODE_RUNNING;
	else if (place.where == IN_ORIGINAL || return_to_original(tracee, registers))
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
	if (next == function->code.address && is_jump_to_start(function, instruction))
		function->jumps_to_start++;
	InstructionTally *tally = plan_stepped_tally(plan, function, place->address);
	plan_add_to_block(plan, tally, 1);
	tally->size = instruction->size;
	/* The callee runs freely, so its return needs a trap. */
	bool leaves = !range_contains(function->code, next) || next == function->code.address;
	if (instruction->flow == FLOW_CALL && leaves && range_contains(function->code, after)) {
		plan_add_return(plan, instruction);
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

/* The thread is left at the site, where it traps again until it is let go. */
static bool is_held_back(Counter *counter, Tracee *tracee, PtraceRegisters *registers)
{
	Syscall call = registers_entered_call(registers);
	call.number = (long)registers->rax;
	const char *conflict = conflict_of(counter, tracee, &call);
	if (!conflict)
		return false;
	counter->conflict = conflict;
	tracee->mode = MODE_RUNNING;
	tracee_set_registers(tracee, registers);
	return true;
}

/* Returns whether it was emulated, so that the thread is now somewhere else. */
static bool pass_site(Counter *counter, Tracee *tracee, CodePlace place, PtraceRegisters *registers)
{
	const TrapSite *site = place.site;
	const Instruction *instruction = &site->instruction;
	if (site->is_loader_hook)
		on_loader_hook(counter, tracee, place.placement);
	registers->rip = place.pc;
	if (instruction->flow == FLOW_SYSCALL && is_held_back(counter, tracee, registers))
		return false;
	bool is_watched =
		instruction->flow == FLOW_SYSCALL && must_step_syscall(counter, tracee, registers);

	WordAccess memory = tracee_memory(tracee);
	bool is_emulated = instruction_emulate(instruction, site->bytes, registers, &memory);
	if (!is_emulated)
		registers->rip = copy_address(place.placement, site->index);
	if (tracee->has_event || !tracee_set_registers(tracee, registers))
		return false;

	tracee->mode = MODE_RUNNING;
	if (is_emulated)
		note_executed(tracee, &place, instruction, registers->rip);
	else if (place.function || is_watched || instruction_transfers(instruction))
		begin_step(tracee, &place, instruction, site->is_unknown);
	return is_emulated;
}

static void pass_sites(Counter *counter, Tracee *tracee, CodePlace place,
		       PtraceRegisters *registers)
{
	for (int passed = 1; pass_site(counter, tracee, place, registers); passed++) {
		place = arrive_at(tracee, registers);
		if (!place.site || place.placement->has_failed || passed == MAX_EMULATED_IN_A_ROW)
			return;
	}
}

bool has_our_trap(const CodePlace *place)
{
	return place->placement && place->where == IN_ORIGINAL &&
	       (place->site || plan_is_filled(place->placement->plan, place->address));
}

/* Runs the instruction from a copy, whether or not it has a stub. */
static bool pass_slowly(Counter *counter, Tracee *tracee, CodePlace place,
			PtraceRegisters *registers)
{
	if (!place.site) {
		add_site(tracee, &place);
		if (!place.site || place.site->index >= place.placement->planted.sites)
			return false;
	}
	pass_sites(counter, tracee, place, registers);
	return true;
}

bool on_our_trap(Counter *counter, Tracee *tracee, CodePlace place, PtraceRegisters *registers)
{
	bool is_fill = !place.site; /* which is never planted before its stub */
	place = establish(tracee, place.pc);
	if (!has_stub(&place) && !(is_fill && place.tally))
		return pass_slowly(counter, tracee, place, registers);
	const TrappedSpace *space = tracee->process->space;
	if (place.site && !space->takes_no_more && gate_is_due(&place)) {
		placement_plant(place.placement, tracee);
		if (!place.placement->has_failed)
			gate_open(&place, tracee);
	}
	enter_stubs(tracee, &place, registers);
	return true;
}

void on_missed_jump(Tracee *tracee, const CodePlace *place, PtraceRegisters *registers)
{
	uint64_t pc = stub_missed_target(registers);
	CodePlace target = establish(tracee, pc);
	if (target.placement != place->placement)
		return;
	placement_learn_jump(&target, tracee);
	WordAccess memory = tracee_memory(tracee);
	if (tracee->has_event || !stub_point_undo(&place->point, registers, &memory))
		return;
	registers->rip = pc;
	if (tracee_set_registers(tracee, registers))
		arrive_at(tracee, registers);
}

bool on_fault(Counter *counter, Tracee *tracee, int number, PtraceRegisters *registers)
{
	CodePlace place = place_of(tracee->process->space, registers->rip);
	if (number == SIGILL && has_our_trap(&place)) /* the last byte of a gate */
		return on_our_trap(counter, tracee, place, registers);
	return place.point.uses_stack && return_to_original(tracee, registers) &&
	       pass_slowly(counter, tracee, place_of(tracee->process->space, place.pc), registers);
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
	CodePlace place = place_of(tracee->process->space, tracee->last_pc);
	if (tracee->is_exiting)
		return;
	if (tracee->mode == MODE_STEPPING && place.pc != tracee->step.pc)
		count_step(tracee, place.pc);
	take_back(&place);
	tracee->mode = MODE_RUNNING;
}

void on_stepped_syscall(Tracee *tracee, PtraceRegisters *registers)
{
	if (tracee->mode == MODE_ENTERING_SYSCALL) {
		CodePlace place = place_of(tracee->process->space, tracee->step.pc);
		note_executed(tracee, &place, &tracee->step.instruction, registers->rip);
		on_signal_call(tracee, registers);
		tracee->mode = MODE_IN_SYSCALL;
		return;
	}
	after_signal_call(tracee, registers);
	count_arrival(tracee, registers);
}
