/* The file of a runtime as one process has loaded it: what interpreters and engines share. */
#pragma once

#include "process/address_space.h"
#include "runtime/interpreter_stats.h"

typedef struct {
	AddressSpace *space;
	LoadedImage file, program; /* they are the same unless the runtime is a library */
	Host host; /* which points back here */
	InterpreterStats *stats; /* left to the caller */
} LoadedRuntime;

void loaded_runtime_init(LoadedRuntime *loaded, AddressSpace *space, LoadedImage file,
			 LoadedImage program, Memory *memory);
void loaded_runtime_clear(LoadedRuntime *loaded);
/* Counts the program as part of the runtime if it only starts that. */
void loaded_runtime_note_starter(const LoadedRuntime *loaded);

/* `images` is an array of LoadedImage. NULL if none of them defines that symbol. */
const LoadedImage *find_image_with(const char *symbol, const GArray *images);
/* The address in the process of a symbol of this file, or 0. */
uint64_t loaded_symbol(LoadedImage loaded, const char *name);
