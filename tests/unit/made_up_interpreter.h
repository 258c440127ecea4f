/* Runs the script readers over any bytes as a process's memory. Shared by a test and a fuzzer. */
#pragma once

#include <string.h>

#include "runtime/python/python_layout.h"
#include "runtime/ruby/ruby_layout.h"
#include "runtime/script_reader.h"

enum { CONSTANTS_ADDRESS = 0x7000000, MADE_UP_THREAD = 0x1000, MADE_UP_BUDGET = 20000 };

/* What a reader must find before it looks at anything else. */
typedef struct {
	uint8_t perl_version[8];
	uint64_t python_version;
	char ruby_version[8];
	uint64_t op_names[8];
	char op_text[8][16];
} Constants;

/* The bytes repeat throughout memory, so that every pointer leads somewhere. */
typedef struct {
	const uint8_t *bytes;
	size_t size;
	Constants constants;
	bool is_threaded;
} MadeUpProcess;

static size_t read_made_up(void *source, uint64_t address, void *buffer, size_t size)
{
	const MadeUpProcess *process = source;
	for (size_t done = 0, part; done < size; done += part) {
		size_t offset = (address + done) % process->size;
		part = MIN(size - done, process->size - offset);
		memcpy((uint8_t *)buffer + done, process->bytes + offset, part);
	}
	if (address == CONSTANTS_ADDRESS)
		memcpy(buffer, &process->constants, MIN(size, sizeof process->constants));
	return address >> 47 ? 0 : size;
}

static uint64_t find_made_up_symbol(void *context, const char *name)
{
	static const struct {
		const char *name;
		size_t offset;
	} constants[] = {
		{ "PL_revision", 0 },
		{ "PL_version", 1 },
		{ "Py_Version", offsetof(Constants, python_version) },
		{ "ruby_version", offsetof(Constants, ruby_version) },
		{ "PL_op_name", offsetof(Constants, op_names) },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(constants); i++)
		if (g_str_equal(name, constants[i].name))
			return CONSTANTS_ADDRESS + constants[i].offset;
	if (g_str_equal(name, "PL_curcop") && ((MadeUpProcess *)context)->is_threaded)
		return 0;
	return 0x2000 + 8 * (g_str_hash(name) % 64);
}

static Constants constants_for(uint8_t variant)
{
	static const uint8_t perl_minors[] = { 26, 32, 36, 40 };
	static const char ruby_versions[][8] = { "3.1.2", "3.2.2", "3.4.8", "4.0.6" };
	Constants constants = {
		.perl_version = { 5, perl_minors[variant % 4] },
		.python_version = 3 << 24 | (9 + variant % 6) << 16,
		.op_text = { "null", "nextstate", "dbstate", "scope", "entertry", "leavesub",
			     "leavesublv", "return" },
	};
	memcpy(constants.ruby_version, ruby_versions[variant % 4], sizeof constants.ruby_version);
	for (size_t i = 0; i < G_N_ELEMENTS(constants.op_names); i++)
		constants.op_names[i] = CONSTANTS_ADDRESS + offsetof(Constants, op_text) + 16 * i;
	return constants;
}

static void read_made_up_scripts(const Reader *language, const Host *host, MadeUpProcess *process)
{
	g_autoptr(ScriptReader) reader = script_reader_new(language, host, read_made_up, process);
	g_autoptr(GString) version = g_string_new(NULL);
	if (script_reader_open(reader, version) != OPEN_DONE)
		return;
	ThreadIdentity thread = { 1, MADE_UP_THREAD, 16,
				  .stack = { 0, process->is_threaded << 20 } };
	g_autoptr(ScriptFrames) still = script_read(reader, &thread);
	g_autoptr(ScriptFrames) moving = script_read_moving(reader, &thread);
	g_assert(still->count <= MAX_SCRIPT_FRAMES);
	if (moving->result == WALK_DONE)
		g_assert(still->result == WALK_DONE && still->count == moving->count);
	script_confirm(reader, still);
	g_free(script_thread_name(reader, still));
}

static void read_made_up_values(const ValueReader *values, void *state, const FrameKey *key)
{
	g_autoptr(GString) name = g_string_new(NULL);
	g_auto(Value) value = value_new();
	uint64_t object = key->position;
	values->argument(state, key->code, key->detail % 4, name, &object);
	PathStep step = { key->detail % 3 ? "a" : NULL, key->detail % 5 };
	if (key->detail % 2 || values->follow(state, &object, &step, &value))
		values->describe(state, object, &value);
	g_assert(value.text->len || value.is_string);
}

/* Names are read directly too, since few walks get as far. */
static void name_made_up_frame(const Reader *language, const Host *host, MadeUpProcess *process)
{
	g_autofree void *state = g_malloc0(language->state_size);
	g_autoptr(GString) function = g_string_new(NULL);
	g_autoptr(GString) file = g_string_new(NULL);
	FrameKey key;
	read_made_up(process, 0, &key, sizeof key);
	memory_begin_look(host->memory, read_made_up, process);
	if (language->open(state, host, function) == OPEN_DONE) {
		language->name(state, &key, &(FrameText){ g_string_truncate(function, 0), file });
		if (language->values)
			read_made_up_values(language->values, state, &key);
		if (language->thread_name)
			language->thread_name(state,
					      key.detail % 2 ? "_bootstrap" : "Thread._bootstrap",
					      key.code, file);
	}
	if (language->close)
		language->close(state);
}

/* The first byte chooses the language and its version. */
static void explore_made_up_process(const uint8_t *bytes, size_t size)
{
	static const Reader *const languages[] = { &perl_reader, &ruby_reader, &python_reader };
	if (size <= 64)
		return;
	uint8_t variant = bytes[0] / 3;
	MadeUpProcess process = { bytes + 1, (size - 1) / 8 * 8, constants_for(variant),
				  variant & 16 };
	g_autoptr(Memory) memory = memory_new(MADE_UP_BUDGET, USUAL_LOOK_PAGES);
	Host host = { memory, find_made_up_symbol, &process, { 0x3000, 128 }, 32 };
	read_made_up_scripts(languages[bytes[0] % 3], &host, &process);
	name_made_up_frame(languages[bytes[0] % 3], &host, &process);

	memory_begin_look(memory, read_made_up, &process);
	python_line_at(memory, 9 + variant % 3, (Range){ 0x1000, size }, 1, peek32(memory, 0x1000));
	ruby_line_rank(memory, 0x1000, peek(memory, 0x1008));
}
