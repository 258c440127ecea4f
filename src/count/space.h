/* The traps in the memory of one process, and the copies of the instructions that they replace. */
#pragma once

#include "count/plan.h"
#include "count/tracee.h"
#include "process/address_space.h"

/* A plan as one process has it loaded. */
typedef struct {
	Plan *plan;
	uint64_t bias;
	Range code; /* in the process */
	Range copies; /* a mapping of ours, with DISPLACED_BYTES for each site; empty until needed
		       */
	guint planted; /* how many of the plan's sites */
	bool has_failed;
} PlanPlacement;

/* Reference-counted, as vfork shares it. */
typedef struct TrappedSpace {
	int memory_fd;
	uint64_t workshop; /* a page of ours: a system call instruction, and room for its arguments
			    */
	GPtrArray *placements;
	uint64_t plantings;
	bool has_traps, takes_no_more;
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
int64_t trapped_space_call(Tracee *tracee, const Syscall *call);

typedef Plan *(*PlanSource)(void *context, Image *image);

/* Follows the loading and unloading of libraries, and plants the traps of the new ones.
 * False if the mappings cannot be read. */
bool trapped_space_refresh(Tracee *tracee, PlanSource plan_for, void *context);
/* Plants the sites that the plan has gained. */
void placement_plant(PlanPlacement *placement, Tracee *tracee);
/* Restores the code. The copies stay, as a thread may be in one. */
void trapped_space_lift(Tracee *tracee);

/* What a pc means. */
typedef struct {
	PlanPlacement *placement; /* NULL outside all files */
	uint64_t pc; /* of the original, for a pc in a copy */
	uint64_t address; /* the same, in the file */
	TrapSite *site;
	PlannedFunction *function;
	bool is_in_copy;
} CodePlace;

CodePlace place_of(const TrappedSpace *space, uint64_t pc);

static inline uint64_t copy_address(const PlanPlacement *placement, const TrapSite *site)
{
	return placement->copies.address + (uint64_t)site->index * DISPLACED_BYTES;
}
