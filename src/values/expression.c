#include "values/expression.h"

#include <dwarf.h>

#include "values/arithmetic.h"
#include "values/call_sites.h"

enum { MAX_OPERANDS = 64, NESTING_STEPS = 32 };

typedef struct {
	const Activation *activation;
	Expression *expression;
	Number operands[MAX_OPERANDS];
	size_t depth;
	ValueState failure; /* of the present piece; the first one counts */
} Evaluation;

static void give_up(Evaluation *evaluation, ValueState state)
{
	evaluation->failure = evaluation->failure ?: state;
}

static void push_number(Evaluation *evaluation, Number number)
{
	if (evaluation->depth == MAX_OPERANDS)
		give_up(evaluation, VALUE_NOT_READ);
	else
		evaluation->operands[evaluation->depth++] = number_fitted(number);
}

static void push(Evaluation *evaluation, uint64_t bits)
{
	push_number(evaluation, (Number){ bits });
}

static Number operand(Evaluation *evaluation, uint64_t from_top)
{
	if (from_top < evaluation->depth)
		return evaluation->operands[evaluation->depth - 1 - from_top];
	give_up(evaluation, VALUE_NOT_READ);
	return (Number){ 0 };
}

static Number pop(Evaluation *evaluation)
{
	Number top = operand(evaluation, 0);
	evaluation->depth -= evaluation->depth > 0;
	return top;
}

static uint64_t read_register(Evaluation *evaluation, uint64_t number)
{
	const FrameState *state = state_of(evaluation->activation);
	bool is_scratch = number >= REGISTER_COUNT || SCRATCH_REGISTERS & register_bit(number);
	if (is_scratch && state->in_call)
		give_up(evaluation, VALUE_OPTIMISED_OUT);
	else if (number < REGISTER_COUNT && register_is_known(&state->registers, number))
		return state->registers.values[number];
	give_up(evaluation, VALUE_NOT_READ);
	evaluation->activation->stack->lacks_registers |= !is_scratch;
	return 0;
}

static uint64_t read_memory(Evaluation *evaluation, uint64_t address, uint64_t size)
{
	uint64_t bits = 0;
	if (!evaluation->failure &&
	    (size > sizeof bits || storage_read(evaluation->activation->stack,
						&(Storage){ true, address }, 0, &bits, size)))
		give_up(evaluation, VALUE_NOT_READ);
	return bits;
}

static int register_of(const Dwarf_Op *operation)
{
	if (operation->atom >= DW_OP_reg0 && operation->atom <= DW_OP_reg31)
		return operation->atom - DW_OP_reg0;
	return operation->atom == DW_OP_regx ? (int)MIN(operation->number, INT_MAX) : -1;
}

int sole_register(const Expression *expression)
{
	if (expression->count != 1)
		return -1;
	const Dwarf_Op *only = expression->operations;
	bool is_typed = only->atom == DW_OP_regval_type || only->atom == DW_OP_GNU_regval_type;
	return is_typed ? (int)MIN(only->number, INT_MAX) : register_of(only);
}

static uint64_t frame_base(Evaluation *evaluation)
{
	const Activation *activation = evaluation->activation;
	Dwarf_Die function = activation->function;
	Expression base;
	uint64_t address = 0;
	give_up(evaluation, find_expression(activation, &function, DW_AT_frame_base, &base)
				    ? evaluate_number(activation, &base, &address)
				    : VALUE_NOT_READ);
	/* In a prologue or an epilogue, a frame pointer is the caller's. */
	const FrameState *state = state_of(activation);
	if (address < frame_of(activation)->sp ||
	    (state->frame_address && address > state->frame_address))
		give_up(evaluation, VALUE_NOT_READ);
	return address;
}

static Number typed(Evaluation *evaluation, const Dwarf_Op *operation, uint64_t bits)
{
	Dwarf_Die type;
	Number number = { bits };
	if (dwarf_getlocation_die(&evaluation->expression->attribute, operation, &type) != 0 ||
	    !number_take_type(&number, &type))
		give_up(evaluation, VALUE_NOT_READ);
	return number;
}

/* What an operation has in a table, or in a block of its own. */
static uint64_t indirect_constant(Evaluation *evaluation, const Dwarf_Op *operation)
{
	Dwarf_Attribute found;
	Dwarf_Block block;
	uint64_t bits = 0;
	bool is_found =
		dwarf_getlocation_attr(&evaluation->expression->attribute, operation, &found) == 0;
	if (is_found && dwarf_formblock(&found, &block) == 0)
		memcpy(&bits, block.data, MIN(block.length, sizeof bits));
	else if (!is_found ||
		 (dwarf_formaddr(&found, &bits) != 0 && dwarf_formudata(&found, &bits) != 0))
		give_up(evaluation, VALUE_NOT_READ);
	return bits;
}

