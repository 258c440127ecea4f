/* A gate lets a thread into the stubs with no stop: the trap at a site becomes the first byte of a
 * jump. The four bytes after it stay as they are, traps or another function's code, and so they
 * decide where the jump lands. There we map a page and put a "hop", a jump on to the stubs.
 *
 * So a gate fits a block of one byte, opens and closes by the writing of one byte while other
 * threads run, and a thread that jumps into its middle still finds what it would have found. */
#pragma once

#include "count/space.h"

typedef struct Hops Hops;

Hops *hops_new(void);
/* For the child of a fork, whose memory is in `space`. */
Hops *hops_copy(const Hops *parent, const TrappedSpace *space);
void hops_free(Hops *hops);
/* The pc of the gate that leads to this address, or 0. */
uint64_t hops_gate_of(const Hops *hops, uint64_t address);

/* Maps room for the usual hops of a placement before its program can forbid that. */
void gates_prepare(PlanPlacement *placement, Tracee *tracee);
/* For each trap at an established site. It may make the site an entrance, to be planted. */
bool gate_is_due(const CodePlace *place);
void gate_open(const CodePlace *place, Tracee *tracee);
/* Before the code at this address changes: closes the gates whose jumps include it. */
void gates_close_before(PlanPlacement *placement, const TrappedSpace *space, uint64_t address);

/* Whether we may have put this byte in place of the program's. */
bool is_planted_byte(uint8_t byte);
