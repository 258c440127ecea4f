#include "process/file_user.h"

#include <linux/capability.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "image/open_file.h"

enum { OVERRIDES = 1 << CAP_DAC_OVERRIDE | 1 << CAP_DAC_READ_SEARCH };

/* The columns of Uid and Gid in a thread's status. */
enum { ID_REAL, ID_EFFECTIVE, ID_SAVED, ID_FILES, ID_COUNT };

/* Of uint32_t: the numbers on the line that begins so. */
static GArray *ids_after(const char *status, const char *label)
{
	GArray *ids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	const char *line = strstr(status, label);
	for (char *at = line ? (char *)line + strlen(label) : ""; *at && *at != '\n';) {
		if (!g_ascii_isdigit(*at)) {
			at++;
			continue;
		}
		uint32_t id = strtoul(at, &at, 10);
		g_array_append_val(ids, id);
	}
	return ids;
}

/* Capabilities in a user namespace of the target's own say nothing of our files. */
static uint32_t overrides_of(const Task *task, const char *status)
{
	uint64_t capabilities = 0;
	if (!parse_field(status, "CapEff", 16, &capabilities) || !(capabilities & OVERRIDES))
		return 0;
	return task_user_namespace(task) == NAMESPACE_OURS ? capabilities & OVERRIDES : 0;
}

static GBytes *user_new(uid_t uid, gid_t gid, uint32_t overrides, const GArray *groups)
{
	FileUser user = { uid, gid, overrides, groups->len };
	GByteArray *bytes = g_byte_array_append(g_byte_array_new(), (guint8 *)&user, sizeof user);
	g_byte_array_append(bytes, (guint8 *)groups->data, groups->len * sizeof(gid_t));
	return g_byte_array_free_to_bytes(bytes);
}

GPtrArray *task_file_users(const Task *task)
{
	GPtrArray *users = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
	g_autofree char *status = task_read_file(task, "status", NULL);
	if (!status)
		return users;
	g_autoptr(GArray) uid_columns = ids_after(status, "\nUid:");
	g_autoptr(GArray) gid_columns = ids_after(status, "\nGid:");
	g_autoptr(GArray) groups = ids_after(status, "\nGroups:");
	if (uid_columns->len != ID_COUNT || gid_columns->len != ID_COUNT)
		return users;
	const uid_t *uids = (uid_t *)uid_columns->data;
	const gid_t *gids = (gid_t *)gid_columns->data;
	g_ptr_array_add(users, user_new(uids[ID_FILES], gids[ID_FILES], overrides_of(task, status),
					groups));
	if (uids[ID_REAL] != uids[ID_FILES] || gids[ID_REAL] != gids[ID_FILES])
		g_ptr_array_add(users, user_new(uids[ID_REAL], gids[ID_REAL], 0, groups));
	return users;
}

static bool has_our_groups(const FileUser *user)
{
	g_autofree gid_t *ours = g_new(gid_t, user->group_count + 1);
	return getgroups((int)user->group_count + 1, ours) == (int)user->group_count &&
	       !memcmp(ours, user->groups, user->group_count * sizeof *ours);
}

/* For this thread alone, which libc's setgroups would not be. */
static bool become(const FileUser *user)
{
	bool has_groups = has_our_groups(user) ||
			  syscall(SYS_setgroups, user->group_count, user->groups) == 0;
	setfsgid(user->gid);
	setfsuid(user->uid);
	has_groups &= (gid_t)setfsgid(-1) == user->gid;
	/* An ordinary user cannot change groups, but has nothing to hide from its own process. */
	bool is_our_own = user->uid != 0 && user->uid == getuid();
	if ((uid_t)setfsuid(-1) != user->uid || !(has_groups || is_our_own))
		return false;

	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];
	if (syscall(SYS_capget, &header, sets) != 0)
		return false;
	uint32_t wanted = sets[0].permitted & user->overrides;
	if (sets[0].effective == wanted && !sets[1].effective)
		return true;
	sets[0].effective = wanted;
	sets[1].effective = 0;
	return syscall(SYS_capset, &header, sets) == 0;
}

typedef struct {
	const FileUser *user;
	int root_fd;
	const char *path;
	int fd, reason;
} Errand;

static void *run_errand(void *data)
{
	Errand *errand = data;
	if (become(errand->user)) {
		errand->fd = open_regular_file(errand->root_fd, errand->path);
		errand->reason = errno;
	}
	return NULL;
}

static bool is_present_user(GBytes *user)
{
	g_auto(Task) self = task_of(getpid(), gettid());
	g_autoptr(GPtrArray) ours = task_file_users(&self);
	return ours->len && g_bytes_equal(ours->pdata[0], user);
}

/* In a thread that ends with its borrowed rights, and in which no signal handler runs. */
int open_as_user(GBytes *user, int root_fd, const char *path)
{
	if (is_present_user(user))
		return open_regular_file(root_fd, path);
	static GMutex mutex;
	Errand errand = { g_bytes_get_data(user, NULL), root_fd, path, -1, EPERM };
	sigset_t all, before;
	sigfillset(&all);
	g_mutex_lock(&mutex);
	/* A change of user in any thread makes the whole process undumpable. */
	int dumpable = prctl(PR_GET_DUMPABLE);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	pthread_t thread;
	if (pthread_create(&thread, NULL, run_errand, &errand) == 0)
		pthread_join(thread, NULL);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	prctl(PR_SET_DUMPABLE, dumpable);
	g_mutex_unlock(&mutex);
	errno = errand.reason;
	return errand.fd;
}
