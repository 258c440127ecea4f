/* Reads the name, the file and the line of a Java method. */
#include "runtime/java/java.h"

#include <string.h>

enum { HAS_LINES = 1, LONG_STEP = 255, MOST_LINE_ENTRIES = 1 << 17 };

bool append_symbol(const Java *java, uint64_t symbol, GString *text)
{
	uint64_t length = GET(java, symbol, symbol_length);
	return length &&
	       memory_append_text(java->memory, symbol + java->vm.symbol_body.place, length, text);
}

uint64_t pool_entry(const Java *java, uint64_t pool, uint64_t index)
{
	return index && index < GET(java, pool, pool_length)
		       ? peek(java->memory, pool + java->vm.pool_bytes + 8 * index)
		       : 0;
}

/* A hidden class, such as a lambda's, has its address after its name, which no two runs share. */
bool append_class_name(const Java *java, uint64_t class, GString *text)
{
	size_t start = text->len;
	if (!append_symbol(java, GET(java, class, class_name), text))
		return false;
	const char *address = strstr(text->str + start, "+0x") ?: strstr(text->str + start, "/0x");
	if (address)
		g_string_truncate(text, address - text->str);
	g_strdelimit(text->str + start, "/", '.');
	return true;
}

/* Returns what follows it. */
static const char *append_type(const char *code, GString *text)
{
	static const char letters[] = "BCDFIJSZV";
	static const char *const names[] = { "byte", "char",  "double",	 "float", "int",
					     "long", "short", "boolean", "void" };
	size_t dimensions = strspn(code, "[");
	code += dimensions;
	size_t length = *code == 'L' ? strcspn(code, ";") : 0;
	if (length)
		g_string_append_len(text, code + 1, (gssize)length - 1);
	else if (*code && strchr(letters, *code))
		g_string_append(text, names[strchr(letters, *code) - letters]);
	while (dimensions--)
		g_string_append(text, "[]");
	return code + length + (code[length] != '\0');
}

/* "long shop.Cart.total(int, java.lang.String)" */
static char *full_name_of(const char *function, const char *signature)
{
	const char *end = strchr(signature, ')');
	if (*signature != '(' || !end)
		return NULL;
	GString *text = g_string_new(NULL);
	append_type(end + 1, text);
	g_string_append_printf(text, " %s(", function);
	for (const char *at = signature + 1; at < end;) {
		g_string_append(text, at > signature + 1 ? ", " : "");
		at = append_type(at, text);
	}
	return g_strdelimit(g_string_free(g_string_append_c(text, ')'), FALSE), "/", '.');
}

static int64_t read_signed(const Java *java, uint64_t *address)
{
	uint32_t number = read_number(java, address);
	return (int32_t)(number >> 1 ^ -(number & 1));
}

/* The table follows the bytecodes, as steps in both of these, and need not be in order. */
static uint32_t line_at(const Java *java, uint64_t code, int64_t wanted)
{
	if (!(GET(java, code, method_flags) & HAS_LINES))
		return 0;
	uint64_t at = code + java->vm.const_method_bytes + GET(java, code, code_size);
	int64_t index = 0, line = 0, best_index = -1, best = 0;
	for (int i = 0; i < MOST_LINE_ENTRIES; i++) {
		uint8_t byte = peek8(java->memory, at++);
		if (!byte)
			break;
		index += byte == LONG_STEP ? read_signed(java, &at) : byte >> 3;
		line += byte == LONG_STEP ? read_signed(java, &at) : byte & 7;
		if (index == wanted)
			return (uint16_t)line;
		if (index < wanted && index >= best_index) {
			best_index = index;
			best = line;
		}
	}
	return (uint16_t)best;
}

