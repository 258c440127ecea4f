#include "count/planting.h"

#include <sys/mman.h>
#include <sys/syscall.h>

#include "count/bank.h"
#include "count/gates.h"
#include "count/translation.h"

enum { LOWEST_MAPPING = 1 << 20 };

/* The nearest gap below the file; else far above it, which leaves its heap room to grow. */
static uint64_t find_room(const AddressSpace *memory, Range file, uint64_t size)
{
	size_t count;
	const Mapping *mappings = address_space_mappings(memory, &count);
	uint64_t best = 0, gap_start = LOWEST_MAPPING;
	for (size_t i = 0; i < count && mappings[i].start <= file.address; i++) {
		if (mappings[i].start >= gap_start + size)
			best = mappings[i].start - size;
		gap_start = MAX(gap_start, mappings[i].end);
	}
	if (best && is_within_reach(file, (Range){ best, size }))
		return best;
	return (file.address + INT32_MAX - size - PAGE_BYTES) / PAGE_BYTES * PAGE_BYTES;
}

static bool map_rooms(PlanPlacement *placement, Tracee *tracee)
{
	const Plan *plan = placement->plan;
	g_autoptr(AddressSpace) memory = address_space_open(tracee->process->pid, tracee->tid,
							    tracee->process->space->images);
	if (!memory)
		return false;
	Range file = placement_extent(placement, 0);
	uint64_t size = plan->stubs_room + plan->data_room + plan->copies_room;
	placement->rooms =
		trapped_space_map(tracee, (Range){ find_room(memory, file, size), size });
	if (!placement->rooms.size) /* another thread has taken the gap */
		placement->rooms = trapped_space_map(tracee, (Range){ 0, size });
	if (!placement->rooms.size || !is_within_reach(file, placement->rooms))
		return false;
	if (!plan->functions->len)
		return true;
	gates_prepare(placement, tracee);
	placement->table =
		trapped_space_map(tracee, (Range){ 0, plan_span(plan).size * sizeof(int32_t) });
	placement->bank = placement->table.size ? bank_open(placement, tracee) : NULL;
	return placement->bank;
}

static bool write_stubs(const PlanPlacement *placement, const TrappedSpace *space, uint32_t from)
{
	const Stubs *stubs = placement->plan->stubs;
	if (from == stubs->code->len)
		return true;
	g_autofree uint8_t *code = stubs_fixed(
		stubs, from,
		(StubSetting){ placement->rooms.address, placement->bias, space->is_shared });
	return trapped_space_write(space, stub_address(placement, from), code,
				   stubs->code->len - from);
}

static bool write_traps(PlanPlacement *placement, const TrappedSpace *space, Range code)
{
	g_autofree uint8_t *traps = memset(g_malloc(code.size), TRAP_BYTE, code.size);
	gates_close_before(placement, space, code.address);
	return trapped_space_write(space, code.address + placement->bias, traps, code.size);
}

static bool write_copies(const PlanPlacement *placement, const TrappedSpace *space)
{
	const GPtrArray *sites = placement->plan->sites;
	guint first = placement->planted.sites, count = sites->len - first;
	if (sites->len > placement->plan->copies_room / DISPLACED_BYTES)
		return false;
	g_autofree uint8_t *copies = g_malloc_n(count, DISPLACED_BYTES);
	for (size_t i = 0; i < count; i++) {
		const TrapSite *site = sites->pdata[first + i];
		instruction_displace(&site->instruction, site->bytes, placement->bias,
				     copy_address(placement, site->index),
				     copies + i * DISPLACED_BYTES);
	}
	return trapped_space_write(space, copy_address(placement, first), copies,
				   (size_t)count * DISPLACED_BYTES);
}

/* In this order, a fork at any moment gives a child whose every trap can be served. */
static bool plant_news(PlanPlacement *placement, const TrappedSpace *space)
{
	const Plan *plan = placement->plan;
	if (!write_copies(placement, space) ||
	    !write_stubs(placement, space, placement->planted.stub_bytes))
		return false;
	for (guint *next = &placement->planted.sites; *next < plan->sites->len; ++*next) {
		const TrapSite *site = plan->sites->pdata[*next];
		if (!write_traps(placement, space, (Range){ site->instruction.address, 1 }))
			return false;
	}
	placement->planted.stub_bytes = plan->stubs->code->len;
	for (guint *next = &placement->planted.fills; *next < plan->fills->len; ++*next)
		if (!write_traps(placement, space, g_array_index(plan->fills, Range, *next)))
			return false;
	return true;
}

