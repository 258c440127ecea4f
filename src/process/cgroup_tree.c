#include "process/cgroup_tree.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>

static bool is_group(const char *folder)
{
	g_autofree char *path = g_build_filename(folder, "cgroup.procs", NULL);
	return g_file_test(path, G_FILE_TEST_IS_REGULAR);
}

/* By the entries' types, as a group has dozens of files and links must not be followed. */
static GPtrArray *list_subgroups(const char *folder)
{
	GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
	DIR *directory = opendir(folder);
	if (!directory)
		return paths;
	for (const struct dirent *entry; (entry = readdir(directory));)
		if (entry->d_type == DT_DIR && entry->d_name[0] != '.')
			g_ptr_array_add(paths, g_build_filename(folder, entry->d_name, NULL));
	closedir(directory);
	return paths;
}

/* Docker, Podman, containerd and CRI-O all put the id last. The monitor beside it is not meant. */
static GRegex *pattern_for(const char *wanted)
{
	g_autofree char *name = g_regex_escape_string(wanted, -1);
	bool is_id = g_regex_match_simple("^[[:xdigit:]]{12,64}$", wanted, G_REGEX_RAW, 0);
	g_autofree char *pattern =
		is_id ? g_strdup_printf("(?i)^(?!.*conmon)(.*[-:])?%s[[:xdigit:]]*(\\.scope)?$",
					name)
		      : g_strdup_printf("^%s(\\.service|\\.scope|\\.slice)?$", name);
	return g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
}

static void add_matches(GPtrArray *found, const char *folder, const GRegex *pattern)
{
	g_autoptr(GPtrArray) subgroups = list_subgroups(folder);
	for_each (const char, path, subgroups) {
		if (g_regex_match(pattern, strrchr(path, '/') + 1, 0, NULL))
			g_ptr_array_add(found, g_strdup(path));
		else
			add_matches(found, path, pattern);
	}
}

static void search_hierarchy(GPtrArray *found, const char *root, const char *wanted)
{
	g_autofree char *path = g_build_filename(root, wanted, NULL);
	if (strchr(wanted, '/') && is_group(path))
		g_ptr_array_add(found, g_steal_pointer(&path));
	g_autoptr(GRegex) pattern = strchr(wanted, '/') ? NULL : pattern_for(wanted);
	if (pattern)
		add_matches(found, root, pattern);
}

char *cgroup_find(const char *mount, const char *wanted, GError **error)
{
	/* Version 2 alone, or beside version 1; and those of version 1 that follow services. */
	static const char *const hierarchies[] = { "", "unified", "systemd", "pids" };
	if (strchr(wanted, '/') && is_group(wanted))
		return g_canonicalize_filename(wanted, NULL);
	g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(g_free);
	for (size_t i = 0; i < G_N_ELEMENTS(hierarchies) && !found->len; i++) {
		g_autofree char *root = g_build_filename(mount, hierarchies[i], NULL);
		if (is_group(root))
			search_hierarchy(found, root, wanted);
	}
	if (found->len == 1)
		return g_ptr_array_steal_index(found, 0);
	if (found->len)
		(void)fail(error, "'%s' fits %u cgroups, such as %s and %s; give one's path",
			   wanted, found->len, (char *)found->pdata[0], (char *)found->pdata[1]);
	else
		(void)fail(error,
			   "no cgroup is named '%s'; give a running unit's name, 12 or more digits "
			   "of a container's id, or a path as in /proc/PID/cgroup",
			   wanted);
	return NULL;
}

static void add_processes(GArray *pids, const char *folder)
{
	g_autofree char *path = g_build_filename(folder, "cgroup.procs", NULL), *text = NULL;
	g_file_get_contents(path, &text, NULL, NULL);
	g_auto(GStrv) lines = g_strsplit(text ?: "", "\n", -1);
	for (char **line = lines; *line; line++) {
		pid_t pid = atoi(*line); /* 0 for one outside our pid namespace */
		if (pid > 0)
			g_array_append_val(pids, pid);
	}
	g_autoptr(GPtrArray) subgroups = list_subgroups(folder);
	for_each (const char, subgroup, subgroups)
		add_processes(pids, subgroup);
}

GArray *cgroup_list_processes(const char *folder)
{
	GArray *pids = g_array_new(FALSE, FALSE, sizeof(pid_t));
	add_processes(pids, folder);
	return pids;
}
