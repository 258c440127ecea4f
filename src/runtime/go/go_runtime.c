#include "runtime/go/go_runtime.h"

#include "arch/instruction.h"
#include "image/go_table.h"

enum { MOST_CODE_BYTES = 4096, MOST_FIELDS = 256, MOST_REASON_BYTES = 64 };
/* Of the descriptor of a struct, of one of its fields, and of a string */
enum { TYPE_KIND = 23, KIND_MASK = 31, KIND_STRUCT = 25, TYPE_FIELDS = 56 };
enum { FIELD_OFFSET = 16, FIELD_BYTES = 24, STRING_BYTES = 16 };

/* Of uint64_t: the addresses, in the process, that a function's instructions name. */
static GArray *addresses_in(LoadedImage program, const char *function)
{
	GArray *addresses = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	Range code = image_go_function_named(program.image, function);
	size_t size = MIN(code.size, MOST_CODE_BYTES);
	const uint8_t *bytes = size ? image_bytes(program.image, code.address, size) : NULL;
	Instruction next;
	for (size_t at = 0;
	     bytes && at < size &&
	     instruction_decode(bytes + at, size - at, code.address + program.bias + at, &next);
	     at += next.size)
		if (next.memory_operand)
			g_array_append_val(addresses, next.memory_operand);
	return addresses;
}

/* UINT32_MAX if it has none of that name. */
static uint32_t field_offset(Memory *memory, uint64_t type, const char *wanted)
{
	uint64_t fields = peek(memory, type + TYPE_FIELDS);
	uint64_t count = peek(memory, type + TYPE_FIELDS + 8);
	g_autoptr(GString) name = g_string_new(NULL);
	for (uint64_t i = 0; i < MIN(count, MOST_FIELDS); i++) {
		uint64_t field = fields + i * FIELD_BYTES, text = peek(memory, field);
		if (memory_append_text(memory, text + 2, peek8(memory, text + 1),
				       g_string_truncate(name, 0)) &&
		    g_str_equal(name->str, wanted))
			return peek32(memory, field + FIELD_OFFSET);
	}
	return UINT32_MAX;
}

static bool read_fields(Memory *memory, uint64_t type, GoRuntime *go)
{
	const struct {
		const char *name;
		uint32_t *offset;
	} fields[] = {
		{ "stack", &go->stack },	 { "sched", &go->context },
		{ "atomicstatus", &go->status }, { "goid", &go->id },
		{ "waitreason", &go->reason },	 { "trackingSeq", &go->turn },
		{ "gopc", &go->creator },	 { "syscallsp", &go->after_context },
	};
	if ((peek8(memory, type + TYPE_KIND) & KIND_MASK) != KIND_STRUCT)
		return false;
	/* Go 1.18 keeps a flag below each offset. */
	int shift = field_offset(memory, type, "stackguard0") == 32;
	uint64_t size = peek(memory, type);
	go->size = 0;
	for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
		*fields[i].offset = field_offset(memory, type, fields[i].name) >> shift;
		go->size = MAX(go->size, *fields[i].offset + UINT64_C(16));
		if (*fields[i].offset + UINT64_C(16) > MIN(size, MOST_GOROUTINE_BYTES))
			return false;
	}
	return true;
}

static bool find_type(LoadedImage program, Memory *memory, GoRuntime *go)
{
	g_autoptr(GArray) addresses = addresses_in(program, "runtime.malg");
	for (guint i = 0; i < addresses->len; i++)
		if (read_fields(memory, g_array_index(addresses, uint64_t, i), go))
			return true;
	return false;
}

/* A slice, whose capacity the function tests, and whose first goroutine is the main one. */
static uint64_t find_list(LoadedImage program, Memory *memory, const GoRuntime *go)
{
	g_autoptr(GArray) addresses = addresses_in(program, "runtime.allgadd");
	const uint64_t *named = (uint64_t *)addresses->data;
	for (guint i = 0; i < addresses->len; i++) {
		uint64_t slice = named[i], length = peek(memory, slice + 8);
		int parts = 0;
		for (guint j = 0; j < addresses->len; j++)
			parts |= (named[j] == slice + 8) | (named[j] == slice + 16) << 1;
		if (parts == 3 && length && length <= peek(memory, slice + 16) &&
		    peek(memory, peek(memory, peek(memory, slice)) + go->id) == 1)
			return slice;
	}
	return 0;
}

bool go_runtime_append_reason(const GoRuntime *go, Memory *memory, uint8_t reason, GString *text)
{
	uint64_t string = go->reasons + (uint64_t)reason * STRING_BYTES;
	uint64_t length = peek(memory, string + 8);
	return go->reasons && length && length <= MOST_REASON_BYTES &&
	       memory_append_text(memory, peek(memory, string), length, text);
}

static void find_reasons(LoadedImage program, Memory *memory, GoRuntime *go)
{
	g_autoptr(GArray) addresses = addresses_in(program, "runtime.goroutineheader");
	g_autoptr(GString) second = g_string_new(NULL);
	for (guint i = 0; i < addresses->len; i++) {
		go->reasons = g_array_index(addresses, uint64_t, i);
		if (go_runtime_append_reason(go, memory, 1, g_string_truncate(second, 0)) &&
		    g_str_equal(second->str, "GC assist marking"))
			return;
	}
	go->reasons = 0;
}

bool go_runtime_find(LoadedImage program, Memory *memory, GoRuntime *go)
{
	*go = (GoRuntime){ 0 };
	if (!find_type(program, memory, go))
		return false;
	go->all = find_list(program, memory, go);
	if (go->all)
		find_reasons(program, memory, go);
	return go->all;
}
