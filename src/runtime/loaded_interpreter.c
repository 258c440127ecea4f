#include "runtime/loaded_interpreter.h"

#include <string.h>

#include "image/symbols.h"

enum { MAX_EARLY_ATTEMPTS = 100 };

uint64_t loaded_symbol(LoadedImage loaded, const char *name)
{
	const Symbol *symbol = image_symbol_named(loaded.image, name);
	return symbol ? symbol->address + loaded.bias : 0;
}

const LoadedImage *find_interpreter(const Reader *language, const GArray *images)
{
	for (guint i = 0; i < images->len; i++) {
		const LoadedImage *loaded = &g_array_index(images, LoadedImage, i);
		if (image_word_size(loaded->image) == 8 &&
		    loaded_symbol(*loaded, language->signature))
			return loaded;
	}
	return NULL;
}

static uint64_t find_section(AddressSpace *space, const char *name)
{
	g_autoptr(GArray) images = address_space_images(space);
	Range section;
	for (guint i = 0; i < images->len; i++) {
		const LoadedImage *loaded = &g_array_index(images, LoadedImage, i);
		if (image_section(loaded->image, name, &section))
			return section.address + loaded->bias;
	}
	return 0;
}

/* A program gets its own copy of a library's variables that it uses, and that is the live one. */
static uint64_t find_symbol(void *context, const char *name)
{
	const LoadedInterpreter *interpreter = context;
	if (*name == '.')
		return find_section(interpreter->space, name);
	uint64_t address = loaded_symbol(interpreter->file, name);
	const Symbol *copy = image_symbol_named(interpreter->program.image, name);
	return address && copy && copy->is_exported && !copy->is_function
		       ? copy->address + interpreter->program.bias
		       : address;
}

static void describe_segments(LoadedImage file, Host *host)
{
	size_t count;
	const Segment *segments = image_segments(file.image, &count);
	for (const Segment *segment = segments; segment < segments + count; segment++)
		if (segment->type == PT_TLS)
			host->tls_size = segment->memory_size;
		else if (segment->type == PT_LOAD && segment->flags & PF_W)
			host->writable_data =
				(Range){ segment->address + file.bias, segment->memory_size };
}

/* As /usr/bin/ruby3.1 is, and a program that embeds Ruby is not. */
static bool only_starts_interpreter(const Reader *language, const Image *program)
{
	const char *name = image_name(program), *prefix = language_names[language->language];
	return g_str_has_prefix(name, prefix) && !g_ascii_isalpha(name[strlen(prefix)]);
}

LoadedInterpreter *loaded_interpreter_new(const Reader *language, AddressSpace *space,
					  LoadedImage file, LoadedImage program, Memory *memory,
					  GPtrArray *all_stats)
{
	LoadedInterpreter *interpreter = g_new(LoadedInterpreter, 1);
	*interpreter = (LoadedInterpreter){
		language,
		space,
		{ image_ref(file.image), file.bias },
		{ image_ref(program.image), program.bias },
		.host = { memory, find_symbol, interpreter },
		.reader =
			script_reader_new(language, &interpreter->host, address_space_read, space),
		.stats = interpreter_stats_of(all_stats, language, file.image),
	};
	describe_segments(file, &interpreter->host);
	if (only_starts_interpreter(language, program.image))
		interpreter_stats_add_file(interpreter->stats, program.image);
	return interpreter;
}

void loaded_interpreter_free(LoadedInterpreter *interpreter)
{
	if (!interpreter)
		return;
	script_reader_free(interpreter->reader);
	image_unref(interpreter->file.image);
	image_unref(interpreter->program.image);
	g_free(interpreter);
}

static bool is_still_loaded(LoadedInterpreter *interpreter)
{
	uint8_t byte;
	return address_space_read(
		interpreter->space,
		loaded_symbol(interpreter->file, interpreter->language->signature), &byte, 1);
}

void loaded_interpreter_open(LoadedInterpreter *interpreter, bool has_run)
{
	if (interpreter->is_open || interpreter->is_refused ||
	    (!has_run && interpreter->attempts >= MAX_EARLY_ATTEMPTS))
		return;
	interpreter->attempts += !has_run;
	g_autoptr(GString) version = g_string_new(NULL);
	OpenResult result = script_reader_open(interpreter->reader, version);
	interpreter->is_open = result == OPEN_DONE;
	interpreter->is_refused = !interpreter->is_open && has_run && is_still_loaded(interpreter);
	if (interpreter->is_open || interpreter->is_refused) {
		InterpreterStats *stats = interpreter->stats;
		stats->refusal = result;
		g_free(stats->version);
		stats->version = g_strdup(version->str);
	}
}
