/* What the files that read V8 share. Objects are tagged pointers, as V8 has them. */
#pragma once

#include "analysis/keyed.h"
#include "runtime/engine.h"

/* What V8 publishes for debuggers. 0 where a version lacks it. */
typedef struct {
	int32_t instance_type, first_non_string;
	int32_t function_shared, shared_name, shared_script, script_name, script_source;
	int32_t scope_locals, scope_first_local, bytecodes_data, baseline_kind;
	int32_t deopt_literals, deopt_inlinings;
	int32_t type_map, type_shared, type_shared_wrapper, type_script, type_scope,
		type_debug_info;
	int32_t type_bytecodes, type_interpreter_data, type_code, type_instructions;
	int32_t type_bytes, type_trusted_bytes;
	int32_t frame_regexp, frame_wasm;
} V8Constants;

/* What it does not. */
typedef struct {
	uint32_t major, minor;
	uint32_t bytecodes_positions;
	bool has_code_apart; /* from its instructions, which then point to it */
	uint32_t instructions_start, code_details, code_positions, code_flags, code_size;
	bool has_two_position_flags;
	const char
		*operand_counts; /* a digit for each opcode of a translation; NULL without Maglev */
	uint32_t safepoints_length, safepoints_entries; /* offsets in Maglev's table */
} V8Version;

typedef struct {
	GArray *ends; /* of uint32_t; NULL until the source has been read */
	int readings;
} ScriptLines;

typedef struct {
	Memory *memory;
	V8Constants is;
	const V8Version *version; /* NULL for one that we do not know */
	uint64_t instructions_map; /* 0 until one has been seen */
	uint8_t bytecode_sizes[3][256]; /* by the width of the operands; zeros if unknown */
	GHashTable *code_starts; /* by pc */
	GHashTable *owners; /* SharedFunctionInfos, by their bytecodes or optimized code */
	KeyedRows *scripts; /* of ScriptLines */
	size_t known_lines;
} V8;

/* The kinds of FrameNotes. The words are those of this enum. */
enum { V8_FRAME = 1, V8_FRAME_IN_CALL };
enum { NOTED_PC, NOTED_CONTEXT, NOTED_FUNCTION, NOTED_BYTECODES, NOTED_OFFSET };

static inline bool is_object(uint64_t word)
{
	return (word & 7) == 1 && !(word >> 47);
}

static inline int32_t small_integer(uint64_t word)
{
	return (int32_t)(word >> 32);
}

/* v8_objects.c; each takes any word, and gives 0 where it fails. */
uint64_t v8_word(const V8 *v8, uint64_t object, uint64_t offset);
/* The type is -1 for what is no object. */
int32_t v8_type(const V8 *v8, uint64_t object);
/* Where the collector has moved it to, if it has that type. */
uint64_t v8_as(const V8 *v8, uint64_t object, int32_t type);
uint64_t v8_element(const V8 *v8, uint64_t array, uint64_t index);
Range v8_bytes(const V8 *v8, uint64_t array);
/* Reads a number in groups of seven bits, and takes it off the range. */
uint64_t v8_take_number(const V8 *v8, Range *bytes);
/* -1 for what is no string. */
int64_t v8_string_length(const V8 *v8, uint64_t string);
/* Of UTF-16 units; NULL if it cannot be read, or is longer than that. */
GArray *v8_string_units(const V8 *v8, uint64_t string, uint32_t most);
bool v8_append_string(const V8 *v8, uint64_t string, GString *text);

/* v8_source.c */
enum { NO_POSITION = -1, NOT_INLINED = -1 };
typedef struct {
	int32_t offset; /* in the script, or NO_POSITION */
	int32_t inlining; /* or NOT_INLINED */
} SourcePlace;

SourcePlace source_place(uint64_t raw);
SourcePlace place_in_table(const V8 *v8, uint64_t table, int64_t code_offset);
/* 0 for a built-in function, and for one that is not compiled. */
uint64_t bytecodes_of(const V8 *v8, uint64_t shared);
/* 0 for a built-in function. */
uint64_t script_of(const V8 *v8, uint64_t shared);
int32_t position_of_bytecode(const V8 *v8, uint64_t bytecodes, int64_t offset);
bool name_function(V8 *v8, uint64_t shared, int32_t position, bool is_inlined, EngineNames *names);
void forget_scripts(V8 *v8);

/* v8_code.c */
typedef struct {
	enum { CODE_NONE, CODE_STUB, CODE_BASELINE, CODE_MAGLEV, CODE_TURBOFAN } kind;
	Range instructions;
	uint64_t
		details; /* the bytecodes of baseline code, and the deoptimization data of better */
	uint64_t positions;
} Code;

/* `any_map` shows where the maps are. */
Code code_at(V8 *v8, uint64_t pc, uint64_t any_map);
/* Negative if it is not known. */
int64_t bytecode_in_baseline(const V8 *v8, const Code *code, uint64_t bytecodes, uint64_t offset);
/* `in_frame` is the SharedFunctionInfo that the frame itself leads to, or 0. */
bool name_optimized(V8 *v8, const Code *code, uint64_t pc, bool in_call, uint64_t in_frame,
		    EngineNames *names);

/* v8_maglev.c */
typedef struct {
	int32_t literal, bytecode_offset;
} InlinedCall;

/* The frames that a call stands for, outermost first. Returns how many, or 0. */
size_t calls_in_maglev(const V8 *v8, const Code *code, uint64_t offset,
		       InlinedCall calls[MAX_INLINED_FRAMES]);
