/* The names that a JIT compiler publishes in /tmp/perf-PID.map. */
#pragma once

#include "process/address_space.h"
#include "runtime/frame_pool.h"

typedef struct JitMap JitMap;

/* `inner_pid` is the process's id in its own namespace. The file need not exist yet. */
JitMap *jit_map_new(AddressSpace *space, pid_t inner_pid, FramePool *pool, Warnings *warnings);
void jit_map_free(JitMap *map);

/* A runtime writes one for perf, so its code keeps the frame pointers that perf walks by. */
bool jit_map_exists(JitMap *map);
/* For an address in no file. Reads what has been added to the map. NULL without a name. */
const Frame *jit_map_frame_at(JitMap *map, uint64_t address);
