#include "image/debug_file.h"

#include <lzma.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "image/debug_problem.h"
#include "image/debuginfod.h"
#include "image/open_file.h"

enum { MAX_MINI_DEBUG_BYTES = 256 << 20 };
#define MAX_CHECKSUMMED_BYTES (INT64_C(8) << 30)

static const char *const system_directories[] = {
	"/usr/lib/debug",
	"/usr/local/lib/debug",
	"/run/current-system/sw/lib/debug", /* NixOS */
	NULL,
};

typedef struct {
	Image *image;
	const DebugOptions *options;
	/* What is wanted. */
	const char *build_id;
	const char *link; /* the name that the referring file gives it */
	bool has_crc;
	uint32_t crc;
	bool is_shared;
	/* What has turned up. */
	Image *found;
	char *stale_path;
} Search;

bool image_has_dwarf(Image *image)
{
	Range section;
	return image_section(image, ".debug_info", &section) ||
	       image_section(image, ".zdebug_info", &section);
}

/* A string at the start of a section, and the bytes after it. */
static const char *read_link(Image *image, const char *section, size_t skipped,
			     const uint8_t **rest, size_t *rest_size)
{
	size_t size;
	const uint8_t *bytes = image_section_bytes(image, section, &size);
	const uint8_t *end =
		bytes && size > skipped ? memchr(bytes + skipped, 0, size - skipped) : NULL;
	if (!end)
		return NULL;
	*rest = end + 1;
	*rest_size = bytes + size - *rest;
	return (const char *)bytes + skipped;
}

/* The places for a debug file beside the file that refers to it. `link` may be NULL. */
static GStrv paths_beside(Image *referrer, const char *link)
{
	g_autofree char *home = g_path_get_dirname(image_path(referrer));
	GStrv paths = g_new0(char *, 3);
	if (!link) {
		paths[0] = g_strconcat(image_path(referrer), ".debug", NULL);
	} else if (g_path_is_absolute(link)) {
		paths[0] = g_strdup(link);
	} else {
		paths[0] = g_strconcat(home, "/", link, NULL);
		paths[1] = g_strconcat(home, "/.debug/", link, NULL);
	}
	return paths;
}

bool image_may_need_neighbours(Image *image)
{
	Range section;
	/* Compilers write the last of these with -gsplit-dwarf. */
	if (image_has_dwarf(image))
		return image_section(image, ".gnu_debugaltlink", &section) ||
		       image_section(image, ".debug_sup", &section) ||
		       image_section(image, ".debug_gnu_pubnames", &section);
	const uint8_t *rest;
	size_t size;
	g_auto(GStrv) paths =
		paths_beside(image, read_link(image, ".gnu_debuglink", 0, &rest, &size));
	for (char **path = paths; *path; path++)
		if (g_file_test(*path, G_FILE_TEST_EXISTS))
			return true;
	return false;
}

/* DWARF 5's form of the link, in both files: version, flag, name, and a counted checksum. */
static char *read_supplement_id(Image *file, const char **link)
{
	const uint8_t *rest;
	size_t size;
	*link = read_link(file, ".debug_sup", 3, &rest, &size);
	return *link && size > 2 && rest[0] == size - 1 ? build_id_in_hex(rest + 1, rest[0]) : NULL;
}

static bool has_crc(Image *file, uint32_t wanted)
{
	uint8_t block[1 << 16];
	uLong crc = 0;
	ssize_t count;
	for (off_t at = 0; at < MAX_CHECKSUMMED_BYTES &&
			   (count = pread(image_descriptor(file), block, sizeof block, at)) > 0;
	     at += count)
		crc = crc32(crc, block, count);
	return crc == wanted;
}

static bool is_same_build(const Search *search, Image *file)
{
	const char *unused;
	g_autofree char *supplement_id =
		search->is_shared ? read_supplement_id(file, &unused) : NULL;
	const char *id = supplement_id ? supplement_id : image_build_id(file);
	if (search->build_id && id)
		return strcmp(search->build_id, id) == 0;
	return search->has_crc && has_crc(file, search->crc);
}

