#include "runtime/script_paths.h"

#include <string.h>
#include <sys/stat.h>

enum { MOST_REMEMBERED = 20000 };

struct ScriptPaths {
	const AddressSpace *space;
	char *first_directory, *inherited_directory;
	GHashTable *found; /* by name */
};

static char *inherited_directory(const AddressSpace *space)
{
	g_auto(GStrv) variables = address_space_environment(space);
	return g_strdup(g_environ_getenv(variables, "PWD"));
}

ScriptPaths *script_paths_new(const AddressSpace *space)
{
	ScriptPaths *paths = g_new(ScriptPaths, 1);
	*paths = (ScriptPaths){ space, address_space_working_directory(space),
				inherited_directory(space),
				g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free) };
	return paths;
}

void script_paths_free(ScriptPaths *paths)
{
	if (!paths)
		return;
	g_free(paths->first_directory);
	g_free(paths->inherited_directory);
	g_hash_table_unref(paths->found);
	g_free(paths);
}

static char *find_in(const ScriptPaths *paths, const char *directory, const char *name)
{
	if (!directory || !g_path_is_absolute(directory))
		return NULL;
	g_autofree char *path = g_canonicalize_filename(name, directory);
	struct stat status;
	if (fstatat(address_space_root(paths->space), g_path_skip_root(path), &status, 0) != 0 ||
	    !S_ISREG(status.st_mode))
		return NULL;
	return g_steal_pointer(&path);
}

char *script_paths_find(const ScriptPaths *paths, const char *name)
{
	/* Code that came from no file has a name such as (eval 1) or <string>. */
	if (!*name || strchr("/(<", *name))
		return NULL;
	g_autofree char *current = address_space_working_directory(paths->space);
	return find_in(paths, paths->first_directory, name)
		       ?: find_in(paths, current, name)
				  ?: find_in(paths, paths->inherited_directory, name);
}

const char *script_paths_recall(ScriptPaths *paths, const char *name)
{
	char *path = g_hash_table_lookup(paths->found, name);
	if (path)
		return path;
	if (g_hash_table_size(paths->found) >= MOST_REMEMBERED)
		g_hash_table_remove_all(paths->found);
	path = script_paths_find(paths, name) ?: g_strdup(name);
	g_hash_table_insert(paths->found, g_strdup(name), path);
	return path;
}
