#include "count/gates.h"

#include <unistd.h>

#include "count/translation.h"
#include "process/task.h"

/* A page takes several stops to map. */
enum { TRAPS_WORTH_A_PAGE = 16 };
#define OPEN UINT32_MAX
#define HEAP_GROWTH_BYTES (UINT64_C(256) << 20)

/* What the last byte of a gate can be. Traps lead 0.9 GB down, where a program that is not
 * position-independent has no addresses. The other two are no instructions, so they fault; they
 * lead 1.7 GB down and 1.6 GB up. */
static const uint8_t endings[] = { TRAP_BYTE, 0x9a, 0x61 };

struct Hops {
	GArray *rooms; /* of Range */
	GHashTable *gates; /* their pcs, by the address of their hops */
};

bool is_planted_byte(uint8_t byte)
{
	return byte == JUMP_OPCODE || memchr(endings, byte, sizeof endings);
}

Hops *hops_new(void)
{
	Hops *hops = g_new(Hops, 1);
	*hops = (Hops){ g_array_new(FALSE, FALSE, sizeof(Range)), g_hash_table_new(NULL, NULL) };
	return hops;
}

Hops *hops_copy(const Hops *parent, const TrappedSpace *space)
{
	Hops *hops = hops_new();
	for (guint i = 0; i < parent->rooms->len; i++) {
		const Range *room = &g_array_index(parent->rooms, Range, i);
		uint8_t byte; /* another thread may have needed it only after the fork */
		if (trapped_space_read(space, room->address, &byte, 1))
			g_array_append_vals(hops->rooms, room, 1);
	}
	GHashTableIter each;
	g_hash_table_iter_init(&each, parent->gates);
	for (void *hop, *gate; g_hash_table_iter_next(&each, &hop, &gate);)
		g_hash_table_insert(hops->gates, hop, gate);
	return hops;
}

void hops_free(Hops *hops)
{
	g_array_unref(hops->rooms);
	g_hash_table_unref(hops->gates);
	g_free(hops);
}

uint64_t hops_gate_of(const Hops *hops, uint64_t address)
{
	return GPOINTER_TO_SIZE(g_hash_table_lookup(hops->gates, GSIZE_TO_POINTER(address)));
}

static bool is_in_rooms(const Hops *hops, uint64_t address)
{
	for (guint i = 0; i < hops->rooms->len; i++)
		if (range_contains(g_array_index(hops->rooms, Range, i), address))
			return true;
	return false;
}

/* Unused, and not where the heap or the stack would grow. */
static bool is_spare(const Tracee *tracee, Range wanted)
{
	g_autoptr(AddressSpace) memory = address_space_open(tracee->process->pid, tracee->tid,
							    tracee->process->space->images);
	size_t count = 0;
	const Mapping *mappings = memory ? address_space_mappings(memory, &count) : NULL;
	size_t below = count_leading(i, count, mappings[i].end <= wanted.address);
	if (below == count || mappings[below].start < range_end(wanted) ||
	    g_str_equal(mappings[below].path, "[stack]"))
		return false;
	return !below || !g_str_equal(mappings[below - 1].path, "[heap]") ||
	       wanted.address - mappings[below - 1].end >= HEAP_GROWTH_BYTES;
}

static bool add_room(Tracee *tracee, Range needed)
{
	Hops *hops = tracee->process->space->hops;
	uint64_t first = needed.address / PAGE_BYTES * PAGE_BYTES;
	uint64_t last = (range_end(needed) - 1) / PAGE_BYTES * PAGE_BYTES;
	if (is_in_rooms(hops, first))
		first += PAGE_BYTES;
	if (is_in_rooms(hops, last))
		last -= PAGE_BYTES;
	Range wanted = { first, last + PAGE_BYTES - first };
	if (last < first || !is_spare(tracee, wanted))
		return false;
	Range mapped = trapped_space_map(tracee, wanted);
	if (mapped.address != first || !mapped.size) {
		trapped_space_unmap(tracee, mapped);
		return false;
	}
	g_array_append_val(hops->rooms, mapped);
	return true;
}

static Range hop_of(uint64_t pc, const uint8_t gate[JUMP_BYTES])
{
	int32_t distance;
	memcpy(&distance, gate + 1, sizeof distance);
	return (Range){ pc + JUMP_BYTES + distance, JUMP_BYTES };
}

static bool is_in_room(const Hops *hops, Range range)
{
	return is_in_rooms(hops, range.address) && is_in_rooms(hops, range_end(range) - 1);
}

void gates_prepare(PlanPlacement *placement, Tracee *tracee)
{
	Range span = plan_span(placement->plan);
	uint8_t gate[JUMP_BYTES];
	memset(gate, TRAP_BYTE, sizeof gate);
	for (size_t i = 0; i < sizeof endings; i++) {
		gate[JUMP_BYTES - 1] = placement->gate_ending = endings[i];
		Range hops = { hop_of(span.address + placement->bias, gate).address,
			       span.size + JUMP_BYTES };
		if (is_within_reach(hops, placement->rooms) &&
		    (is_in_room(tracee->process->space->hops, hops) || add_room(tracee, hops)))
			return;
	}
}

