/* Every path that can really be taken leaves the frame in the same way. The false ones run on past
 * a call that never returns, into whatever code lies next. So a path that passes only calls which
 * are proved to return settles the matter, and the others must all agree. */
#include "unwind/way_out.h"

#include "unwind/address_facts.h"
#include "unwind/no_return.h"
#include "unwind/step.h"

enum {
	MOST_INSTRUCTIONS = 20000, /* for one question, with those about its callees */
	MOST_INSTRUCTIONS_IN_CALLEE = 2000,
	MOST_STRAIGHT_INSTRUCTIONS = PUSHED_BY_CALL ? 8 : 16,
	DEEPEST_CALLEE = 6,
	MOST_WAITING_PATHS = 1024,
	MOST_KEPT_STEPS = 1 << 16,
	/* A loop that moves sp, as a stack probe does, is no longer than this. */
	SHORT_LOOP_BYTES = 64,
	FAR_JUMP_BYTES = 16 << 10,
	FUNCTION_ALIGNMENT = 16,
	BYTES_PER_INSTRUCTION = 4,
};

typedef enum { CALL_MAY_RETURN, CALL_RETURNS, CALL_NEVER_RETURNS } CallFate;

/* What matters here of an instruction */
typedef struct {
	uint64_t target, slot;
	Effect effect;
	Flow flow;
	uint8_t size;
	int32_t popped; /* by a return; -1 if that is not known */
	bool is_padding;
} Step;

typedef struct {
	GHashTable *steps; /* by address */
	GHashTable *fates; /* by the address of a function */
} Knowledge;

typedef struct {
	uint64_t address;
	bool is_doubtful; /* it has passed a call that may never return */
	Formula sp_in_call; /* at the first of those */
	Machine machine;
} Path;

typedef struct {
	Formula sp;
	bool is_doubtful;
} Visit;

typedef struct {
	Image *image;
	int *budget;
	int depth; /* of callees */
	GHashTable *visits; /* by address */
	GArray *waiting[2]; /* of Path: the certain ones, and the doubtful */
	WayOut found;
	bool is_certain, is_disputed;
	bool sp_varies; /* two paths have met with different ones */
	bool has_loose_end; /* a path could not be followed */
} Search;

static void knowledge_free(void *element)
{
	Knowledge *knowledge = element;
	g_hash_table_unref(knowledge->steps);
	g_hash_table_unref(knowledge->fates);
	g_free(knowledge);
}

static Knowledge *knowledge_of(Image *image)
{
	static const char key;
	Knowledge *knowledge = image_attachment(image, &key);
	if (!knowledge) {
		knowledge = g_new(Knowledge, 1);
		*knowledge = (Knowledge){ g_hash_table_new_full(NULL, NULL, NULL, g_free),
					  g_hash_table_new(NULL, NULL) };
		image_attach(image, &key, knowledge, knowledge_free);
	}
	if (g_hash_table_size(knowledge->steps) >= MOST_KEPT_STEPS) {
		g_hash_table_remove_all(knowledge->steps);
		g_hash_table_remove_all(knowledge->fates);
	}
	return knowledge;
}

static Step step_of(const Instruction *instruction)
{
	bool pops = instruction->flow == FLOW_RETURN && instruction->stack_effect == STACK_MOVED;
	return (Step){ instruction->target,
		       instruction->memory_operand,
		       instruction->effect,
		       instruction->flow,
		       instruction->size,
		       pops ? (int32_t)instruction->stack_delta : -1,
		       strcmp(instruction->mnemonic, "nop") == 0 };
}

static bool read_step(Image *image, uint64_t address, Step *step)
{
	GHashTable *steps = knowledge_of(image)->steps;
	const Step *known = g_hash_table_lookup(steps, GSIZE_TO_POINTER(address));
	if (known) {
		*step = *known;
		return true;
	}
	const Segment *segment = image_segment_at(image, address);
	Instruction instruction;
	if (!segment || !(segment->flags & PF_X) || !decode_in_image(image, address, &instruction))
		return false;
	*step = step_of(&instruction);
	g_hash_table_insert(steps, GSIZE_TO_POINTER(address), g_memdup2(step, sizeof *step));
	return true;
}

