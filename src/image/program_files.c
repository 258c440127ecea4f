#include "image/program_files.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "arch/machine.h"
#include "image/loader_cache.h"
#include "image/open_file.h"
#include "image/symbol_table.h"

/* The kernel reads this much of a #! line, and follows this many. */
enum { SCRIPT_LINE_BYTES = 256, MAX_SCRIPT_DEPTH = 5, MAX_LIBRARIES = 4096 };

#define SYSTEM_DIRECTORIES                                                                         \
	"/lib/" MACHINE_TRIPLET ":/usr/lib/" MACHINE_TRIPLET ":/lib64:/usr/lib64:/lib:/usr/lib"

typedef struct {
	ProgramFiles *files;
	GHashTable *needed_by; /* Image to the Image that first asked for it */
	GHashTable *seen; /* names and real paths */
	char *cache;
	size_t cache_size;
} Search;

char *image_loader(Image *image)
{
	size_t count;
	const Segment *segments = image_segments(image, &count);
	for (size_t i = 0; i < count; i++) {
		if (segments[i].type != PT_INTERP)
			continue;
		size_t size = MIN(segments[i].file_size, PATH_MAX);
		return g_strndup((const char *)image_file_bytes(image, segments[i].offset, size),
				 size);
	}
	return NULL;
}

/* The strings that the dynamic section gives under one tag. */
static GPtrArray *dynamic_strings(Image *image, uint64_t wanted)
{
	GPtrArray *strings = g_ptr_array_new();
	SymbolTable table = image_dynamic_symbol_table(image);
	size_t count, word = image_word_size(image);
	const Segment *segment = image_segments(image, &count), *end = segment + count;
	while (segment != end && segment->type != PT_DYNAMIC)
		segment++;
	if (segment == end || !table.count)
		return strings;
	uint64_t tag, value;
	for (uint64_t at = segment->address;
	     image_read_number(image, at, word, &tag) && tag != DT_NULL; at += 2 * word)
		if (tag == wanted && image_read_number(image, at + word, word, &value) &&
		    value < table.strings_size)
			g_ptr_array_add(strings, (char *)table.strings + value);
	return strings;
}

static const char *dynamic_string(Image *image, uint64_t tag)
{
	g_autoptr(GPtrArray) strings = dynamic_strings(image, tag);
	return strings->len ? strings->pdata[0] : NULL;
}

static char *expand_tokens(const char *text, Image *owner)
{
	g_autofree char *origin = g_path_get_dirname(image_path(owner));
	const char *lib = g_file_test("/lib/" MACHINE_TRIPLET, G_FILE_TEST_IS_DIR)
				  ? "lib/" MACHINE_TRIPLET
				  : "lib64";
	const char *tokens[][3] = { { "${LIB}", "$LIB", lib },
				    { "${PLATFORM}", "$PLATFORM", MACHINE_NAME },
				    { "${ORIGIN}", "$ORIGIN", origin } };
	GString *result = g_string_new(text);
	for (size_t i = 0; i < G_N_ELEMENTS(tokens); i++) {
		g_string_replace(result, tokens[i][0], tokens[i][2], 0);
		g_string_replace(result, tokens[i][1], tokens[i][2], 0);
	}
	return g_string_free(result, FALSE);
}

/* Like the loader, passes over a file for another architecture. */
static Image *open_library(const char *path, Image *user)
{
	g_autoptr(Image) image = image_open_path(path, NULL);
	bool fits = image && image_machine(image) == image_machine(user) &&
		    image_word_size(image) == image_word_size(user);
	return fits ? g_steal_pointer(&image) : NULL;
}

static Image *search_directories(const char *list, Image *owner, const char *name)
{
	g_auto(GStrv) directories = g_strsplit_set(list ? list : "", ":;", -1);
	Image *found = NULL;
	for (char **at = directories; *at && !found; at++) {
		g_autofree char *directory = expand_tokens(**at ? *at : ".", owner);
		g_autofree char *path = g_build_filename(directory, name, NULL);
		found = open_library(path, owner);
	}
	return found;
}

static Image *search_cache(const Search *search, Image *user, const char *name)
{
	g_autoptr(GPtrArray) paths = loader_cache_paths(search->cache, search->cache_size, name);
	Image *found = NULL;
	for (size_t i = 0; i < paths->len && !found; i++)
		found = open_library(paths->pdata[i], user);
	return found;
}

static Image *find_library(const Search *search, Image *user, const char *name)
{
	if (strchr(name, '/')) {
		g_autofree char *path = expand_tokens(name, user);
		return open_library(path, user);
	}
	Image *found = NULL, *program = search->files->images->pdata[0];
	const char *run_path = dynamic_string(user, DT_RUNPATH);
	for (Image *owner = run_path ? NULL : user; owner && !found;
	     owner = g_hash_table_lookup(search->needed_by, owner))
		if (!dynamic_string(owner, DT_RUNPATH))
			found = search_directories(dynamic_string(owner, DT_RPATH), owner, name);
	found = found ?: search_directories(getenv("LD_LIBRARY_PATH"), program, name);
	found = found ?: search_directories(run_path, user, name);
	found = found ?: search_cache(search, user, name);
	return found ?: search_directories(SYSTEM_DIRECTORIES, user, name);
}

