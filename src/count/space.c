#include "count/space.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
	PAGE_BYTES = 4096,
	ARGUMENT_OFFSET = 64,
	/* Real code has a site every 15 bytes or so. */
	CODE_BYTES_PER_SITE = 4,
	SPARE_SITES = 4096,
	MAX_COPIES_BYTES = 256 << 20,
	LOWEST_MAPPING = 1 << 20,
};

static const uint8_t syscall_instruction[] = { 0x0f, 0x05 };

bool trapped_space_read(const TrappedSpace *space, uint64_t address, void *buffer, size_t size)
{
	return pread(space->memory_fd, buffer, size, address) == (ssize_t)size;
}

bool trapped_space_write(const TrappedSpace *space, uint64_t address, const void *bytes,
			 size_t size)
{
	return pwrite(space->memory_fd, bytes, size, address) == (ssize_t)size;
}

static TrappedSpace *open_space(TrappedSpace model, pid_t tid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/mem", tid);
	model.memory_fd = open(path, O_RDWR | O_CLOEXEC);
	model.placements = g_ptr_array_new_with_free_func(g_free);
	return g_rc_box_dup(sizeof model, &model);
}

static void clear_space(void *data)
{
	TrappedSpace *space = data;
	close_descriptor(&space->memory_fd);
	g_ptr_array_unref(space->placements);
}

void trapped_space_unref(TrappedSpace *space)
{
	if (space)
		g_rc_box_release_full(space, clear_space);
}

static Syscall mapping_call(uint64_t address, uint64_t size)
{
	return (Syscall){ SYS_mmap,
			  { address, size, PROT_READ | PROT_EXEC,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0 } };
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
	return page > 0 && trapped_space_write(space, page, syscall_instruction, sizeof entry);
}

TrappedSpace *trapped_space_new(Tracee *tracee, GQueue *events, ImageCache *images)
{
	TrappedSpace *space =
		open_space((TrappedSpace){ .events = events, .images = images }, tracee->tid);
	if (!map_workshop(space, tracee))
		g_clear_pointer(&space, trapped_space_unref);
	return space;
}

