/* Reads a Perl sub's name, and a statement's file and line. */
#include "runtime/perl/perl_layout.h"

/* These have not changed since Perl 5.10. */
enum {
	VALUE_TYPE = 12, /* the low byte of its flags */
	VALUE_POINTER = 16,
	HASH_HAS_EXTRA = 0x02000000,
	NAME_LENGTH = 4,
	NAME_TEXT = 8, /* which a NUL and a byte of flags follow */
	NAME_IS_UTF8 = 1,
	OP_HAS_CHILDREN = 4,
};

enum { MAX_SEARCHED_OPS = 20000, MAX_OP_DEPTH = 256 };

uint64_t perl_body(const Perl *perl, uint64_t value, uint32_t type)
{
	return peek8(perl->memory, value + VALUE_TYPE) == type ? peek(perl->memory, value) : 0;
}

bool perl_is_compiling(const Perl *perl, uint64_t statement)
{
	/* It is no real op, so it is linked to none. */
	uint64_t next;
	return memory_read(perl->memory, statement, &next, sizeof next) && !next &&
	       perl_op_type(perl, statement) == OP_TYPE_NULL &&
	       !peek(perl->memory, statement + perl->layout->op_former_type);
}

/* A hash key, as Perl stores names. File names are bytes, and other names characters. */
static bool append_name(const Perl *perl, uint64_t name, bool is_file, GString *text)
{
	char bytes[MAX_TEXT_BYTES + 2];
	uint32_t length = peek32(perl->memory, name + NAME_LENGTH);
	if (!length || length > MAX_TEXT_BYTES ||
	    !memory_read(perl->memory, name + NAME_TEXT, bytes, length + 2) || bytes[length])
		return false;
	if (is_file || bytes[length + 1] & NAME_IS_UTF8)
		g_string_append_len(text, bytes, length);
	else
		for (uint32_t i = 0; i < length; i++)
			g_string_append_unichar(text, (uint8_t)bytes[i]);
	return true;
}

static bool append_package(const Perl *perl, uint64_t package, GString *text)
{
	const PerlLayout *layout = perl->layout;
	Memory *memory = perl->memory;
	uint64_t body = perl_body(perl, package, layout->sv_hash);
	if (package && !body)
		return false;
	uint64_t name = 0;
	if (body && peek32(memory, package + VALUE_TYPE) & HASH_HAS_EXTRA) {
		uint64_t extra =
			layout->hash_extra
				? body + layout->hash_extra
				: peek(memory, package + VALUE_POINTER) +
					  8 * (peek(memory, body + layout->hash_last_bucket) + 1);
		name = peek(memory, extra);
		if (peek32(memory, extra + layout->extra_name_count))
			name = peek(memory, name);
	}
	if (!name)
		g_string_append(text, "__ANON__");
	else if (!append_name(perl, name, false, text))
		return false;
	g_string_append(text, "::");
	return true;
}

static bool append_sub(const Perl *perl, uint64_t sub, GString *text)
{
	const PerlLayout *layout = perl->layout;
	Memory *memory = perl->memory;
	uint64_t body =
		perl_body(perl, sub, layout->sv_code) ?: perl_body(perl, sub, layout->sv_format);
	if (!body)
		return false;
	uint32_t flags = peek32(memory, body + layout->sub_flags);
	uint64_t name = peek(memory, body + layout->sub_glob);
	uint64_t package = peek(memory, body + layout->sub_package);
	if (!(flags & layout->sub_named)) {
		uint64_t glob = perl_body(perl, name, layout->sv_glob);
		if (!glob)
			return false;
		name = peek(memory, glob + layout->glob_name);
		package = peek(memory, glob + layout->glob_package);
	}
	return (flags & layout->sub_lexical || append_package(perl, package, text)) &&
	       append_name(perl, name, false, text);
}

static bool append_file(const Perl *perl, uint64_t statement, GString *text)
{
	const PerlLayout *layout = perl->layout;
	uint64_t file = peek(perl->memory, statement + layout->statement_file);
	if (perl->thread_key)
		return memory_append_c_string(perl->memory, file, text);
	/* Without threads it is a glob, named _<FILE. */
	uint64_t glob = perl_body(perl, file, layout->sv_glob);
	if (!glob || !append_name(perl, peek(perl->memory, glob + layout->glob_name), true, text) ||
	    !g_str_has_prefix(text->str, "_<"))
		return false;
	g_string_erase(text, 0, 2);
	return true;
}

