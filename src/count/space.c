#include "count/space.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "count/bank.h"
#include "count/gates.h"

enum { ARGUMENT_OFFSET = 64, ZEROS_OFFSET = PAGE_BYTES / 2 };

static const uint8_t syscall_instruction[] = { 0x0f, 0x05 };
static const char label[] = "stackshot";

bool trapped_space_read(const TrappedSpace *space, uint64_t address, void *buffer, size_t size)
{
	return pread(space->memory_fd, buffer, size, address) == (ssize_t)size;
}

bool trapped_space_write(const TrappedSpace *space, uint64_t address, const void *bytes,
			 size_t size)
{
	return pwrite(space->memory_fd, bytes, size, address) == (ssize_t)size;
}

static PlanPlacement *placement_copy(const PlanPlacement *model)
{
	PlanPlacement *placement = g_memdup2(model, sizeof *model);
	placement->site_traps = g_array_new(FALSE, TRUE, sizeof(uint32_t));
	bank_ref(placement->bank);
	return placement;
}

static void placement_free(void *data)
{
	PlanPlacement *placement = data;
	g_array_unref(placement->site_traps);
	bank_unref(placement->bank);
	g_free(placement);
}

static TrappedSpace *open_space(TrappedSpace model, pid_t tid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/mem", tid);
	model.memory_fd = open(path, O_RDWR | O_CLOEXEC);
	model.placements = g_ptr_array_new_with_free_func(placement_free);
	return g_rc_box_dup(sizeof model, &model);
}

static void clear_space(void *data)
{
	TrappedSpace *space = data;
	close_descriptor(&space->memory_fd);
	g_ptr_array_unref(space->placements);
	hops_free(space->hops);
}

void trapped_space_unref(TrappedSpace *space)
{
	if (space)
		g_rc_box_release_full(space, clear_space);
}

static Syscall mapping_call(uint64_t address, uint64_t size)
{
	int flags =
		MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (address ? MAP_FIXED_NOREPLACE : 0);
	return (Syscall){ SYS_mmap, { address, size, PROT_READ | PROT_EXEC, flags, -1, 0 } };
}

/* The first call is made from the program's entry, which no other thread can be running yet. */
static bool map_workshop(TrappedSpace *space, Tracee *tracee)
{
	enum { CODE_SEGMENT_64_BIT = 0x33 };
	PtraceRegisters registers;
	uint8_t entry[sizeof syscall_instruction];
	if (!tracee_get_registers(tracee, &registers) || registers.cs != CODE_SEGMENT_64_BIT ||
	    !trapped_space_read(space, registers.rip, entry, sizeof entry) ||
	    !trapped_space_write(space, registers.rip, syscall_instruction, sizeof entry))
		return false;
	Syscall call = mapping_call(0, PAGE_BYTES);
	int64_t page = tracee_inject(tracee, space->events, registers.rip, &call);
	trapped_space_write(space, registers.rip, entry, sizeof entry);
	space->workshop = page;
	return page > 0 && trapped_space_write(space, page, syscall_instruction, sizeof entry) &&
	       trapped_space_write(space, trapped_space_label(space), label, sizeof label);
}

TrappedSpace *trapped_space_new(Tracee *tracee, GQueue *events, ImageCache *images)
{
	TrappedSpace *space =
		open_space((TrappedSpace){ .hops = hops_new(), .events = events, .images = images },
			   tracee->tid);
	if (!map_workshop(space, tracee))
		g_clear_pointer(&space, trapped_space_unref);
	return space;
}

TrappedSpace *trapped_space_copy(const TrappedSpace *parent, pid_t child, bool is_current)
{
	TrappedSpace *space = open_space(*parent, child);
	space->has_traps = true; /* the fork may have come before the parent lost its own */
	space->hops = hops_copy(parent->hops, space);
	for_each (PlanPlacement, original, parent->placements) {
		PlanPlacement *placement = placement_copy(original);
		if (is_current)
			g_array_append_vals(placement->site_traps, original->site_traps->data,
					    original->site_traps->len);
		else
			memset(&placement->planted, 0, sizeof placement->planted);
		g_ptr_array_add(space->placements, placement);
	}
	return space;
}

uint64_t trapped_space_argument(const TrappedSpace *space, const void *bytes, size_t size)
{
	uint64_t address = space->workshop + ARGUMENT_OFFSET;
	trapped_space_write(space, address, bytes, size);
	return address;
}

uint64_t trapped_space_zeros(const TrappedSpace *space)
{
	return space->workshop + ZEROS_OFFSET;
}

uint64_t trapped_space_label(const TrappedSpace *space)
{
	return space->workshop + sizeof syscall_instruction;
}

int64_t trapped_space_call(Tracee *tracee, const Syscall *call)
{
	const TrappedSpace *space = tracee->process->space;
	return tracee_inject(tracee, space->events, space->workshop, call);
}