static void push_entry_value(Evaluation *evaluation, const Dwarf_Op *operation)
{
	Expression inner;
	uint64_t bits = 0;
	if (dwarf_getlocation_attr(&evaluation->expression->attribute, operation,
				   &inner.attribute) != 0 ||
	    dwarf_getlocation(&inner.attribute, &inner.operations, &inner.count) != 0 ||
	    sole_register(&inner) < 0) {
		give_up(evaluation, VALUE_OPTIMISED_OUT);
		return;
	}
	give_up(evaluation,
		value_passed(evaluation->activation, sole_register(&inner), NULL, &bits));
	push_number(evaluation,
		    (Number){ bits, .is_real = sole_register(&inner) >= REGISTER_COUNT });
}

/* Of a parameter that the compiler has dropped from a copy of the function. */
static void push_dropped_parameter(Evaluation *evaluation, const Dwarf_Op *operation)
{
	Dwarf_Die parameter;
	uint64_t bits = 0;
	give_up(evaluation, dwarf_getlocation_die(&evaluation->expression->attribute, operation,
						  &parameter) == 0
				    ? value_passed(evaluation->activation, -1, &parameter, &bits)
				    : VALUE_NOT_READ);
	push(evaluation, bits);
}

static void convert(Evaluation *evaluation, const Dwarf_Op *operation)
{
	Number new = operation->number ? typed(evaluation, operation, 0) : (Number){ 0 };
	if (!number_convert(&new, pop(evaluation)))
		give_up(evaluation, VALUE_NOT_READ);
	push_number(evaluation, new);
}

static void rearrange(Evaluation *evaluation, const Dwarf_Op *operation)
{
	Number top = pop(evaluation), second = pop(evaluation);
	Number third = operation->atom == DW_OP_rot ? pop(evaluation) : top;
	push_number(evaluation, top);
	if (operation->atom == DW_OP_rot)
		push_number(evaluation, third);
	push_number(evaluation, second);
}

static void calculate(Evaluation *evaluation, const Dwarf_Op *operation)
{
	Number right = pop(evaluation);
	Number left = takes_one_operand(operation->atom) ? right : pop(evaluation);
	if (!number_apply(&left, operation, right))
		give_up(evaluation, VALUE_NOT_READ);
	push_number(evaluation, left);
}

static void execute(Evaluation *evaluation, const Dwarf_Op *operation)
{
	const Activation *activation = evaluation->activation;
	uint64_t number = operation->number;
	switch (operation->atom) {
	case DW_OP_lit0 ... DW_OP_lit31:
		return push(evaluation, operation->atom - DW_OP_lit0);
	case DW_OP_const1u ... DW_OP_consts:
		return push(evaluation, number);
	case DW_OP_addr:
		return push(evaluation, number + frame_of(activation)->bias);
	case DW_OP_addrx:
	case DW_OP_GNU_addr_index:
		return push(evaluation,
			    indirect_constant(evaluation, operation) + frame_of(activation)->bias);
	case DW_OP_const_type:
	case DW_OP_GNU_const_type:
		return push_number(evaluation, typed(evaluation, operation,
						     indirect_constant(evaluation, operation)));
	case DW_OP_breg0 ... DW_OP_breg31:
		return push(evaluation,
			    read_register(evaluation, operation->atom - DW_OP_breg0) + number);
	case DW_OP_bregx:
		return push(evaluation, read_register(evaluation, number) + operation->number2);
	case DW_OP_regval_type:
	case DW_OP_GNU_regval_type:
		return push_number(evaluation,
				   typed(evaluation, operation, read_register(evaluation, number)));
	case DW_OP_fbreg:
		return push(evaluation, frame_base(evaluation) + number);
	case DW_OP_call_frame_cfa:
		if (!state_of(activation)->frame_address)
			give_up(evaluation, VALUE_NOT_READ);
		return push(evaluation, state_of(activation)->frame_address);
	case DW_OP_deref:
		return push(evaluation, read_memory(evaluation, pop(evaluation).bits, WORD_BYTES));
	case DW_OP_deref_size:
		return push(evaluation, read_memory(evaluation, pop(evaluation).bits, number));
	case DW_OP_deref_type:
	case DW_OP_GNU_deref_type:
		return push_number(evaluation,
				   typed(evaluation, operation,
					 read_memory(evaluation, pop(evaluation).bits, number)));
	case DW_OP_entry_value:
	case DW_OP_GNU_entry_value:
		return push_entry_value(evaluation, operation);
	case DW_OP_GNU_parameter_ref:
		return push_dropped_parameter(evaluation, operation);
	case DW_OP_convert:
	case DW_OP_GNU_convert:
		return convert(evaluation, operation);
	case DW_OP_dup:
	case DW_OP_over:
		return push_number(evaluation, operand(evaluation, operation->atom == DW_OP_over));
	case DW_OP_pick:
		return push_number(evaluation, operand(evaluation, number));
	case DW_OP_drop:
		return (void)pop(evaluation);
	case DW_OP_swap:
	case DW_OP_rot:
		return rearrange(evaluation, operation);
	case DW_OP_implicit_pointer:
	case DW_OP_GNU_implicit_pointer:
	case DW_OP_GNU_uninit:
		return give_up(evaluation, VALUE_OPTIMISED_OUT);
	case DW_OP_nop:
		return;
	default:
		return calculate(evaluation, operation);
	}
}

