#include <glib/gstdio.h>
#include <grp.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "process/file_user.h"
#include "unit.h"

static GBytes *own_user(void)
{
	g_auto(Task) self = task_of(getpid(), gettid());
	g_autoptr(GPtrArray) users = task_file_users(&self);
	assert_int_equal(users->len, 1);
	return g_bytes_ref(users->pdata[0]);
}

static void acting_as_another_user_leaves_the_caller_as_it_was(void **state)
{
	g_autofree char *path = NULL;
	auto_close int created = g_file_open_tmp(NULL, &path, NULL);
	g_autoptr(GBytes) before = own_user();
	g_autoptr(GBytes) stranger = g_bytes_new(&(FileUser){ 54321, 54321 }, sizeof(FileUser));

	int refused = open_as_user(stranger, -1, path), reason = errno;
	auto_close int opened = open_as_user(before, -1, path);
	g_remove(path);
	assert_int_equal(refused, -1);
	assert_int_equal(reason, geteuid() == 0 ? EACCES : EPERM);
	assert_true(opened >= 0);

	g_autoptr(GBytes) after = own_user();
	assert_true(g_bytes_equal(before, after));
	assert_int_equal(prctl(PR_GET_DUMPABLE), 1);
}

static void fields_are_found_past_a_long_list_of_groups(void **state)
{
	gid_t groups[3000];
	for (size_t i = 0; i < G_N_ELEMENTS(groups); i++)
		groups[i] = 1000000000 + i;
	if (setgroups(G_N_ELEMENTS(groups), groups)) {
		print_message("it takes root to join groups\n");
		skip();
	}
	g_auto(Task) self = task_of(getpid(), gettid());
	Signals signals;
	uint64_t mode;
	assert_true(task_read_signals(&self, &signals));
	assert_true(task_read_status(&self, "NoNewPrivs", 10, &mode));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(acting_as_another_user_leaves_the_caller_as_it_was),
		cmocka_unit_test(fields_are_found_past_a_long_list_of_groups),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
