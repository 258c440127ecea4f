#include <glib/gstdio.h>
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

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(acting_as_another_user_leaves_the_caller_as_it_was),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
