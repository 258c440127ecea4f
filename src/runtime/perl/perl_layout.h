/* Where Perl keeps what we read. Numbers are offsets in bytes unless named otherwise. */
#pragma once

#include "runtime/interpreter.h"

typedef struct {
	uint32_t minor;
	uint32_t current_op, current_statement, current_stack; /* in a threaded interpreter */
	uint32_t stack_contexts, stack_previous, stack_top, stack_type;
	uint32_t context_size, context_statement, context_sub, context_return_op, context_depth;
	/* In the first byte of a context: */
	uint32_t type_block, type_sub, type_format, type_eval, type_defer;
	uint32_t flag_multicall, flag_regex_block, flag_borrowed_sub, flags_eval_block;
	uint32_t op_sibling, op_former_type, op_flags, op_first_child;
	uint32_t op_has_sibling_bit, op_type_bit;
	uint32_t statement_line, statement_file;
	uint32_t sv_glob, sv_hash, sv_code, sv_format; /* types of values */
	uint32_t sub_package, sub_glob, sub_flags, sub_depth, sub_root;
	uint32_t sub_named, sub_lexical; /* in sub_flags */
	uint32_t glob_name, glob_package;
	uint32_t hash_last_bucket;
	uint32_t hash_extra; /* 0 where a package's name follows its buckets */
	uint32_t extra_name_count;
} PerlLayout;

/* The kinds of op that matter here. Their numbers change with every release. */
typedef enum {
	OP_NEXTSTATE,
	OP_DBSTATE,
	OP_SCOPE,
	OP_ENTERTRY,
	OP_LEAVESUB,
	OP_LEAVESUBLV,
	OP_RETURN,
	OP_KIND_COUNT,
} PerlOp;

typedef struct {
	Memory *memory;
	const PerlLayout *layout;
	uint32_t op_numbers[OP_KIND_COUNT];
	uint64_t first_interpreter, thread_key; /* the key is 0 without threads */
	uint64_t interpreter_size;
	uint64_t current_op, current_statement, current_stack, compiling; /* without threads */
	uint64_t loop_code, loop_restarter;
	GHashTable *interpreters; /* that each thread was last seen to run, by its id */
} Perl;

/* A key's code is a sub or one of these, and its position is a statement. Its detail is the op that
 * is running, or with AFTER_OP the one that will run when a call returns. */
enum { CODE_MAIN = 1, CODE_EVAL = 2, AFTER_OP = 1 };

bool perl_name(void *state, const FrameKey *key, FrameText *text);
bool perl_position_is_in_code(void *state, const FrameKey *key);

enum { OP_TYPE_BITS = 9, OP_TYPE_NULL = 0 };

static inline uint32_t perl_op_type(const Perl *perl, uint64_t op)
{
	return peek_bits(perl->memory, op, perl->layout->op_type_bit, OP_TYPE_BITS);
}

/* The body of a value of this type, or 0. */
uint64_t perl_body(const Perl *perl, uint64_t value, uint32_t type);
/* Whether this is PL_compiling, which stands for the line that is being compiled. */
bool perl_is_compiling(const Perl *perl, uint64_t statement);
