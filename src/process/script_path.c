#include "process/script_path.h"

#include <sys/stat.h>

char *working_directory_of(const AddressSpace *space)
{
	g_autofree char *link = g_strdup_printf("/proc/%d/cwd", address_space_thread(space));
	return g_file_read_link(link, NULL);
}

char *path_in_directory(const AddressSpace *space, const char *directory, const char *relative)
{
	if (!directory || !g_path_is_absolute(directory))
		return NULL;
	g_autofree char *path = g_canonicalize_filename(relative, directory);
	struct stat status;
	if (fstatat(address_space_root(space), g_path_skip_root(path), &status, 0) != 0 ||
	    !S_ISREG(status.st_mode))
		return NULL;
	return g_steal_pointer(&path);
}
