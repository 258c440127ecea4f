/* Where Ruby keeps what we read. Numbers are offsets in bytes unless named otherwise, and 0 where
 * a version lacks the field. */
#pragma once

#include "runtime/interpreter.h"

typedef struct {
	uint32_t major, minor;
	uint32_t frame_size, frame_code, frame_environment;
	uint32_t body_path, body_label, body_lines, line_entry_size;
	/* From 3.4, a rescue clause or an eval goes by the name of the code around it. */
	uint32_t body_parent;
	uint32_t method_definition, method_owner, definition_function, definition_name;
	uint32_t string_embedded, array_length_mask, singleton_flag;
	/* A class's name is in a table of variables in 3.1, */
	uint32_t class_extension, extension_variables;
	/* in an array of them that its shape describes in 3.2, */
	uint32_t class_variables, vm_shapes, shape_size, shape_name, shape_count, shape_parent;
	/* and then in a field. */
	uint32_t class_name, class_attached;
} RubyLayout;

/* NULL for an unknown version. */
const RubyLayout *ruby_layout_of(uint32_t major, uint32_t minor);

typedef struct {
	Memory *memory;
	const RubyLayout *layout;
	Range writable_data;
	uint64_t tls_size, vm_variable;
	uint64_t ractor; /* of the first thread that was read */
	/* Where a thread's execution context is, once one has been seen. */
	uint64_t tls_module, tls_offset;
	uint64_t loop_code;
	uint64_t names_variable; /* holds the array of all identifiers */
	GHashTable *threads; /* the id of each execution context that has been walked */
	int searches_left; /* for that variable */
} Ruby;

/* In every version: a compiled method or block points to its body, which begins the same way. */
enum { CODE_BODY = 16, BODY_SIZE = 4, BODY_INSTRUCTIONS = 8 };

/* A key's code is a compiled method or block, or 0 for a method written in C. Its position is the
 * address of the next instruction, and its detail leads to the method's entry, if there is one. */
bool ruby_name(void *state, const FrameKey *key, FrameText *text);

/* The index in a table of lines, plus one, of the instruction at this position in words. */
uint64_t ruby_line_rank(Memory *memory, uint64_t rank_table, uint64_t position);
