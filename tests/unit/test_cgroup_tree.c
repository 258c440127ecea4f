#include <glib/gstdio.h>

#include "process/cgroup_tree.h"
#include "unit.h"

#define ID "3f2a9c1b7d4e5f60718293a4b5c6d7e8f90123456789abcdef0123456789abcd"

static const char *const groups[] = {
	"",
	"/system.slice",
	"/system.slice/nginx.service",
	"/system.slice/nginx.service/nginx",
	"/system.slice/db@15-main.service",
	"/system.slice/twice.service",
	("/system.slice/libpod-conmon-" ID ".scope"),
	("/system.slice/libpod-" ID ".scope"),
	"/user.slice",
	"/user.slice/twice.service",
};

static void assert_found(const char *mount, const char *root, const char *wanted, const char *group)
{
	g_autofree char *found = cgroup_find(mount, wanted, NULL);
	g_autofree char *expected = g_strconcat(root, group, NULL);
	assert_string_equal(found ?: "nothing", expected);
}

static void assert_refused(const char *mount, const char *wanted, const char *cause)
{
	g_autoptr(GError) error = NULL;
	assert_null(cgroup_find(mount, wanted, &error));
	assert_non_null(strstr(error->message, cause));
}

static void check_hierarchy(const char *mount, const char *root)
{
	for (size_t i = 0; i < G_N_ELEMENTS(groups); i++) {
		g_autofree char *folder = g_strconcat(root, groups[i], NULL);
		g_autofree char *file = g_strconcat(folder, "/cgroup.procs", NULL);
		g_mkdir(folder, 0700);
		assert_true(g_file_set_contents(file, "7\n", -1, NULL));
	}
	assert_found(mount, root, "nginx", groups[2]);
	assert_found(mount, root, "nginx.service", groups[2]);
	assert_found(mount, root, "/system.slice/nginx.service", groups[2]);
	assert_found(mount, root, "db@15-main", groups[4]);
	assert_found(mount, root, "3F2A9C1B7D4E", groups[7]);
	assert_found(mount, root, ID, groups[7]);
	assert_refused(mount, "twice", "fits 2 cgroups");
	assert_refused(mount, "ngin.", "no cgroup is named");
	assert_refused(mount, "\xff(", "no cgroup is named");
	assert_refused(mount, "3f2a9c", "12 or more digits");
	g_autofree char *service = g_strconcat(root, groups[2], NULL);
	g_autoptr(GArray) pids = cgroup_list_processes(service);
	assert_int_equal(pids->len, 2);

	for (size_t i = G_N_ELEMENTS(groups); i-- > 0;) {
		g_autofree char *folder = g_strconcat(root, groups[i], NULL);
		g_autofree char *file = g_strconcat(folder, "/cgroup.procs", NULL);
		g_unlink(file);
		g_rmdir(folder);
	}
}

static void groups_are_found_by_path_unit_and_container_in_either_version(void **state)
{
	g_autofree char *mount = g_dir_make_tmp(NULL, NULL);
	g_autofree char *of_version_1 = g_strconcat(mount, "/systemd", NULL);
	check_hierarchy(mount, of_version_1);
	check_hierarchy(mount, mount);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(groups_are_found_by_path_unit_and_container_in_either_version),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
