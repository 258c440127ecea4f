#include "runtime/loaded_interpreter.h"

enum { MAX_EARLY_ATTEMPTS = 100 };

LoadedInterpreter *loaded_interpreter_new(const Reader *language, AddressSpace *space,
					  LoadedImage file, LoadedImage program, Memory *memory,
					  GPtrArray *all_stats)
{
	LoadedInterpreter *interpreter = g_new(LoadedInterpreter, 1);
	*interpreter = (LoadedInterpreter){ language };
	LoadedRuntime *loaded = &interpreter->loaded;
	loaded_runtime_init(loaded, space, file, program, memory);
	loaded->stats =
		interpreter_stats_of(all_stats, language->language, language->versions, file.image);
	loaded_runtime_note_starter(loaded);
	interpreter->reader = script_reader_new(language, &loaded->host, address_space_read, space);
	return interpreter;
}

void loaded_interpreter_free(LoadedInterpreter *interpreter)
{
	if (!interpreter)
		return;
	script_reader_free(interpreter->reader);
	loaded_runtime_clear(&interpreter->loaded);
	g_free(interpreter);
}

static bool is_still_loaded(LoadedInterpreter *interpreter)
{
	uint8_t byte;
	return address_space_read(
		interpreter->loaded.space,
		loaded_symbol(interpreter->loaded.file, interpreter->language->signature), &byte,
		1);
}

void loaded_interpreter_open(LoadedInterpreter *interpreter, bool has_run)
{
	if (interpreter->is_open || interpreter->is_refused ||
	    (!has_run && interpreter->attempts >= MAX_EARLY_ATTEMPTS))
		return;
	interpreter->attempts += !has_run;
	g_autoptr(GString) version = g_string_new(NULL);
	OpenResult result = script_reader_open(interpreter->reader, version);
	if (result == OPEN_TOO_EARLY) {
		interpreter->attempts = 0;
		return;
	}
	interpreter->is_open = result == OPEN_DONE;
	interpreter->is_refused = !interpreter->is_open && has_run && is_still_loaded(interpreter);
	if (interpreter->is_open || interpreter->is_refused) {
		InterpreterStats *stats = interpreter->loaded.stats;
		stats->refusal = result;
		if (interpreter->is_open && !stats->unseen_waits)
			stats->unseen_waits =
				script_unseen_waits(interpreter->reader, interpreter->loaded.space);
		g_free(stats->version);
		stats->version = g_strdup(version->str);
	}
}
