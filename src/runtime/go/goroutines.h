/* The goroutines of one program. */
#pragma once

#include "process/address_space.h"
#include "runtime/memory.h"
#include "runtime/tasks.h"

typedef struct Goroutines Goroutines;

/* `memory` is only borrowed during each call, and `read` is used for the bulk. */
Goroutines *goroutines_new(LoadedImage program, Memory *memory, ReadFunction read, void *source);
void goroutines_free(Goroutines *goroutines);

TasksResult goroutines_read(Goroutines *goroutines, const TaskSink *sink);