void placement_plant(PlanPlacement *placement, Tracee *tracee)
{
	TrappedSpace *space = tracee->process->space;
	const Plan *plan = placement->plan;
	bool has_news = placement->planted.sites != plan->sites->len ||
			placement->planted.stub_bytes != plan->stubs->code->len;
	if (!has_news || placement->has_failed || space->takes_no_more)
		return;
	space->plantings++;
	space->has_traps = true;
	bool is_mapped = plan->functions->len ? placement->bank != NULL : placement->rooms.size;
	if ((is_mapped || map_rooms(placement, tracee)) && plant_news(placement, space))
		return;
	PtraceRegisters registers;
	if (tracee->has_event || !tracee_get_registers(tracee, &registers))
		return; /* it was killed */
	placement->has_failed = true;
	warnings_add(plan->run->warnings, WARNING_NOT_COUNTED,
		     "Traps could not be planted in %s, so its counts are not exact. The process "
		     "may have made itself undumpable, or run out of address space or descriptors.",
		     image_name(plan->image));
}

void trapped_space_plant(Tracee *tracee)
{
	if (tracee->process->space)
		for_each (PlanPlacement, placement, tracee->process->space->placements)
			placement_plant(placement, tracee);
}

void trapped_space_share(TrappedSpace *space)
{
	if (space->is_shared)
		return;
	space->is_shared = true;
	space->plantings++;
	for_each (PlanPlacement, placement, space->placements)
		if (placement->planted.stub_bytes)
			write_stubs(placement, space, 0);
}

void placement_learn_jump(const CodePlace *target, Tracee *tracee)
{
	PlanPlacement *placement = target->placement;
	Plan *plan = placement->plan;
	bool has_entrance = target->tally && plan_make_entrance(plan, target->tally);
	if (!has_entrance)
		plan_add_entry(plan, target->address);
	placement_plant(placement, tracee);
	const TrappedSpace *space = tracee->process->space;
	uint64_t index = target->address - plan_span(plan).address;
	int32_t entry = has_entrance ? (int32_t)target->tally->entrance
				     : (int32_t)(target->pc - placement->rooms.address);
	if (placement->planted.stub_bytes == plan->stubs->code->len && !placement->has_failed)
		trapped_space_write(space, placement->table.address + index * sizeof entry, &entry,
				    sizeof entry);
}

/* The library may be gone, or a fork have missed the planting. */
static void restore_code(const PlanPlacement *placement, const TrappedSpace *space, Range code)
{
	const uint8_t *original = image_bytes(placement->plan->image, code.address, code.size);
	g_autofree uint8_t *bytes = g_malloc(code.size);
	uint64_t pc = code.address + placement->bias;
	if (!trapped_space_read(space, pc, bytes, code.size))
		return;
	for (size_t i = 0; i < code.size; i++)
		if (bytes[i] != original[i] && !is_planted_byte(bytes[i]))
			return;
	trapped_space_write(space, pc, original, code.size);
}

static void lift_placement(const PlanPlacement *placement, const TrappedSpace *space)
{
	const Plan *plan = placement->plan;
	for (guint i = 0; i < plan->fills->len; i++)
		restore_code(placement, space, g_array_index(plan->fills, Range, i));
	for_each (TrapSite, site, plan->sites)
		restore_code(placement, space, (Range){ site->instruction.address, 1 });
}

/* The child of an undumpable process inherits traps that we cannot reach. It can drop the pages
 * that hold them, which then come from the file again. */
static void reload_code(Tracee *tracee, const PlanPlacement *placement)
{
	uint64_t start = placement->code.address / PAGE_BYTES * PAGE_BYTES;
	Syscall call = { SYS_madvise,
			 { start, range_end(placement->code) - start, MADV_DONTNEED } };
	if (placement->plan->sites->len)
		trapped_space_call(tracee, &call);
}

void trapped_space_lift(Tracee *tracee)
{
	TrappedSpace *space = tracee->process->space;
	space->takes_no_more = true;
	if (!space->has_traps || (space->memory_fd < 0 && !tracee->is_parked))
		return;
	space->has_traps = false;
	for_each (PlanPlacement, placement, space->placements) {
		if (placement->bank)
			bank_close_table(placement->bank);
		if (space->memory_fd < 0)
			reload_code(tracee, placement);
		else
			lift_placement(placement, space);
	}
}
