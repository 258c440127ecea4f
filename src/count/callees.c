#include "count/callees.h"

#include <inttypes.h>
#include <sys/syscall.h>

/* Of straight code, in which to look for what a function does first. */
enum { MOST_BYTES_AHEAD = 64 };

static bool writes_to_stack_at(const Instruction *instruction, int64_t offset)
{
	/* Compilers make a fence of `lock or` on the top of the stack. */
	if (g_str_has_prefix(instruction->mnemonic, "lock "))
		return false;
	for (size_t i = 0; i < instruction->effect.count; i++) {
		const Operand *to = &instruction->effect.assignments[i].to;
		if (to->is_in_memory && to->base == REGISTER_SP && to->offset == offset)
			return true;
	}
	return false;
}

/* It keeps its return address in a register, out of its child's reach, and puts it back. */
static bool is_vfork(Image *image, uint64_t address)
{
	static const char loads_its_number[] = { '\xb8', SYS_vfork, 0, 0, 0 };
	enum { SEARCHED_BYTES = 16 };
	const uint8_t *bytes = image_bytes(image, address, SEARCHED_BYTES);
	return bytes && memmem(bytes, SEARCHED_BYTES, loads_its_number, sizeof loads_its_number);
}

/* As a function must that is to return past data. */
static bool takes_its_return_address(Image *image, uint64_t address)
{
	int64_t depth = 0;
	Instruction at;
	for (Range rest = { address, MOST_BYTES_AHEAD };
	     image_next_instruction(image, &rest, &at);) {
		if ((at.flow != FLOW_NEXT && at.flow != FLOW_BRANCH) || at.is_opaque ||
		    at.stack_effect == STACK_UNKNOWN || at.stack_effect == STACK_FROM_FRAME_POINTER)
			return false;
		bool moves = at.stack_effect == STACK_MOVED;
		depth -= moves ? at.stack_delta : 0;
		if (depth < 0 || (!moves && writes_to_stack_at(&at, depth)))
			return !is_vfork(image, address);
	}
	return false;
}

static bool may_precede_data(Plan *plan, const Instruction *call)
{
	void *callee = GSIZE_TO_POINTER(call->target), *answer;
	if (!g_hash_table_lookup_extended(plan->callees, callee, NULL, &answer)) {
		answer = GINT_TO_POINTER(callee &&
					 takes_its_return_address(plan->image, call->target));
		g_hash_table_insert(plan->callees, callee, answer);
	}
	return answer;
}

void plan_add_return(Plan *plan, const Instruction *call)
{
	if (!may_precede_data(plan, call))
		plan_add_entry(plan, call->address + call->size);
	else
		warnings_add(plan->run->warnings, WARNING_NOT_COUNTED,
			     "Data may follow the call at %s+0x%" PRIx64
			     ", so no trap is put there, and the counts from there on are too low.",
			     image_name(plan->image), call->address);
}
