/* An interpreter as one process has loaded it. */
#pragma once

#include "process/address_space.h"
#include "runtime/interpreter_stats.h"
#include "runtime/script_reader.h"

typedef struct {
	const Reader *language;
	AddressSpace *space;
	LoadedImage file, program; /* they are the same unless the interpreter is a library */
	Host host;
	ScriptReader *reader;
	InterpreterStats *stats;
	bool is_open, is_refused;
	int attempts;
} LoadedInterpreter;

/* `images` is an array of LoadedImage. NULL if none of them is this language's interpreter. */
const LoadedImage *find_interpreter(const Reader *language, const GArray *images);

LoadedInterpreter *loaded_interpreter_new(const Reader *language, AddressSpace *space,
					  LoadedImage file, LoadedImage program, Memory *memory,
					  GPtrArray *all_stats);
void loaded_interpreter_free(LoadedInterpreter *interpreter);

/* A failure may only mean that the file is still being loaded, unless its code `has_run`. */
void loaded_interpreter_open(LoadedInterpreter *interpreter, bool has_run);

/* The address in the process of a symbol of this file, or 0. */
uint64_t loaded_symbol(LoadedImage loaded, const char *name);