TrappedSpace *trapped_space_copy(const TrappedSpace *parent, pid_t child, bool is_current)
{
	TrappedSpace *space = open_space(*parent, child);
	space->has_traps = true; /* the fork may have come before the parent lost its own */
	for_each (PlanPlacement, original, parent->placements) {
		PlanPlacement *placement = g_memdup2(original, sizeof *original);
		if (!is_current)
			placement->planted = 0;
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

int64_t trapped_space_call(Tracee *tracee, const Syscall *call)
{
	const TrappedSpace *space = tracee->process->space;
	return tracee_inject(tracee, space->events, space->workshop, call);
}

/* All that the file loads, which is what its instructions can refer to. */
static Range extent_of(const PlanPlacement *placement, uint32_t flags)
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

static bool is_within_reach(Range a, Range b)
{
	return MAX(range_end(a), range_end(b)) - MIN(a.address, b.address) < INT32_MAX;
}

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

static bool map_copies(PlanPlacement *placement, Tracee *tracee)
{
	uint64_t sites = SPARE_SITES;
	for_each (PlannedFunction, function, placement->plan->functions)
		sites += function->code.size / CODE_BYTES_PER_SITE + 1;
	uint64_t size = MIN(sites * DISPLACED_BYTES, MAX_COPIES_BYTES) / PAGE_BYTES * PAGE_BYTES;

	g_autoptr(AddressSpace) memory = address_space_open(tracee->process->pid, tracee->tid,
							    tracee->process->space->images);
	if (!memory)
		return false;
	Range file = extent_of(placement, 0);
	Syscall call = mapping_call(find_room(memory, file, size), size);
	int64_t address = trapped_space_call(tracee, &call);
	if (address < 0 || !is_within_reach(file, (Range){ address, size }))
		return false;
	placement->copies = (Range){ address, size };
	return true;
}

static bool plant_new_sites(PlanPlacement *placement, const TrappedSpace *space)
{
	TrapSite **sites = (TrapSite **)placement->plan->sites->pdata + placement->planted;
	size_t count = placement->plan->sites->len - placement->planted;
	if (placement->plan->sites->len > placement->copies.size / DISPLACED_BYTES)
		return false;
	g_autofree uint8_t *copies = g_malloc_n(count, DISPLACED_BYTES);
	for (size_t i = 0; i < count; i++)
		instruction_displace(&sites[i]->instruction, sites[i]->bytes, placement->bias,
				     copy_address(placement, sites[i]),
				     copies + i * DISPLACED_BYTES);
	if (!trapped_space_write(space, copy_address(placement, sites[0]), copies,
				 count * DISPLACED_BYTES))
		return false;
	for (size_t i = 0; i < count; i++, placement->planted++)
		if (!trapped_space_write(space, sites[i]->instruction.address + placement->bias,
					 &(uint8_t){ TRAP_BYTE }, 1))
			return false;
	return true;
}

void placement_plant(PlanPlacement *placement, Tracee *tracee)
{
	TrappedSpace *space = tracee->process->space;
	if (placement->planted == placement->plan->sites->len || placement->has_failed ||
	    space->takes_no_more)
		return;
	space->plantings++;
	space->has_traps = true;
	if ((placement->copies.size || map_copies(placement, tracee)) &&
	    plant_new_sites(placement, space))
		return;
	PtraceRegisters registers;
	if (tracee->has_event || !tracee_get_registers(tracee, &registers))
		return; /* it was killed */
	placement->has_failed = true;
	warnings_add(placement->plan->run->warnings, WARNING_NOT_COUNTED,
		     "Traps could not be planted in %s, so its counts are not exact. The process "
		     "may have made itself undumpable, or run out of address space.",
		     image_name(placement->plan->image));
}

static void lift_placement(const TrappedSpace *space, const PlanPlacement *placement)
{
	for_each (TrapSite, site, placement->plan->sites) {
		uint64_t pc = site->instruction.address + placement->bias;
		uint8_t present;
		if (trapped_space_read(space, pc, &present, 1) && present == TRAP_BYTE)
			trapped_space_write(space, pc, site->bytes, 1);
	}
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
	for_each (PlanPlacement, placement, space->placements)
		if (space->memory_fd < 0)
			reload_code(tracee, placement);
		else
			lift_placement(space, placement);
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
	space->placements = g_ptr_array_new_with_free_func(g_free);
	size_t count;
	const Mapping *mappings = address_space_mappings(memory, &count);
	for (const Mapping *mapping = mappings; mapping < mappings + count; mapping++) {
		LoadedImage loaded;
		if (!mapping->executable || !mapping->inode ||
		    !address_space_image_at(memory, mapping->start, &loaded))
			continue;
		PlanPlacement found = { plan_for(context, loaded.image), loaded.bias };
		found.code = extent_of(&found, PF_X);
		guint index;
		if (g_ptr_array_find_with_equal_func(old, &found, is_same_placement, &index))
			g_ptr_array_add(space->placements, g_ptr_array_steal_index(old, index));
		else if (!g_ptr_array_find_with_equal_func(space->placements, &found,
							   is_same_placement, NULL) &&
			 is_loaded_whole(memory, mapping, found.code))
			g_ptr_array_add(space->placements, g_memdup2(&found, sizeof found));
	}
	for_each (PlanPlacement, unloaded, old)
		if (unloaded->copies.size)
			trapped_space_call(tracee, &(Syscall){ SYS_munmap,
							       { unloaded->copies.address,
								 unloaded->copies.size } });
	for_each (PlanPlacement, placement, space->placements)
		placement_plant(placement, tracee);
	return true;
}

CodePlace place_of(const TrappedSpace *space, uint64_t pc)
{
	CodePlace place = { .pc = pc };
	if (!space)
		return place;
	for_each (PlanPlacement, placement, space->placements) {
		const Plan *plan = placement->plan;
		uint64_t offset = pc - placement->copies.address;
		place.is_in_copy = offset < placement->copies.size &&
				   offset / DISPLACED_BYTES < plan->sites->len;
		if (place.is_in_copy) {
			const TrapSite *copied = plan->sites->pdata[offset / DISPLACED_BYTES];
			place.pc = copied->instruction.address + placement->bias +
				   offset % DISPLACED_BYTES;
		} else if (!range_contains(placement->code, pc)) {
			continue;
		}
		place.placement = placement;
		place.address = place.pc - placement->bias;
		place.site = plan_site_at(plan, place.address);
		place.function = plan_function_at(plan, place.address);
		break;
	}
	return place;
}
