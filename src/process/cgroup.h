/* Control groups, and the quota of CPU time that ours may have. */
#pragma once

#include <stdio.h>
#include <sys/types.h>

#include "base/base.h"

/* The process's group for a controller of cgroup v1, or for v2 with ""; NULL if it has none. */
char *cgroup_of(pid_t pid, const char *controller);
/* The same, from the text of /proc/PID/cgroup. */
char *parse_cgroup(const char *text, const char *controller);

/* The tightest quota on our own group and those above it. All zeros is a valid start. */
typedef struct {
	FILE *groups_file;
	char *groups_text; /* as it was last read */
	char *own_group;
	bool is_v1;
	char *group; /* the one with the quota; NULL if there is none */
	int64_t quota_ns;
	int64_t group_read_ns, quota_read_ns;
	uint64_t periods;
	int64_t usage_ns, usage_before_period_ns;
} CpuQuota;

void cpu_quota_clear(CpuQuota *quota);
/* Cheap enough to call for every shot. We can be moved, or limited, at any time. */
void cpu_quota_refresh(CpuQuota *quota);
/* Whether it could stop us while this process would be free to run. */
bool cpu_quota_excludes(const CpuQuota *quota, pid_t pid);
/* Whether so much of this period's quota is gone that the rest may go at any moment. */
bool cpu_quota_is_low(CpuQuota *quota);
