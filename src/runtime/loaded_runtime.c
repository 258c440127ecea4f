#include "runtime/loaded_runtime.h"

#include <string.h>

#include "image/symbols.h"

uint64_t loaded_symbol(LoadedImage loaded, const char *name)
{
	const Symbol *symbol = image_symbol_named(loaded.image, name);
	return symbol ? symbol->address + loaded.bias : 0;
}

const LoadedImage *find_image_with(const char *symbol, const GArray *images)
{
	for (guint i = 0; i < images->len; i++) {
		const LoadedImage *loaded = &g_array_index(images, LoadedImage, i);
		if (image_word_size(loaded->image) == 8 && loaded_symbol(*loaded, symbol))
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
	const LoadedRuntime *loaded = context;
	if (*name == '.')
		return find_section(loaded->space, name);
	uint64_t address = loaded_symbol(loaded->file, name);
	const Symbol *copy = image_symbol_named(loaded->program.image, name);
	return address && copy && copy->is_exported && !copy->is_function
		       ? copy->address + loaded->program.bias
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

void loaded_runtime_init(LoadedRuntime *loaded, AddressSpace *space, LoadedImage file,
			 LoadedImage program, Memory *memory)
{
	*loaded = (LoadedRuntime){ space,
				   { image_ref(file.image), file.bias },
				   { image_ref(program.image), program.bias },
				   { memory, find_symbol, loaded } };
	describe_segments(file, &loaded->host);
}

void loaded_runtime_clear(LoadedRuntime *loaded)
{
	image_unref(loaded->file.image);
	image_unref(loaded->program.image);
}

/* As /usr/bin/ruby3.1 does, and a program that embeds Ruby does not. */
void loaded_runtime_note_starter(const LoadedRuntime *loaded)
{
	const char *name = image_name(loaded->program.image),
		   *prefix = language_traits[loaded->stats->language].program;
	if (g_str_has_prefix(name, prefix) && !g_ascii_isalpha(name[strlen(prefix)]))
		interpreter_stats_add_file(loaded->stats, loaded->program.image);
}
