#include "process/cgroup.h"

#include <string.h>
#include <unistd.h>

enum { GROUPS_BYTES = 32 << 10 };
#define GROUP_LIFETIME_NS (5 * NS_PER_MS)
#define QUOTA_LIFETIME_NS (100 * NS_PER_MS)

char *parse_cgroup(const char *text, const char *controller)
{
	g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
	for (char **line = lines; *line; line++) {
		g_auto(GStrv) fields = g_strsplit(*line, ":", 3);
		if (g_strv_length(fields) < 3)
			continue;
		g_auto(GStrv) controllers = g_strsplit(fields[1], ",", -1);
		if (*controller ? g_strv_contains((const char **)controllers, controller)
				: !*controllers)
			return g_strdup(fields[2]);
	}
	return NULL;
}

char *cgroup_of(pid_t pid, const char *controller)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/cgroup", pid), *text = NULL;
	return g_file_get_contents(path, &text, NULL, NULL) ? parse_cgroup(text, controller) : NULL;
}

void cpu_quota_clear(CpuQuota *quota)
{
	g_clear_pointer(&quota->groups_file, fclose);
	g_free(quota->groups_text);
	g_free(quota->own_group);
	g_free(quota->group);
}

/* The number after `label` in one of a group's files; 0 for "max", and if there is none. */
static int64_t read_number(const char *v1_controller, const char *group, const char *file,
			   const char *label)
{
	g_autofree char *path =
		g_strdup_printf("/sys/fs/cgroup/%s%s/%s", v1_controller, group, file);
	g_autofree char *text = NULL;
	const char *at = g_file_get_contents(path, &text, NULL, NULL) ? strstr(text, label) : NULL;
	return at ? g_ascii_strtoll(at + strlen(label), NULL, 10) : 0;
}

static void find_tightest(CpuQuota *quota)
{
	g_autofree char *before = g_steal_pointer(&quota->group);
	g_autofree char *group = g_strdup(quota->own_group);
	for (char *end = group ? strchr(group, '\0') : NULL; end; end = strrchr(group, '/')) {
		*end = '\0';
		int64_t found_ns = NS_PER_US *
				   (quota->is_v1 ? read_number("cpu", group, "cpu.cfs_quota_us", "")
						 : read_number("", group, "cpu.max", ""));
		if (found_ns > 0 && (!quota->group || found_ns < quota->quota_ns)) {
			g_free(quota->group);
			quota->group = g_strdup(group);
			quota->quota_ns = found_ns;
		}
	}
	if (g_strcmp0(before, quota->group))
		quota->usage_ns = quota->usage_before_period_ns = 0;
}

static void read_usage(CpuQuota *quota)
{
	const char *group = quota->group;
	uint64_t periods = read_number(quota->is_v1 ? "cpu" : "", group, "cpu.stat", "nr_periods");
	/* The period began some time after the last reading, so this errs on the safe side. */
	if (periods != quota->periods)
		quota->usage_before_period_ns = quota->usage_ns;
	quota->periods = periods;
	quota->usage_ns = quota->is_v1
				  ? read_number("cpuacct", group, "cpuacct.usage", "")
				  : NS_PER_US * read_number("", group, "cpu.stat", "usage_usec");
}

/* The file stays open, since to open it takes longer than all else that a shot reads. */
static void read_own_group(CpuQuota *quota)
{
	char text[GROUPS_BYTES];
	quota->groups_file = quota->groups_file ?: fopen("/proc/self/cgroup", "re");
	ssize_t size = quota->groups_file
			       ? pread(fileno(quota->groups_file), text, sizeof text - 1, 0)
			       : 0;
	text[MAX(size, 0)] = '\0';
	if (!g_strcmp0(text, quota->groups_text))
		return;
	g_free(quota->groups_text);
	g_free(quota->own_group);
	quota->groups_text = g_strdup(text);
	char *v1_group = parse_cgroup(text, "cpu");
	quota->is_v1 = v1_group;
	quota->own_group = v1_group ?: parse_cgroup(text, "");
	quota->quota_read_ns = 0;
}

void cpu_quota_refresh(CpuQuota *quota)
{
	int64_t current_ns = now_ns();
	if (current_ns - quota->group_read_ns > GROUP_LIFETIME_NS) {
		quota->group_read_ns = current_ns;
		read_own_group(quota);
	}
	if (current_ns - quota->quota_read_ns > QUOTA_LIFETIME_NS) {
		quota->quota_read_ns = current_ns;
		find_tightest(quota);
	}
}

bool cpu_quota_excludes(const CpuQuota *quota, pid_t pid)
{
	if (!quota->group)
		return false;
	g_autofree char *theirs = cgroup_of(pid, quota->is_v1 ? "cpu" : "");
	g_autofree char *inside = g_strconcat(quota->group, "/", NULL);
	g_autofree char *folder = g_strconcat(theirs ?: "", "/", NULL);
	/* One outside our cgroup namespace begins with "/..". */
	return !g_str_has_prefix(folder, inside) || g_str_has_prefix(folder, "/../");
}

bool cpu_quota_is_low(CpuQuota *quota)
{
	if (!quota->group)
		return false;
	read_usage(quota);
	/* Other CPUs hold on to slices of it, so it runs out before all is used. */
	return quota->usage_ns - quota->usage_before_period_ns > quota->quota_ns / 2;
}
