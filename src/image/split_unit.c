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
	return g_steal_fd(&copy);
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

/* libdw joins a skeleton only to a file that it has opened by the skeleton's name for it. So for
 * one call it is shown strings in which that name is the descriptor's. */
static Dwarf_Die join(SplitUnits *units, Elf_Data *strings, const Skeleton *skeleton, int fd)
{
	enum { PATH_BYTES = 64 };
	Dwarf_Die split = { 0 };
	size_t offset = (uintptr_t)skeleton->file_name - (uintptr_t)strings->d_buf;
	g_autofree char *shown = g_try_malloc0(strings->d_size + PATH_BYTES);
	if (!shown || offset >= strings->d_size)
		return split;
	g_snprintf(shown + offset, PATH_BYTES, "/proc/thread-self/fd/%d", fd);
	void *real = strings->d_buf;
	strings->d_buf = shown;
	errno = 0;
	dwarf_cu_info(skeleton->unit->cu, NULL, NULL, NULL, &split, NULL, NULL, NULL);
	strings->d_buf = real;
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
			return g_steal_fd(&copy);
	}
	return -1;
}

static Dwarf_Die search(SplitUnits *units, DwarfSections *sections, const Skeleton *skeleton)
{
	g_autofree char *real_path = realpath(image_path(sections->file), NULL);
	const char *program = real_path ?: image_path(sections->file);
	auto_close int dwo = copy_dwo_file(units->image, program, skeleton);
	if (dwo >= 0)
		return join(units, sections->strings, skeleton, dwo);

	g_autofree char *package = g_strconcat(program, ".dwp", NULL);
	if (_ELFUTILS_PREREQ(0, 191) && units->package_fd < 0)
		units->package_fd = copy_to_memory(units->image, package);
	if (units->package_fd >= 0)
		return join(units, sections->strings, skeleton, units->package_fd);
	return (Dwarf_Die){ 0 };
}

static void explain_missing_unit(Image *image, const char *name)
{
	g_autofree char *package = g_strconcat(image_path(image), ".dwp", NULL);
	if (g_file_test(package, G_FILE_TEST_IS_REGULAR))
		image_add_debug_problem(image, "missing_debug_file",
					"%s has lines but no inlined calls: this libdw cannot read "
					"%s. Keep the .dwo files where they were built.",
					image_name(image), package);
	else
		image_add_debug_problem(image, "missing_debug_file",
					"%s has lines but no inlined calls: %s is missing or from "
					"another build. Keep the .dwo files where they were built.",
					image_name(image), name ? name : "a .dwo file");
}

Dwarf_Die split_unit_find(SplitUnits *units, DwarfSections *sections, const Skeleton *skeleton)
{
	Dwarf_Die split = { 0 };
	if (skeleton->file_name && sections->strings)
		split = search(units, sections, skeleton);
	if (!split.addr && !image_has_debug_problem(units->image, OUT_OF_DESCRIPTORS))
		explain_missing_unit(units->image, skeleton->file_name);
	return split;
}
