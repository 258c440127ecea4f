/* The folders of control groups, and the processes in them. */
#pragma once

#include "base/base.h"

#define CGROUP_MOUNT "/sys/fs/cgroup"

/* The folder for a path, whole or as /proc/PID/cgroup has it; for a systemd unit's name; or for a
 * container's id. */
char *cgroup_find(const char *mount, const char *wanted, GError **error);
/* Of pid_t: in it, and in the groups under it. */
GArray *cgroup_list_processes(const char *folder);