Range trapped_space_map(Tracee *tracee, Range wanted)
{
	Syscall call = mapping_call(wanted.address, wanted.size);
	int64_t address = trapped_space_call(tracee, &call);
	return address < 0 ? (Range){ 0 } : (Range){ address, wanted.size };
}

void trapped_space_unmap(Tracee *tracee, Range mapped)
{
	if (mapped.size)
		trapped_space_call(tracee,
				   &(Syscall){ SYS_munmap, { mapped.address, mapped.size } });
}

Range placement_extent(const PlanPlacement *placement, uint32_t flags)
{
	size_t count;
	const Segment *segments = image_segments(placement->plan->image, &count);
	uint64_t low = UINT64_MAX, high = 0;
	for (size_t i = 0; i < count; i++)
		if (segments[i].type == PT_LOAD && (segments[i].flags & flags) == flags) {
			low = MIN(low, segments[i].address);
			high = MAX(high, segments[i].address + segments[i].memory_size);
		}
	return (Range){ low + placement->bias, high > low ? high - low : 0 };
}

/* A program may map pieces of a file for its own purposes, and those must be left alone. */
static bool is_loaded_whole(const AddressSpace *memory, const Mapping *piece, Range code)
{
	const Mapping *first = address_space_mapping_at(memory, code.address);
	const Mapping *last = address_space_mapping_at(memory, range_end(code) - 1);
	return code.size && first && last && first->inode == piece->inode &&
	       last->inode == piece->inode && first->executable && last->executable;
}

static gboolean is_same_placement(const void *left, const void *right)
{
	const PlanPlacement *a = left, *b = right;
	return a->plan == b->plan && a->bias == b->bias;
}

bool trapped_space_refresh(Tracee *tracee, PlanSource plan_for, void *context)
{
	TrappedSpace *space = tracee->process->space;
	g_autoptr(AddressSpace) memory =
		address_space_open(tracee->process->pid, tracee->tid, space->images);
	if (!memory)
		return false;
	g_autoptr(GPtrArray) old = g_steal_pointer(&space->placements);
	space->placements = g_ptr_array_new_with_free_func(placement_free);
	size_t count;
	const Mapping *mappings = address_space_mappings(memory, &count);
	for (const Mapping *mapping = mappings; mapping < mappings + count; mapping++) {
		LoadedImage loaded;
		if (!mapping->executable || !mapping->inode ||
		    !address_space_image_at(memory, mapping->start, &loaded))
			continue;
		PlanPlacement found = { plan_for(context, loaded.image), loaded.bias };
		found.code = placement_extent(&found, PF_X);
		guint index;
		if (g_ptr_array_find_with_equal_func(old, &found, is_same_placement, &index))
			g_ptr_array_add(space->placements, g_ptr_array_steal_index(old, index));
		else if (!g_ptr_array_find_with_equal_func(space->placements, &found,
							   is_same_placement, NULL) &&
			 is_loaded_whole(memory, mapping, found.code))
			g_ptr_array_add(space->placements, placement_copy(&found));
	}
	for_each (PlanPlacement, unloaded, old) {
		trapped_space_unmap(tracee, unloaded->rooms);
		trapped_space_unmap(tracee, unloaded->table);
	}
	return true;
}

/* For a pc in the placement's rooms. */
static void find_original(CodePlace *place, const PlanPlacement *placement)
{
	const Plan *plan = placement->plan;
	const StubPoint *point = stubs_point_at(plan->stubs, place->pc - placement->rooms.address);
	uint64_t offset = place->pc - copy_address(placement, 0);
	if (point) {
		place->where = IN_STUBS;
		place->point = *point;
		place->pc = point->meaning.address + placement->bias;
	} else if (offset / DISPLACED_BYTES < plan->sites->len) {
		const TrapSite *copied = plan->sites->pdata[offset / DISPLACED_BYTES];
		place->where = IN_COPY;
		place->pc =
			copied->instruction.address + placement->bias + offset % DISPLACED_BYTES;
	}
}

CodePlace place_of(const TrappedSpace *space, uint64_t pc)
{
	uint64_t gate = space ? hops_gate_of(space->hops, pc) : 0;
	CodePlace place = { .pc = gate ? gate : pc, .where = gate ? IN_HOP : IN_ORIGINAL };
	if (!space)
		return place;
	for_each (PlanPlacement, placement, space->placements) {
		if (range_contains(placement->rooms, pc))
			find_original(&place, placement);
		else if (!range_contains(placement->code, place.pc))
			continue;
		place.placement = placement;
		place.address = place.pc - placement->bias;
		place.site = plan_site_at(placement->plan, place.address);
		place.function = plan_function_at(placement->plan, place.address);
		place.tally =
			place.function ? function_tally_at(place.function, place.address) : NULL;
		break;
	}
	return place;
}
