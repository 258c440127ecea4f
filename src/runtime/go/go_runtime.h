/* Where a Go program keeps its goroutines. A stripped one has no symbols for that, but its code
 * refers to them, and its type descriptors name every field. */
#pragma once

#include "process/address_space.h"
#include "runtime/memory.h"

enum { MOST_GOROUTINE_BYTES = 4096 };

typedef struct {
	uint64_t all, reasons; /* runtime.allgs, and waitReasonStrings or 0 */
	uint32_t size; /* of a runtime.g, and then offsets in it */
	uint32_t stack, context, status, id, reason, turn, creator, after_context;
} GoRuntime;

/* False also while the program is starting. */
bool go_runtime_find(LoadedImage program, Memory *memory, GoRuntime *go);
/* False if the number stands for none. */
bool go_runtime_append_reason(const GoRuntime *go, Memory *memory, uint8_t reason, GString *text);