static bool is_done(const Search *search)
{
	return search->found && (search->is_shared || image_has_dwarf(search->found));
}

static void consider(Search *search, Image *file)
{
	Range section;
	if (!file || !(search->is_shared || image_has_dwarf(file) ||
		       (!search->found && image_section(file, ".symtab", &section))))
		return;
	if (is_same_build(search, file)) {
		image_unref(search->found);
		search->found = image_ref(file);
	} else if (!search->stale_path && image_has_dwarf(file)) {
		search->stale_path = g_strdup(image_path(file));
	}
}

G_GNUC_PRINTF(3, 4) static void try_path(Search *search, int root_fd, const char *format, ...)
{
	if (is_done(search))
		return;
	va_list arguments;
	va_start(arguments, format);
	g_autofree char *path = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	int fd = open_regular_file(root_fd, path);
	if (fd < 0)
		image_note_failure_to_open(search->image);
	g_autoptr(Image) file = fd < 0 ? NULL : image_open(fd, path, -1, NULL);
	consider(search, file);
}

static void try_build_id(Search *search, int root_fd, const char *directory)
{
	const char *id = search->build_id;
	if (id)
		try_path(search, root_fd, "%s/.build-id/%.2s/%s.debug", directory, id, id + 2);
}

/* A tree that mirrors the file system's, as /usr/lib/debug does. */
static void try_mirror(Search *search, int root_fd, const char *directory)
{
	g_autofree char *home = g_path_get_dirname(image_path(search->image));
	if (!search->link || search->is_shared)
		return;
	try_path(search, root_fd, "%s%s/%s", directory, home, search->link);
	/* Packages from before /lib became a link to /usr/lib. */
	if (g_str_has_prefix(home, "/usr/"))
		try_path(search, root_fd, "%s%s/%s", directory, home + strlen("/usr"),
			 search->link);
}

/* People unpack packages into it, copy files into it, or name debuginfod's cache. */
static void try_users_directory(Search *search, const char *directory)
{
	g_autofree char *unpacked = g_build_filename(directory, system_directories[0], NULL);
	const char *const trees[] = { directory, unpacked };
	const char *in_dwz = search->link ? strstr(search->link, "/.dwz/") : NULL;
	for (size_t i = 0; i < G_N_ELEMENTS(trees); i++) {
		try_build_id(search, -1, trees[i]);
		try_mirror(search, -1, trees[i]);
		if (in_dwz)
			try_path(search, -1, "%s%s", trees[i], in_dwz);
	}
	if (search->build_id)
		try_path(search, -1, "%s/%s/debuginfo", directory, search->build_id);
	if (search->link) {
		g_autofree char *name = g_path_get_basename(search->link);
		try_path(search, -1, "%s/%s", directory, name);
	}
	if (!search->is_shared) {
		try_path(search, -1, "%s/%s.debug", directory, image_name(search->image));
		try_path(search, -1, "%s/%s", directory, image_name(search->image));
	}
}

static void try_root(Search *search, int root_fd, Image *referrer)
{
	for (const char *const *directory = system_directories; *directory; directory++)
		try_build_id(search, root_fd, *directory);
	g_auto(GStrv) paths = paths_beside(referrer, search->link);
	for (char **path = paths; *path; path++)
		try_path(search, root_fd, "%s", *path);
	for (const char *const *directory = system_directories; *directory; directory++)
		try_mirror(search, root_fd, *directory);
}

static void try_debuginfod(Search *search)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(Image) file = debuginfod_fetch(search->build_id, &error);
	consider(search, file);
	if (error)
		image_add_debug_problem(search->image, WARNING_DEBUGINFOD_UNAVAILABLE,
					"--debuginfod had no effect: %s.", error->message);
}

/* The file may be there, and have been beyond our own limit. */
static bool was_thorough(const Search *search)
{
	return !image_has_debug_problem(search->image, WARNING_OUT_OF_DESCRIPTORS);
}