static uint32_t *traps_of(const PlanPlacement *placement, const TrapSite *site)
{
	GArray *traps = placement->site_traps;
	if (traps->len <= site->index)
		g_array_set_size(traps, site->index + 1);
	return &g_array_index(traps, uint32_t, site->index);
}

bool gate_is_due(const CodePlace *place)
{
	uint32_t *traps = traps_of(place->placement, place->site);
	if (*traps >= OPEN - 1) /* the thread may have trapped just before it opened */
		return false;
	if (++*traps == TRAPS_WORTH_A_PAGE)
		plan_fill_padding(place->placement->plan, (Range){ place->address, JUMP_BYTES });
	bool is_power_of_two = !(*traps & (*traps - 1));
	return is_power_of_two && plan_make_entrance(place->placement->plan, place->tally);
}

static void write_byte(const PlanPlacement *placement, const TrappedSpace *space, uint64_t address,
		       uint8_t byte)
{
	trapped_space_write(space, address + placement->bias, &byte, 1);
}

void gates_close_before(PlanPlacement *placement, const TrappedSpace *space, uint64_t address)
{
	/* To close a gate changes a byte too, so the first of a row of them goes first. */
	uint64_t first = address;
	for (uint64_t at = address - 1; at + JUMP_BYTES > first; at--) {
		const TrapSite *site = plan_site_at(placement->plan, at);
		if (site && *traps_of(placement, site) == OPEN)
			first = at;
	}
	for (uint64_t at = first; at < address; at++) {
		const TrapSite *site = plan_site_at(placement->plan, at);
		if (site && *traps_of(placement, site) == OPEN) {
			write_byte(placement, space, at, TRAP_BYTE);
			*traps_of(placement, site) = 0;
		}
	}
}

static uint64_t count_sandboxes(pid_t pid, pid_t tid)
{
	g_auto(Task) task = task_of(pid, tid);
	uint64_t filters = 0;
	task_read_status(&task, "Seccomp_filters", 10, &filters);
	return filters + task_has_seccomp_filter(&task);
}

/* A program that has put itself under seccomp may be killed for mapping code. */
static bool may_map(const Tracee *tracee)
{
	return count_sandboxes(tracee->process->pid, tracee->tid) ==
	       count_sandboxes(getpid(), getpid());
}

static bool claim_hop(const CodePlace *place, Tracee *tracee, Range hop)
{
	bool may_add_room = *traps_of(place->placement, place->site) >= TRAPS_WORTH_A_PAGE;
	Hops *hops = tracee->process->space->hops;
	for (uint64_t at = hop.address - (JUMP_BYTES - 1); at != range_end(hop); at++) {
		uint64_t gate = hops_gate_of(hops, at);
		if (gate && (gate != place->pc || at != hop.address))
			return false;
	}
	if (!is_within_reach(hop, place->placement->rooms) ||
	    !(is_in_room(hops, hop) || (may_add_room && may_map(tracee) && add_room(tracee, hop))))
		return false;
	g_hash_table_insert(hops->gates, GSIZE_TO_POINTER(hop.address),
			    GSIZE_TO_POINTER(place->pc));
	return true;
}

static void change_byte(PlanPlacement *placement, TrappedSpace *space, uint64_t address,
			uint8_t byte)
{
	space->plantings++;
	gates_close_before(placement, space, address);
	write_byte(placement, space, address, byte);
}

static void set_ending(PlanPlacement *placement, TrappedSpace *space, uint64_t address)
{
	uint8_t present;
	if (plan_is_spare(placement->plan, address) &&
	    trapped_space_read(space, address + placement->bias, &present, 1) &&
	    present != placement->gate_ending)
		change_byte(placement, space, address, placement->gate_ending);
}

static bool write_hop(const CodePlace *place, const TrappedSpace *space, Range hop)
{
	uint8_t jump[JUMP_BYTES] = { JUMP_OPCODE };
	uint32_t distance = stub_address(place->placement, place->tally->entrance) - range_end(hop);
	memcpy(jump + 1, &distance, sizeof distance);
	return trapped_space_write(space, hop.address, jump, sizeof jump);
}

void gate_open(const CodePlace *place, Tracee *tracee)
{
	PlanPlacement *placement = place->placement;
	TrappedSpace *space = tracee->process->space;
	set_ending(placement, space, place->address + JUMP_BYTES - 1);
	uint8_t gate[JUMP_BYTES];
	if (!trapped_space_read(space, place->pc, gate, sizeof gate))
		return;
	Range hop = hop_of(place->pc, gate);
	if (!claim_hop(place, tracee, hop) || !write_hop(place, space, hop))
		return;
	change_byte(placement, space, place->address, JUMP_OPCODE);
	*traps_of(placement, place->site) = OPEN;
}
