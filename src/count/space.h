/* The memory of one process: which plans it has loaded, and what a pc in it means. */
#pragma once

#include "count/plan.h"
#include "count/tracee.h"
#include "process/address_space.h"

enum { PAGE_BYTES = 4096 };

/* A plan as one process has it loaded. */
typedef struct {
	Plan *plan;
	uint64_t bias;
	Range code; /* in the process */
	Range rooms; /* a mapping of ours, with the plan's three rooms; empty until needed */
	Range table; /* another, for indirect jumps */
	struct Bank *bank; /* NULL without functions */
	GArray *site_traps; /* for gates.c: a uint32_t for each site */
	uint8_t gate_ending; /* likewise */
	struct {
		guint sites, fills, stub_bytes;
	} planted;
	bool has_failed;
} PlanPlacement;

/* Reference-counted, as vfork shares it. */
typedef struct TrappedSpace {
	int memory_fd;
	uint64_t workshop; /* a page of ours: a system call instruction, and room for its arguments
			    */
	GPtrArray *placements;
	struct Hops *hops;
	uint64_t plantings;
	bool has_traps, takes_no_more;
	bool is_shared; /* its counters are, with another thread or process */
	GQueue *events;
	ImageCache *images;
} TrappedSpace;

/* For a thread that has just finished an exec. NULL if its memory is out of reach. */
TrappedSpace *trapped_space_new(Tracee *tracee, GQueue *events, ImageCache *images);
/* For the child of a fork. If other threads may have planted meanwhile, all is planted again. */
TrappedSpace *trapped_space_copy(const TrappedSpace *parent, pid_t child, bool is_current);
void trapped_space_unref(TrappedSpace *space);

bool trapped_space_read(const TrappedSpace *space, uint64_t address, void *buffer, size_t size);
bool trapped_space_write(const TrappedSpace *space, uint64_t address, const void *bytes,
			 size_t size);
/* Puts an argument for trapped_space_call into the process, and returns its address there. */
uint64_t trapped_space_argument(const TrappedSpace *space, const void *bytes, size_t size);
uint64_t trapped_space_zeros(const TrappedSpace *space);
/* The address of our name in the process, to label what we make there. */
uint64_t trapped_space_label(const TrappedSpace *space);
int64_t trapped_space_call(Tracee *tracee, const Syscall *call);
/* Empty memory that the process can read and run, anywhere for address 0; size 0 if it fails. */
Range trapped_space_map(Tracee *tracee, Range wanted);
void trapped_space_unmap(Tracee *tracee, Range mapped);

typedef Plan *(*PlanSource)(void *context, Image *image);

/* Follows the loading and unloading of libraries. False if the mappings cannot be read. */
bool trapped_space_refresh(Tracee *tracee, PlanSource plan_for, void *context);

/* All that the file loads with these flags. */
Range placement_extent(const PlanPlacement *placement, uint32_t flags);

/* What a pc means. */
typedef struct {
	PlanPlacement *placement; /* NULL outside all files */
	uint64_t pc; /* of the original, for a pc in code of ours */
	uint64_t address; /* the same, in the file */
	TrapSite *site;
	PlannedFunction *function;
	InstructionTally *tally;
	enum { IN_ORIGINAL, IN_COPY, IN_HOP, IN_STUBS } where;
	StubPoint point; /* all 0 outside the stubs */
} CodePlace;

CodePlace place_of(const TrappedSpace *space, uint64_t pc);

static inline uint64_t stub_address(const PlanPlacement *placement, uint32_t offset)
{
	return placement->rooms.address + offset;
}

static inline uint64_t copy_address(const PlanPlacement *placement, uint32_t site_index)
{
	const Plan *plan = placement->plan;
	return stub_address(placement, plan->stubs_room + plan->data_room) +
	       (uint64_t)site_index * DISPLACED_BYTES;
}

static inline bool is_within_reach(Range a, Range b)
{
	return MAX(range_end(a), range_end(b)) - MIN(a.address, b.address) < INT32_MAX;
}
