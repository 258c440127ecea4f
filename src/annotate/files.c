#include "annotate/files.h"

#include <sys/stat.h>

typedef struct {
	char *path;
	const SourceFile *text; /* NULL if it is not at hand */
} Source;

struct RunFiles {
	const Profile *profile;
	const AnnotateOptions *options;
	Warnings *warnings;
	GHashTable *images; /* by Module, with NULL for those that are not at hand */
	GHashTable *sources; /* by the recorded path */
	SourceCache *cache;
};

static void source_free(void *source)
{
	g_free(((Source *)source)->path);
	g_free(source);
}

RunFiles *run_files_new(const Profile *profile, const AnnotateOptions *options, Warnings *warnings)
{
	RunFiles *files = g_new(RunFiles, 1);
	*files = (RunFiles){
		profile,
		options,
		warnings,
		.images = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)image_unref),
		.sources = g_hash_table_new_full(NULL, NULL, NULL, source_free),
		.cache = source_cache_new(profile),
	};
	return files;
}

void run_files_free(RunFiles *files)
{
	g_hash_table_unref(files->images);
	g_hash_table_unref(files->sources);
	source_cache_free(files->cache);
	g_free(files);
}

/* The best that can be done without a build id: the sampled functions start where they did. */
static bool has_same_layout(const RunFiles *files, const Module *module, Image *image)
{
	for_each (Frame, frame, files->profile->frames)
		if (frame->module == module && frame->offset != NO_ADDRESS &&
		    image_source_at(image, frame->address)->function.address !=
			    frame->address - frame->offset)
			return false;
	return true;
}

static bool is_sampled_build(const RunFiles *files, const Module *module, Image *image)
{
	const char *build_id = image_build_id(image);
	if (g_ascii_strcasecmp(build_id ? build_id : "", module->build_id ? module->build_id : ""))
		return false;
	image_load_debug_info(image, files->options->debug);
	return build_id || has_same_layout(files, module, image);
}

static GPtrArray *binary_candidates(const RunFiles *files, const Module *module)
{
	GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *name = g_path_get_basename(module->name);
	for_each (char, given, files->options->binaries)
		g_ptr_array_add(paths, g_file_test(given, G_FILE_TEST_IS_DIR)
					       ? g_build_filename(given, name, NULL)
					       : g_strdup(given));
	if (module->path)
		g_ptr_array_add(paths, g_strdup(module->path));
	return paths;
}

static Image *find_binary(const RunFiles *files, const Module *module)
{
	static const char remedy[] =
		"so there is no disassembly; name the sampled build with --binary";
	g_autoptr(GPtrArray) paths = binary_candidates(files, module);
	g_autoptr(Image) other = NULL;
	for_each (char, path, paths) {
		g_autoptr(Image) image = image_open_path(path, NULL);
		if (image && is_sampled_build(files, module, image)) {
			if (!module->build_id)
				warnings_add(
					files->warnings, WARNING_NO_BUILD_ID,
					"%s has no build id, so it is not certain to be the build that was sampled.",
					path);
			return g_steal_pointer(&image);
		}
		if (!other)
			other = g_steal_pointer(&image);
	}
	if (other)
		warnings_add(files->warnings, WARNING_BINARY_CHANGED,
			     "%s has changed since the run (build id %.12s, sampled %.12s), %s.",
			     image_path(other),
			     image_build_id(other) ? image_build_id(other) : "none",
			     module->build_id ? module->build_id : "none", remedy);
	else
		warnings_add(files->warnings, WARNING_BINARY_MISSING,
			     "%s is missing or unreadable, %s.",
			     module->path ? module->path : module->name, remedy);
	return NULL;
}

Image *run_binary(RunFiles *files, const Module *module)
{
	if (!g_hash_table_contains(files->images, module))
		g_hash_table_insert(files->images, (void *)module, find_binary(files, module));
	return g_hash_table_lookup(files->images, module);
}

/* For /build/src/a.c it tries FOLDER/build/src/a.c, FOLDER/src/a.c and FOLDER/a.c. */
static Source find_source(RunFiles *files, const char *file)
{
	for_each (char, folder, files->options->source_folders)
		for (const char *tail = file; tail; tail = strchr(tail + 1, '/')) {
			g_autofree char *path = g_build_filename(folder, tail, NULL);
			const SourceFile *text = saved_source(files->cache, file, path, folder);
			if (text)
				return (Source){ g_steal_pointer(&path), text };
			if (!*tail)
				break;
		}
	return (Source){ g_strdup(file), saved_source(files->cache, file, file, NULL) };
}

static const Source *source_of(RunFiles *files, const char *file)
{
	Source *source = g_hash_table_lookup(files->sources, file);
	if (!source) {
		source = g_new(Source, 1);
		*source = find_source(files, file);
		g_hash_table_insert(files->sources, (void *)file, source);
	}
	return source;
}

char *run_source_line(RunFiles *files, const char *file, uint32_t line)
{
	return source_line(source_of(files, file)->text, line);
}

int64_t modified_ns(const char *path)
{
	struct stat status;
	return stat(path, &status)
		       ? 0
		       : MIN(status.st_mtim.tv_sec, INT64_MAX / NS_PER_S - 1) * NS_PER_S +
				 status.st_mtim.tv_nsec;
}

static bool is_newer_than_run(const RunFiles *files, int64_t time_ns)
{
	int64_t started = (int64_t)files->profile->summary.start_time;
	return (started > 0 && time_ns / NS_PER_S > started) ||
	       (files->options->saved_ns && time_ns > files->options->saved_ns);
}

void check_source_line(RunFiles *files, const Module *module, const char *file, uint32_t line)
{
	const Source *source = source_of(files, file);
	const char *path = source->path;
	uint32_t length = source_line_count(source->text);
	Image *binary = module ? run_binary(files, module) : NULL;
	int64_t time_ns = modified_ns(path);
	if (!length)
		warnings_add(
			files->warnings, WARNING_SOURCE_MISSING,
			"The source %s is missing, or this run may not quote it; name its folder with --source-dir.",
			path);
	else if (line > length)
		warnings_add(files->warnings, WARNING_SOURCE_CHANGED,
			     "The source %s has changed: it ends before lines that were sampled.",
			     path);
	else if (is_newer_than_run(files, time_ns))
		warnings_add(
			files->warnings, WARNING_SOURCE_CHANGED,
			"The source %s has changed or been copied since the run, so its lines may not match.",
			path);
	else if (binary && time_ns > modified_ns(image_path(binary)))
		warnings_add(
			files->warnings, WARNING_SOURCE_CHANGED,
			"The source %s has changed or been copied since %s was built, so its lines may not match.",
			path, module->name);
}