static void path_init(Path *path, uint64_t address)
{
	path->address = address;
	path->is_doubtful = false;
	machine_init(&path->machine);
}

/* Calls are made with sp aligned. Code that runs on into the next function comes to its calls and
 * to its return one word out of step. */
static bool is_out_of_step(const Path *path, int expected_bytes)
{
	int64_t distance;
	return path->is_doubtful &&
	       formula_distance(path->machine.registers[REGISTER_SP], path->sp_in_call,
				&distance) &&
	       ((distance - expected_bytes) % CALL_ALIGNMENT || (expected_bytes && distance < 0));
}

/* Returns whether the path goes on. A compiler may leave sp unaligned for a callee that it knows.
 */
static bool pass_call(Path *path, CallFate fate)
{
	machine_apply(&path->machine, &(Effect){ .spoilt = SCRATCH_REGISTERS });
	if (fate != CALL_MAY_RETURN)
		return fate == CALL_RETURNS;
	if (is_out_of_step(path, 0))
		return false;
	if (!path->is_doubtful || !formula_is_known(path->sp_in_call))
		path->sp_in_call = path->machine.registers[REGISTER_SP];
	path->is_doubtful = true;
	return true;
}

static WayOut way_at_return(Path *path, int32_t popped)
{
	Machine *machine = &path->machine;
	WayOut way = { WAY_FOUND };
	way.registers[REGISTER_PC] =
		machine_read(machine, PUSHED_BY_CALL ? (Operand){ 0, REGISTER_SP, true }
						     : (Operand){ 0, REGISTER_RETURN });
	Formula sp = machine_read(machine, (Operand){ popped, REGISTER_SP });
	machine_apply(machine, &(Effect){ .spoilt = SCRATCH_REGISTERS });
	memcpy(way.registers, machine->registers, sizeof machine->registers);
	way.registers[REGISTER_SP] = sp;
	/* A stack that comes as an argument is another coroutine's. */
	if (popped < 0 || !formula_is_known(sp) || !formula_is_known(way.registers[REGISTER_PC]) ||
	    ARGUMENT_REGISTERS & register_bit(sp.base))
		way.kind = WAY_UNKNOWN;
	return way;
}

static void reach_return(Search *search, Path *path, int32_t popped)
{
	if (is_out_of_step(path, PUSHED_BY_CALL))
		return;
	WayOut way = way_at_return(path, popped), *found = &search->found;
	search->has_loose_end |= way.kind != WAY_FOUND;
	if (way.kind != WAY_FOUND)
		return;
	if (found->kind != WAY_FOUND) {
		*found = way;
		search->is_certain = !path->is_doubtful;
	}
	for (Register number = 0; number < REGISTER_COUNT; number++)
		if (!formulas_are_equal(found->registers[number], way.registers[number]))
			found->registers[number] = (Formula){ .base = REGISTER_COUNT };
	search->is_disputed = !formula_is_known(found->registers[REGISTER_SP]) ||
			      !formula_is_known(found->registers[REGISTER_PC]);
}

static bool is_first_visit(Search *search, const Path *path)
{
	Visit visit = { path->machine.registers[REGISTER_SP], path->is_doubtful };
	const Visit *earlier = g_hash_table_lookup(search->visits, GSIZE_TO_POINTER(path->address));
	int64_t distance;
	if (!earlier)
		g_hash_table_insert(search->visits, GSIZE_TO_POINTER(path->address),
				    g_memdup2(&visit, sizeof visit));
	else if (earlier->is_doubtful == visit.is_doubtful &&
		 formula_distance(earlier->sp, visit.sp, &distance))
		search->sp_varies |= distance != 0;
	return !earlier;
}

static void put_off(Search *search, const Path *path, uint64_t address)
{
	GArray *waiting = search->waiting[path->is_doubtful];
	if (waiting->len == MOST_WAITING_PATHS) {
		search->has_loose_end = true;
		return;
	}
	g_array_append_vals(waiting, path, 1);
	g_array_index(waiting, Path, waiting->len - 1).address = address;
}

