/* Writes a plan's stubs and traps into a process, and takes the traps out again. */
#pragma once

#include "count/space.h"

/* Plants what the plan has gained. */
void placement_plant(PlanPlacement *placement, Tracee *tracee);
void trapped_space_plant(Tracee *tracee);
/* From now on a counter is added to under a lock. The only thread must be stopped. */
void trapped_space_share(TrappedSpace *space);
/* Makes the stubs' indirect jumps to this place go on without a stop. */
void placement_learn_jump(const CodePlace *target, Tracee *tracee);
/* Restores the code. Our own stays, as a thread may be in it. */
void trapped_space_lift(Tracee *tracee);