/* The index of the operation that comes next. */
static size_t branch(Evaluation *evaluation, size_t at)
{
	enum { BRANCH_BYTES = 3 };
	const Dwarf_Op *operations = evaluation->expression->operations;
	if (operations[at].atom == DW_OP_bra && !pop(evaluation).bits)
		return at + 1;
	uint64_t target = operations[at].offset + BRANCH_BYTES + (int16_t)operations[at].number;
	return count_leading(i, evaluation->expression->count, operations[i].offset < target);
}

static Storage storage_of_word(uint64_t bits)
{
	return storage_of_bytes(&bits, sizeof bits);
}

/* Runs the operations from `at` up to `end`, which describe one piece. */
static Storage evaluate_piece(Evaluation *evaluation, size_t at, size_t end)
{
	Expression *expression = evaluation->expression;
	uint32_t *steps_left = &evaluation->activation->stack->steps_left;
	evaluation->depth = 0;
	evaluation->failure = at < end ? VALUE_CURRENT : VALUE_OPTIMISED_OUT;
	while (at < end && !evaluation->failure) {
		const Dwarf_Op *operation = &expression->operations[at];
		Dwarf_Block block;
		if (!*steps_left)
			give_up(evaluation, VALUE_NOT_READ);
		*steps_left -= *steps_left > 0;
		if (register_of(operation) >= 0 && at + 1 == end)
			return storage_of_word(read_register(evaluation, register_of(operation)));
		if (operation->atom == DW_OP_stack_value)
			return storage_of_word(pop(evaluation).bits);
		if (operation->atom == DW_OP_implicit_value &&
		    dwarf_getlocation_implicit_value(&expression->attribute, operation, &block) ==
			    0)
			return storage_of_bytes(block.data, block.length);
		if (operation->atom == DW_OP_skip || operation->atom == DW_OP_bra)
			at = branch(evaluation, at);
		else
			execute(evaluation, &expression->operations[at++]);
	}
	return (Storage){ true, pop(evaluation).bits };
}

static bool ends_piece(const Dwarf_Op *operation)
{
	return operation->atom == DW_OP_piece || operation->atom == DW_OP_bit_piece;
}

static void gather_pieces(Evaluation *evaluation, Storage *whole)
{
	const Expression *expression = evaluation->expression;
	*whole = storage_of_bytes(NULL, 0);
	for (size_t at = 0, start = 0, offset = 0;
	     at < expression->count && offset < MAX_LOOSE_BYTES; at++) {
		if (expression->operations[at].atom == DW_OP_bit_piece)
			return;
		if (!ends_piece(&expression->operations[at]))
			continue;
		size_t size = MIN(expression->operations[at].number, MAX_LOOSE_BYTES - offset);
		Storage piece = evaluate_piece(evaluation, start, at);
		ValueState state = evaluation->failure
					   ?: storage_read(evaluation->activation->stack, &piece, 0,
							   whole->bytes + offset, size);
		memset(whole->states + offset, state == VALUE_ABSENT ? VALUE_NOT_READ : state,
		       size);
		offset += size;
		start = at + 1;
	}
}

ValueState evaluate_location(const Activation *activation, Expression *expression, Storage *storage)
{
	uint32_t *steps_left = &activation->stack->steps_left;
	if (*steps_left < NESTING_STEPS)
		return VALUE_NOT_READ;
	*steps_left -= NESTING_STEPS;
	Evaluation evaluation = { activation, expression };
	if (expression->count && ends_piece(&expression->operations[expression->count - 1])) {
		gather_pieces(&evaluation, storage);
		return VALUE_CURRENT;
	}
	*storage = evaluate_piece(&evaluation, 0, expression->count);
	return evaluation.failure;
}

ValueState evaluate_number(const Activation *activation, Expression *expression, uint64_t *number)
{
	Storage storage;
	ValueState state = evaluate_location(activation, expression, &storage);
	if (state || !storage.is_in_memory)
		return state
			       ?: storage_read(activation->stack, &storage, 0, number,
					       sizeof *number);
	*number = storage.address;
	return VALUE_CURRENT;
}

bool find_expression(const Activation *activation, Dwarf_Die *die, unsigned name,
		     Expression *expression)
{
	return dwarf_attr(die, name, &expression->attribute) &&
	       dwarf_getlocation_addr(&expression->attribute, frame_of(activation)->address,
				      &expression->operations, &expression->count, 1) == 1;
}
