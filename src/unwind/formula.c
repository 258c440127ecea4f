#include "unwind/formula.h"

static const Formula unknown = { .base = REGISTER_COUNT };

bool formula_distance(Formula a, Formula b, int64_t *distance)
{
	if (!formula_is_known(a) || a.base != b.base || a.loads != b.loads ||
	    memcmp(a.offsets, b.offsets, a.loads * sizeof *a.offsets) != 0)
		return false;
	*distance = (int64_t)a.offsets[a.loads] - b.offsets[b.loads];
	return true;
}

bool formulas_are_equal(Formula a, Formula b)
{
	return memcmp(&a, &b, sizeof a) == 0;
}

static Formula add(Formula formula, int32_t amount)
{
	int32_t *last = &formula.offsets[formula.loads];
	bool is_lost = !formula_is_known(formula) || __builtin_add_overflow(*last, amount, last);
	return is_lost ? unknown : formula;
}

void machine_init(Machine *machine)
{
	for (Register number = 0; number < REGISTER_PC; number++)
		machine->registers[number] = (Formula){ .base = number };
	machine->store_count = 0;
	machine->has_lost_stores = false;
}

static Formula load(const Machine *machine, Formula address)
{
	if (!formula_is_known(address))
		return unknown;
	for (int i = machine->store_count; i-- > 0;) {
		const Store *store = &machine->stores[i];
		int64_t distance;
		if (formula_distance(address, store->address, &distance) &&
		    distance > -WORD_BYTES && distance < store->size)
			return distance == 0 && store->size == WORD_BYTES ? store->value : unknown;
	}
	if (machine->has_lost_stores || address.loads == MOST_LOADS)
		return unknown;
	address.loads++;
	return address;
}

Formula machine_read(const Machine *machine, Operand operand)
{
	if (operand.base == REGISTER_COUNT)
		return unknown;
	Formula value = add(machine->registers[operand.base], operand.offset);
	return operand.is_in_memory ? load(machine, value) : value;
}

static bool is_on_stack(const Machine *machine, Formula address)
{
	int64_t distance;
	return (address.base == REGISTER_SP && !address.loads) ||
	       formula_distance(address, machine->registers[REGISTER_SP], &distance) ||
	       (address.base == REGISTER_FP && !address.loads && address.offsets[0] < 0);
}

/* Makes one store of unknown value out of both, and of the locals between them. */
static bool widen(Store *last, const Store *added)
{
	int64_t distance;
	if (!formula_distance(added->address, last->address, &distance))
		return false;
	int64_t size = MAX(last->size, distance + added->size) - MIN(distance, 0);
	*last = (Store){ distance < 0 ? added->address : last->address, unknown, size };
	return true;
}

static void store(Machine *machine, Store added)
{
	if (!is_on_stack(machine, added.address))
		return;
	int kept = 0;
	for (int i = 0; i < machine->store_count; i++) {
		const Store *older = &machine->stores[i];
		if (!formulas_are_equal(older->address, added.address) || older->size > added.size)
			machine->stores[kept++] = *older;
	}
	if (kept < MOST_STORES)
		machine->stores[kept++] = added;
	else if (!widen(&machine->stores[kept - 1], &added))
		machine->has_lost_stores = true;
	machine->store_count = kept;
}

void machine_apply(Machine *machine, const Effect *effect)
{
	for (int i = 0; i < effect->count; i++) {
		const Assignment *assignment = &effect->assignments[i];
		Operand to = assignment->to;
		Formula value = machine_read(machine, assignment->from);
		if (to.is_in_memory)
			store(machine, (Store){ add(machine->registers[to.base], to.offset), value,
						assignment->size });
		else if (to.base != REGISTER_COUNT)
			machine->registers[to.base] = value;
	}
	for (unsigned left = effect->spoilt; left; left &= left - 1)
		machine->registers[__builtin_ctz(left)] = unknown;
}
