/* Whom the kernel takes a thread for when it opens a file, and opening a file as that user. */
#pragma once

#include "process/task.h"

typedef struct {
	uid_t uid;
	gid_t gid;
	uint32_t overrides; /* those of its capabilities that get past a file's permissions */
	uint32_t group_count;
	gid_t groups[];
} FileUser;

/* Of GBytes that hold a FileUser: the thread's present user, and its real one, which differs in a
 * setuid program. Empty if the thread is gone. */
GPtrArray *task_file_users(const Task *task);

/* open_regular_file, with the kernel judging by that user's rights. Fails with EPERM if we cannot
 * act as that user. The credentials of the caller's threads never change. */
int open_as_user(GBytes *user, int root_fd, const char *path);