static Search search_from(Image *image, uint64_t address, bool in_call, int depth, int *budget);

static CallFate fate_of_function(const Search *caller, uint64_t function)
{
	void *key = GSIZE_TO_POINTER(function), *known;
	if (g_hash_table_lookup_extended(knowledge_of(caller->image)->fates, key, NULL, &known))
		return GPOINTER_TO_INT(known);
	if (caller->depth == DEEPEST_CALLEE)
		return CALL_MAY_RETURN;
	/* For a function that calls itself. */
	g_hash_table_insert(knowledge_of(caller->image)->fates, key,
			    GINT_TO_POINTER(CALL_MAY_RETURN));
	int allowed = MIN(*caller->budget, MOST_INSTRUCTIONS_IN_CALLEE), left = allowed;
	Search callee = search_from(caller->image, function, false, caller->depth + 1, &left);
	*caller->budget -= allowed - left;
	CallFate fate = callee.found.kind == WAY_NONE ? CALL_NEVER_RETURNS : CALL_MAY_RETURN;
	if (callee.is_certain && formulas_are_equal(callee.found.registers[REGISTER_SP],
						    (Formula){ { PUSHED_BY_CALL }, REGISTER_SP }))
		fate = CALL_RETURNS;
	g_hash_table_insert(knowledge_of(caller->image)->fates, key, GINT_TO_POINTER(fate));
	return fate;
}

static CallFate fate_of_call(const Search *search, uint64_t target, uint64_t slot, uint64_t next)
{
	if (slot && import_never_returns(search->image, slot))
		return CALL_NEVER_RETURNS;
	CallFate fate = target ? fate_of_function(search, target) : CALL_MAY_RETURN;
	/* Its arguments may keep a function from returning, and then the caller ends here. */
	Step after;
	bool may_end = !read_step(search->image, next, &after) || after.is_padding ||
		       next % FUNCTION_ALIGNMENT == 0;
	return fate == CALL_RETURNS && may_end ? CALL_MAY_RETURN : fate;
}

/* A jump through a fixed slot is a tail call, and so the frame's end. */
static void jump_through_slot(Search *search, Path *path, uint64_t slot)
{
	if (import_never_returns(search->image, slot))
		return;
	/* Whether that callee returns is not known. */
	if (search->depth > 0)
		search->has_loose_end = true;
	else
		reach_return(search, path, PUSHED_BY_CALL);
}

/* The rare paths of many functions lie side by side, far below the rest. One that ends in a call
 * which never returns, or that is empty because it cannot be taken, runs on into another's. */
static bool may_enter_cold_code(const Path *path, uint64_t target)
{
	return target + FAR_JUMP_BYTES < path->address;
}

static bool may_leave_cold_code(const Path *path, uint64_t target)
{
	return path->is_doubtful && !is_out_of_step(path, 0) &&
	       target > path->address + FAR_JUMP_BYTES;
}

/* Returns where the path goes on, or 0. */
static uint64_t advance(Search *search, Path *path, const Step *step)
{
	uint64_t next = path->address + step->size;
	machine_apply(&path->machine, &step->effect);
	switch (step->flow) {
	case FLOW_RETURN:
		reach_return(search, path, step->popped);
		return 0;
	case FLOW_TRAP:
		return 0;
	case FLOW_JUMP:
		if (step->slot)
			jump_through_slot(search, path, step->slot);
		else if (step->target && !may_leave_cold_code(path, step->target))
			return step->target;
		else
			search->has_loose_end = true;
		return 0;
	case FLOW_BRANCH: {
		if (may_enter_cold_code(path, step->target) ||
		    may_leave_cold_code(path, step->target)) {
			search->has_loose_end = true;
			return next;
		}
		/* Forward is the short way out. */
		bool jumps_first = step->target + SHORT_LOOP_BYTES > path->address;
		put_off(search, path, jumps_first ? next : step->target);
		return jumps_first ? step->target : next;
	}
	case FLOW_CALL: {
		/* A call of the next instruction is only a push. */
		search->has_loose_end |= step->target == next;
		CallFate fate = step->target == next
					? CALL_NEVER_RETURNS
					: fate_of_call(search, step->target, step->slot, next);
		if (!pass_call(path, fate))
			return 0;
		if (fate == CALL_RETURNS)
			return next;
		put_off(search, path, next);
		return 0;
	}
	default:
		return next;
	}
}