/* Returns whether it is new. */
static bool note_seen(Search *search, const char *name)
{
	return name && g_hash_table_add(search->seen, g_strdup(name));
}

static void add_image(Search *search, Image *image, Image *user)
{
	g_autofree char *real_path = realpath(image_path(image), NULL);
	g_autofree char *key = g_strconcat("file:", real_path, NULL);
	if (!note_seen(search, key)) {
		image_unref(image);
		return;
	}
	note_seen(search, dynamic_string(image, DT_SONAME));
	g_ptr_array_add(search->files->images, image);
	g_hash_table_insert(search->needed_by, image, user);
}

static void add_library(Search *search, Image *user, const char *name)
{
	if (!name || !*name || g_hash_table_size(search->seen) > 3 * MAX_LIBRARIES ||
	    !note_seen(search, name))
		return;
	Image *library = find_library(search, user, name);
	if (library)
		add_image(search, library, user);
	else
		g_ptr_array_add(search->files->missing, g_strdup(name));
}

static void add_libraries(Search *search, Image *program)
{
	g_auto(GStrv) preloaded = g_strsplit_set(getenv("LD_PRELOAD") ?: "", ": ", -1);
	g_autofree char *loader = image_loader(program);
	for (char **name = preloaded; loader && *name; name++)
		add_library(search, program, *name);
	for (size_t i = 0; i < search->files->images->len; i++) {
		Image *user = search->files->images->pdata[i];
		g_autoptr(GPtrArray) names = dynamic_strings(user, DT_NEEDED);
		for_each (const char, name, names)
			add_library(search, user, name);
	}
	add_library(search, program, loader);
}

/* NULL unless the file starts with #!. */
static char *interpreter_of(const char *path)
{
	char line[SCRIPT_LINE_BYTES + 1] = "";
	auto_close int fd = open_regular_file(-1, path);
	if (fd < 0 || read(fd, line, SCRIPT_LINE_BYTES) < 0 || !g_str_has_prefix(line, "#!"))
		return NULL;
	line[strcspn(line, "\r\n")] = '\0';
	g_auto(GStrv) words = g_strsplit_set(g_strstrip(line + 2), " \t", -1);
	if (words[0] && g_str_has_suffix(words[0], "/env"))
		for (char **word = words + 1; *word; word++)
			if (**word && **word != '-' && !strchr(*word, '='))
				return g_find_program_in_path(*word) ?: g_strdup(*word);
	return g_strdup(words[0]);
}

static Image *open_program(const char *path, int depth, GError **error)
{
	g_autofree char *interpreter = depth < MAX_SCRIPT_DEPTH ? interpreter_of(path) : NULL;
	if (!interpreter) {
		/* The program's $ORIGIN is where it really is, not where a link to it is. */
		g_autofree char *real_path = realpath(path, NULL);
		return image_open_path(real_path ? real_path : path, error);
	}
	Image *program = open_program(interpreter, depth + 1, error);
	if (!program && !depth)
		g_prefix_error(error, "the interpreter of %s: ", path);
	return program;
}

bool program_files_find(const char *path, ProgramFiles *files, GError **error)
{
	Image *program = open_program(path, 0, error);
	if (!program)
		return false;
	files->images = g_ptr_array_new_with_free_func((GDestroyNotify)image_unref);
	files->missing = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GHashTable) needed_by = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	Search search = { files, needed_by, seen };
	g_file_get_contents("/etc/ld.so.cache", &search.cache, &search.cache_size, NULL);
	add_image(&search, program, NULL);
	add_libraries(&search, program);
	g_free(search.cache);
	return g_hash_table_size(seen) <= 3 * MAX_LIBRARIES ||
	       fail(error, "%s needs more than %d libraries; give one of them", path,
		    MAX_LIBRARIES);
}

void program_files_clear(ProgramFiles *files)
{
	g_clear_pointer(&files->images, g_ptr_array_unref);
	g_clear_pointer(&files->missing, g_ptr_array_unref);
}

bool image_can_load_code(Image *image)
{
	static const char *const prefixes[] = { "dlopen",      "dlmopen", "exec",  "fexecve",
						"posix_spawn", "system",  "popen", "syscall" };
	SymbolTable table = image_dynamic_symbol_table(image);
	for (size_t i = 0; i < table.count; i++) {
		GElf_Sym entry;
		const char *name = symbol_table_entry(&table, i, &entry);
		for (size_t j = 0; name && j < G_N_ELEMENTS(prefixes); j++)
			if (entry.st_shndx == SHN_UNDEF && g_str_has_prefix(name, prefixes[j]))
				return true;
	}
	return false;
}
