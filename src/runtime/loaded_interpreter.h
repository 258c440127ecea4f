/* An interpreter as one process has loaded it. */
#pragma once

#include "runtime/loaded_runtime.h"
#include "runtime/script_reader.h"

typedef struct {
	const Reader *language;
	LoadedRuntime loaded;
	ScriptReader *reader;
	bool is_open, is_refused;
	int attempts;
} LoadedInterpreter;

LoadedInterpreter *loaded_interpreter_new(const Reader *language, AddressSpace *space,
					  LoadedImage file, LoadedImage program, Memory *memory,
					  GPtrArray *all_stats);
void loaded_interpreter_free(LoadedInterpreter *interpreter);

/* A failure may only mean that the file is still being loaded, unless its code `has_run`. */
void loaded_interpreter_open(LoadedInterpreter *interpreter, bool has_run);