static Image *run_search(Search *search, Image *referrer)
{
	for (char **directory = search->options->directories; directory && *directory; directory++)
		try_users_directory(search, *directory);
	if (image_root(search->image) >= 0)
		try_root(search, image_root(search->image), referrer);
	try_root(search, -1, referrer);
	/* The kernel's own debug package is a gigabyte, which a server would have to unpack. */
	bool is_vdso = image_path(search->image)[0] == '[';
	if (!is_done(search) && search->options->debuginfod && search->build_id && !is_vdso)
		try_debuginfod(search);
	if (!is_done(search) && search->stale_path && was_thorough(search))
		image_add_debug_problem(search->image, WARNING_STALE_DEBUG_FILE,
					"%s is from another build of %s, and was ignored. Name the "
					"directory of the right one with --debug-dir.",
					search->stale_path, image_name(search->image));
	g_free(search->stale_path);
	return search->found;
}

Image *find_debug_file(Image *image, const DebugOptions *options)
{
	Search search = { image, options, image_build_id(image) };
	const uint8_t *rest;
	size_t size;
	search.link = read_link(image, ".gnu_debuglink", 0, &rest, &size);
	search.has_crc = search.link && size >= sizeof search.crc;
	if (search.has_crc)
		memcpy(&search.crc, rest + size - sizeof search.crc, sizeof search.crc);
	return search.build_id || search.has_crc ? run_search(&search, image) : NULL;
}

Image *find_replacement_debug_file(Image *image, const DebugOptions *options)
{
	Search search = { image, options, image_build_id(image) };
	for (char **directory = options->directories; *directory; directory++)
		try_users_directory(&search, *directory);
	g_free(search.stale_path);
	if (!is_done(&search))
		g_clear_pointer(&search.found, image_unref);
	return search.found;
}

Image *find_shared_debug_file(Image *image, Image *debug_file, const DebugOptions *options)
{
	enum { MAX_ID_BYTES = 64 };
	const uint8_t *rest;
	size_t size;
	const char *link = read_link(debug_file, ".gnu_debugaltlink", 0, &rest, &size);
	g_autofree char *id = link && size >= 2 && size <= MAX_ID_BYTES
				      ? build_id_in_hex(rest, size)
				      : read_supplement_id(debug_file, &link);
	if (!id)
		return NULL;
	Search search = { image, options, id, link, .is_shared = true };
	Image *shared = run_search(&search, debug_file);
	if (!shared && was_thorough(&search))
		image_add_debug_problem(image, WARNING_MISSING_DEBUG_FILE,
					"%s may lack inlined calls: part of its debug information "
					"is in %s, which was not found. Name its directory with "
					"--debug-dir.",
					image_name(image), link);
	return shared;
}

Image *unpack_mini_debug_file(Image *image)
{
	lzma_stream stream = LZMA_STREAM_INIT;
	stream.next_in = image_section_bytes(image, ".gnu_debugdata", &stream.avail_in);
	if (!stream.next_in)
		return NULL;
	GByteArray *unpacked = g_byte_array_new();
	lzma_ret status = lzma_stream_decoder(&stream, MAX_MINI_DEBUG_BYTES, 0);
	while (status == LZMA_OK && unpacked->len < MAX_MINI_DEBUG_BYTES) {
		uint8_t block[1 << 16];
		stream.next_out = block;
		stream.avail_out = sizeof block;
		status = lzma_code(&stream, LZMA_FINISH);
		g_byte_array_append(unpacked, block, sizeof block - stream.avail_out);
	}
	lzma_end(&stream);
	g_autoptr(GBytes) bytes = g_byte_array_free_to_bytes(unpacked);
	return status == LZMA_STREAM_END ? image_from_bytes(bytes, image_path(image), NULL) : NULL;
}

void reopen_debug_file(Image *image, Image *debug_file)
{
	const int roots[] = { image_root(image), -1 };
	for (size_t i = 0; i < G_N_ELEMENTS(roots) && image_descriptor(debug_file) < 0; i++) {
		auto_close int fd = open_regular_file(roots[i], image_path(debug_file));
		if (fd < 0)
			image_note_failure_to_open(image);
		else if (image_is_of_file(debug_file, fd))
			image_reopen(debug_file, steal_descriptor(&fd), -1);
	}
}
