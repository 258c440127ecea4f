#include "image/split_unit.h"

#include <elfutils/version.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "image/debug_problem.h"
#include "image/file_cache.h"
#include "image/open_file.h"

/* A descriptor of a copy that nobody else can shrink, or -1. */
static int copy_to_memory(Image *image, const char *path)
{
	auto_close int file = open_regular_file(-1, path);
	auto_close int copy = file < 0 ? -1 : memfd_create("split DWARF", MFD_CLOEXEC);
	if (copy < 0) {
		image_note_failure_to_open(image);
		return -1;
	}
	struct stat status;
	struct rlimit limit; /* going over it would raise SIGXFSZ */
	if (fstat(file, &status) != 0 || getrlimit(RLIMIT_FSIZE, &limit) != 0 ||
	    (rlim_t)status.st_size > MIN(limit.rlim_cur, MAX_READ_BYTES))
		return -1;
	for (off_t at = 0; at < status.st_size;)
		if (sendfile(copy, file, &at, status.st_size - at) <= 0)
			return -1;
	return steal_descriptor(&copy);
}

static uint64_t id_of(Dwarf_CU *unit)
{
	uint64_t id = 0;
	dwarf_cu_info(unit, NULL, NULL, NULL, NULL, &id, NULL, NULL);
	return id;
}

/* libdw tries only once for each skeleton, so it must not be shown a stale file. */
static bool holds_unit(int fd, const Skeleton *skeleton)
{
	Dwarf *handle = fd < 0 ? NULL : dwarf_begin(fd, DWARF_C_READ);
	bool found = false;
	for (Dwarf_CU *at = NULL;
	     !found && handle && dwarf_get_units(handle, at, &at, NULL, NULL, NULL, NULL) == 0;)
		found = id_of(at) == id_of(skeleton->unit->cu);
	dwarf_end(handle);
	return found;
}

static Dwarf_Die ask_libdw(const Skeleton *skeleton)
{
	Dwarf_Die split = { 0 };
	dwarf_cu_info(skeleton->unit->cu, NULL, NULL, NULL, &split, NULL, NULL, NULL);
	return split;
}

/* The name may be shorter than the path, so the whole section is stood in for. */
static Dwarf_Die ask_with_other_strings(const Skeleton *skeleton, const char *path,
					DwarfSections *sections, size_t offset)
{
	Elf_Data *strings = sections->strings, *raw = sections->raw_strings ?: strings;
	g_autofree char *shown = g_try_malloc0(strings->d_size + strlen(path));
	if (!shown)
		return (Dwarf_Die){ 0 };
	g_stpcpy(shown + offset, path);
	void *real = strings->d_buf;
	strings->d_buf = raw->d_buf = shown;
	Dwarf_Die split = ask_libdw(skeleton);
	strings->d_buf = raw->d_buf = real;
	return split;
}

/* With -fno-merge-debug-strings the name is inside the entry, which must keep its size. The path is
 * padded with slashes, and also takes the room of the directory that follows. */
static Dwarf_Die ask_with_other_name(const Skeleton *skeleton, const char *path)
{
	char *name = (char *)skeleton->file_name;
	size_t room = strlen(name), length = strlen(path);
	if (skeleton->compiled_in == name + room + 1)
		room += strlen(skeleton->compiled_in);
	if (room < length)
		return (Dwarf_Die){ 0 };
	g_autofree char *real = g_memdup2(name, room + 1);
	memset(name, '/', room - length);
	g_stpcpy(name + room - length, path);
	Dwarf_Die split = ask_libdw(skeleton);
	memcpy(name, real, room + 1);
	return split;
}

/* libdw joins a skeleton only to a file that it has opened by the skeleton's name for it. So for
 * one call that name is the descriptor's. */
static Dwarf_Die join(SplitUnits *units, DwarfSections *sections, const Skeleton *skeleton, int fd)
{
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
	uint64_t offset;
	errno = 0;
	Dwarf_Die split = section_holds(sections->strings, skeleton->file_name, &offset)
				  ? ask_with_other_strings(skeleton, path, sections, offset)
				  : ask_with_other_name(skeleton, path);
	if (!split.addr)
		image_note_failure_to_open(units->image);
	return split;
}

/* Beside the program, then in the directory of the compilation. */
static int copy_dwo_file(Image *image, const char *program, const Skeleton *skeleton)
{
	g_autofree char *home = g_path_get_dirname(program);
	const char *const directories[] = { "", skeleton->compiled_in };
	for (size_t i = 0; i < G_N_ELEMENTS(directories) && directories[i]; i++) {
		const char *name = skeleton->file_name, *middle = directories[i];
		g_autofree char *path = g_path_is_absolute(name) ? g_strdup(name)
					: g_path_is_absolute(middle)
						? g_build_filename(middle, name, NULL)
						: g_build_filename(home, middle, name, NULL);
		auto_close int copy = copy_to_memory(image, path);
		if (holds_unit(copy, skeleton))
			return steal_descriptor(&copy);
	}
	return -1;
}

static Dwarf_Die search(SplitUnits *units, DwarfSections *sections, const Skeleton *skeleton)
{
	g_autofree char *real_path = realpath(image_path(sections->file), NULL);
	const char *program = real_path ?: image_path(sections->file);
	auto_close int dwo = copy_dwo_file(units->image, program, skeleton);
	if (dwo >= 0)
		return join(units, sections, skeleton, dwo);

	g_autofree char *package = g_strconcat(program, ".dwp", NULL);
	if (_ELFUTILS_PREREQ(0, 191) && units->package_fd < 0)
		units->package_fd = copy_to_memory(units->image, package);
	if (units->package_fd >= 0)
		return join(units, sections, skeleton, units->package_fd);
	return (Dwarf_Die){ 0 };
}

static void explain_missing_unit(Image *image, const char *name)
{
	g_autofree char *package = g_strconcat(image_path(image), ".dwp", NULL);
	if (g_file_test(package, G_FILE_TEST_IS_REGULAR))
		image_add_debug_problem(image, WARNING_MISSING_DEBUG_FILE,
					"%s has lines but no inlined calls: this libdw cannot read "
					"%s. Keep the .dwo files where they were built.",
					image_name(image), package);
	else
		image_add_debug_problem(image, WARNING_MISSING_DEBUG_FILE,
					"%s has lines but no inlined calls: %s is missing or from "
					"another build. Keep the .dwo files where they were built.",
					image_name(image), name ? name : "a .dwo file");
}

Dwarf_Die split_unit_find(SplitUnits *units, DwarfSections *sections, const Skeleton *skeleton)
{
	Dwarf_Die split = { 0 };
	if (skeleton->file_name)
		split = search(units, sections, skeleton);
	if (!split.addr && !image_has_debug_problem(units->image, WARNING_OUT_OF_DESCRIPTORS))
		explain_missing_unit(units->image, skeleton->file_name);
	return split;
}