static void follow(Search *search, Path *path)
{
	while (path->address && is_first_visit(search, path)) {
		Step step;
		if (--*search->budget < 0 || !read_step(search->image, path->address, &step)) {
			search->has_loose_end = true;
			return;
		}
		path->address = advance(search, path, &step);
	}
}

static bool take_waiting_path(Search *search, Path *path)
{
	GArray *waiting = search->waiting[!search->waiting[0]->len];
	/* Of a callee, it is enough to know that it may return. */
	bool is_settled = search->is_certain || search->is_disputed ||
			  (search->depth > 0 && waiting == search->waiting[1] &&
			   (search->found.kind == WAY_FOUND || search->has_loose_end));
	if (!waiting->len || is_settled)
		return false;
	*path = g_array_index(waiting, Path, waiting->len - 1);
	g_array_set_size(waiting, waiting->len - 1);
	return true;
}

static CallFate fate_of_call_before(const Search *search, uint64_t address)
{
	uint64_t target, slot = 0;
	if (address_ends_call(search->image, address - 1, &target) && !target)
		for (size_t size = SHORTEST_CALL_BYTES; !slot && size <= MAX_CALL_BYTES; size++) {
			Step call;
			if (read_step(search->image, address - size, &call) && call.size == size &&
			    call.flow == FLOW_CALL)
				slot = call.slot;
		}
	return fate_of_call(search, target, slot, address);
}

static Search search_from(Image *image, uint64_t address, bool in_call, int depth, int *budget)
{
	g_autoptr(GHashTable) visits = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	g_autoptr(GArray) certain = g_array_new(FALSE, FALSE, sizeof(Path));
	g_autoptr(GArray) doubtful = g_array_new(FALSE, FALSE, sizeof(Path));
	Search search = { image, budget, depth, visits, { certain, doubtful } };
	Path path;
	path_init(&path, address);
	if (!in_call || pass_call(&path, fate_of_call_before(&search, address)))
		put_off(&search, &path, address);
	while (take_waiting_path(&search, &path))
		follow(&search, &path);

	WayOut *found = &search.found;
	bool counts_from_sp = found->registers[REGISTER_SP].base == REGISTER_SP;
	if (found->kind != WAY_FOUND)
		found->kind = search.has_loose_end ? WAY_UNKNOWN : WAY_NONE;
	else if (search.is_disputed || (search.sp_varies && counts_from_sp))
		found->kind = WAY_UNKNOWN;
	return search;
}

const WayOut *image_way_out(Image *image, uint64_t address, bool in_call, uint64_t *work)
{
	WayOut *way = address_facts(image, address)->way_out[in_call];
	if (way)
		return way;
	int budget = MOST_INSTRUCTIONS;
	Search search = search_from(image, address, in_call, 0, &budget);
	*work += (uint64_t)(MOST_INSTRUCTIONS - budget) * BYTES_PER_INSTRUCTION;
	way = g_memdup2(&search.found, sizeof *way);
	address_facts(image, address)->way_out[in_call] = way;
	return way;
}

WayOut straight_way_out(DecodeFunction decode, const void *source, uint64_t address, bool in_call)
{
	Path path;
	path_init(&path, address);
	if (in_call)
		pass_call(&path, CALL_MAY_RETURN);
	Instruction next;
	for (int i = 0; i < MOST_STRAIGHT_INSTRUCTIONS && decode(source, address, &next); i++) {
		machine_apply(&path.machine, &next.effect);
		if (next.flow == FLOW_RETURN && !is_out_of_step(&path, PUSHED_BY_CALL))
			return way_at_return(&path, step_of(&next).popped);
		if (next.flow == FLOW_CALL ? !pass_call(&path, CALL_MAY_RETURN)
					   : next.flow != FLOW_NEXT)
			break;
		address += next.size;
	}
	return (WayOut){ WAY_UNKNOWN };
}