/* "shop/Cart.java", since only the name is recorded. */
static char *file_of(const Java *java, uint64_t pool, uint64_t class, const char *class_name)
{
	const char *dot = strrchr(class_name, '.');
	g_autoptr(GString) file = g_string_new_len(class_name, dot ? dot + 1 - class_name : 0);
	g_strdelimit(file->str, ".", '/');
	uint64_t index = GET(java, pool, pool_source) ?: GET(java, class, class_source);
	return append_symbol(java, pool_entry(java, pool, index), file) ? g_strdup(file->str)
									: NULL;
}

/* `bytecode` is negative if it is not known. */
static bool name_method(const Java *java, uint64_t method, int64_t bytecode, bool is_inlined,
			EngineNames *names)
{
	uint64_t code = GET(java, method, const_method), pool = GET(java, code, constants);
	uint64_t class = GET(java, pool, pool_holder);
	g_autoptr(GString) function = g_string_new(NULL);
	g_autoptr(GString) signature = g_string_new(NULL);
	/* By way of its pool, since a class that was redefined has a newer one. */
	if (!class || GET(java, GET(java, class, class_constants), pool_holder) != class ||
	    !append_class_name(java, class, function))
		return false;
	g_autofree char *file = file_of(java, pool, class, function->str);
	if (!append_symbol(java, pool_entry(java, pool, GET(java, code, name_index)),
			   g_string_append_c(function, '.')) ||
	    !append_symbol(java, pool_entry(java, pool, GET(java, code, signature_index)),
			   signature))
		return false;
	g_autofree char *full_name = full_name_of(function->str, signature->str);
	if (!full_name)
		return false;
	names->add(names->context,
		   &(EngineFrame){ function->str, full_name, file,
				   bytecode < 0 ? 0 : line_at(java, code, bytecode), is_inlined });
	return true;
}

static bool name_interpreted(const Java *java, const uint64_t *words, EngineNames *names)
{
	uint64_t code = GET(java, words[0], const_method);
	Range bytecodes = { code + java->vm.const_method_bytes, GET(java, code, code_size) };
	uint64_t position = range_contains(bytecodes, words[2]) ? words[2] : words[1];
	/* JDK 8 makes it an index during a collection. */
	uint64_t index = position < bytecodes.size ? position : position - bytecodes.address;
	return (index < bytecodes.size || !bytecodes.size) &&
	       name_method(java, words[0], bytecodes.size ? (int64_t)index : -1, false, names);
}

static bool name_compiled(const Java *java, const uint64_t *words, EngineNames *names)
{
	Blob blob = blob_at(java, words[1]);
	uint64_t outermost = GET(java, blob.address, compiled_method);
	bool is_exact = false, in_call = words[2];
	if (blob.address != words[0] || blob.kind < BLOB_METHOD || blob.kind > BLOB_NATIVE_METHOD)
		return false;
	uint32_t next = blob.kind == BLOB_METHOD
				? scope_near(java, &blob, words[1] + !in_call, &is_exact)
				: 0;
	names->is_coarse |= blob.kind == BLOB_METHOD && !in_call && !java->has_exact_lines;
	if (!next)
		return name_method(java, outermost, -1, false, names);
	for (int depth = 0; depth < MAX_INLINED_FRAMES; depth++) {
		Scope scope = read_scope(java, &blob, next);
		if (!name_method(java, scope.method, MAX(scope.bytecode, 0), scope.caller, names))
			return false;
		if (!scope.caller)
			return scope.method == outermost;
		next = scope.caller;
	}
	return false;
}

bool java_name(void *state, const NativeFrame *frame, EngineNames *names)
{
	const Java *java = state;
	const uint64_t *words = frame->notes.words;
	if (frame->notes.kind == JAVA_INTERPRETED)
		return name_interpreted(java, words, names);
	if (frame->notes.kind == JAVA_COMPILED)
		return name_compiled(java, words, names);
	if (frame->notes.kind == JAVA_STUB) {
		Blob blob = blob_at(java, words[0]);
		g_autofree char *name =
			g_strdup_printf("[%s]", blob.kind ? blob.name : "call stub");
		names->add(names->context, &(EngineFrame){ name, .is_stub = true });
	}
	return true;
}
