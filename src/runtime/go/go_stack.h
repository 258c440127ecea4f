/* Walks the stacks of parked goroutines. They hold nothing but Go's frames, of known sizes, and
 * there can be thousands in a shot, so this is a quicker way than the unwinder's. */
#pragma once

#include "process/address_space.h"
#include "runtime/tasks.h"

typedef struct GoStacks GoStacks;

/* The image must outlive it. */
GoStacks *go_stacks_new(LoadedImage program);
void go_stacks_free(GoStacks *stacks);

/* Appends to an array of Location. `stack` is what lies from the goroutine's sp upwards, and
 * `link` its link register, on a machine that has one. */
StackEnd go_stacks_walk(GoStacks *stacks, uint64_t pc, uint64_t link, const uint8_t *stack,
			size_t size, GArray *locations);
/* Of the call that would return here; zeros if that is no code of the program's. */
Location go_stacks_call_before(GoStacks *stacks, uint64_t pc);