static uint64_t sibling_of(const Perl *perl, uint64_t op)
{
	return peek_bits(perl->memory, op, perl->layout->op_has_sibling_bit, 1)
		       ? peek(perl->memory, op + perl->layout->op_sibling)
		       : 0;
}

static bool is_statement_type(const Perl *perl, uint64_t type)
{
	return type == perl->op_numbers[OP_NEXTSTATE] || type == perl->op_numbers[OP_DBSTATE];
}

static bool is_removed_statement(const Perl *perl, uint64_t op)
{
	return perl_op_type(perl, op) == OP_TYPE_NULL &&
	       is_statement_type(perl, peek(perl->memory, op + perl->layout->op_former_type));
}

static bool is_wanted_op(const Perl *perl, uint64_t op, uint64_t wanted)
{
	if (!(wanted & AFTER_OP))
		return op == wanted;
	return peek(perl->memory, op) == wanted - AFTER_OP &&
	       perl_op_type(perl, op) != perl->op_numbers[OP_SCOPE];
}

/* The optimiser removes the first statement marker of a simple block, as in `if (x) { f() }`, so
 * the current statement is still the `if`. The marker stays in the tree of ops, with its line. */
static uint64_t innermost_statement(const Perl *perl, uint64_t statement, uint64_t wanted)
{
	struct {
		uint64_t op, statement;
	} path[MAX_OP_DEPTH] = { { sibling_of(perl, statement), statement } };
	size_t depth = 0;
	for (int left = wanted & ~(uint64_t)AFTER_OP ? MAX_SEARCHED_OPS : 0; left > 0; left--) {
		uint64_t op = path[depth].op;
		if (!op) {
			if (depth-- == 0)
				break;
			continue;
		}
		path[depth].op = depth ? sibling_of(perl, op) : 0;
		if (is_removed_statement(perl, op))
			path[depth].statement = op;
		if (is_wanted_op(perl, op, wanted))
			return path[depth].statement;
		if (peek8(perl->memory, op + perl->layout->op_flags) & OP_HAS_CHILDREN &&
		    ++depth < MAX_OP_DEPTH) {
			path[depth].op = peek(perl->memory, op + perl->layout->op_first_child);
			path[depth].statement = path[depth - 1].statement;
		}
		depth = MIN(depth, MAX_OP_DEPTH - 1);
	}
	return statement;
}

bool perl_name(void *state, const FrameKey *key, FrameText *text)
{
	const Perl *perl = state;
	uint64_t statement = key->position;
	bool is_compiling = perl_is_compiling(perl, statement);
	if (!is_compiling && !is_statement_type(perl, perl_op_type(perl, statement)) &&
	    !is_removed_statement(perl, statement))
		return false;
	text->line = peek32(perl->memory, innermost_statement(perl, statement, key->detail) +
						  perl->layout->statement_line);
	text->is_transient = is_compiling || key->code == CODE_EVAL;
	/* Before and after the program. */
	if (is_compiling && key->code == CODE_MAIN && !text->line)
		return true;

	if (key->code == CODE_MAIN || key->code == CODE_EVAL)
		g_string_append(text->function, key->code == CODE_MAIN ? "(main)" : "(eval)");
	else if (!append_sub(perl, key->code, text->function))
		return false;
	if (!append_file(perl, statement, text->file))
		return false;
	text->is_transient |= g_str_has_prefix(text->file->str, "(eval ");
	return true;
}

/* The last of an op's siblings points to their parent, so these links lead to the root. */
bool perl_position_is_in_code(void *state, const FrameKey *key)
{
	const Perl *perl = state;
	uint64_t root = key->position;
	for (uint64_t op = root; op; op = peek(perl->memory, op + perl->layout->op_sibling))
		root = op;
	if (key->code != CODE_MAIN && key->code != CODE_EVAL)
		return root ==
		       peek(perl->memory, peek(perl->memory, key->code) + perl->layout->sub_root);
	uint32_t type = perl_op_type(perl, root);
	return type != perl->op_numbers[OP_LEAVESUB] && type != perl->op_numbers[OP_LEAVESUBLV];
}
