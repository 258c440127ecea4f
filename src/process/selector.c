#include "process/selector.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/open_files.h"
#include "process/cgroup_tree.h"
#include "process/task.h"

enum { PID_FILE_BYTES = 64 };
/* Between a file's times and a process's */
static const double CLOCK_SLACK_SECONDS = 5;

Selector *selector_new(SelectorKind kind, const char *text)
{
	return g_memdup2(&(Selector){ kind, g_strdup(text) }, sizeof(Selector));
}

void selector_free(Selector *selector)
{
	g_free(selector->text);
	g_free(selector);
}

/* A copy of us that has run no other program is writing our outputs. */
static bool is_candidate(pid_t pid, TaskStat *stat)
{
	return pid != getpid() && read_process_stat(pid, stat) && !stat->is_kernel_thread &&
	       (!strchr("ZX", stat->state) || stat->threads > 1) &&
	       !(stat->ppid == getpid() && stat->program.forked_without_exec);
}

/* A script's name comes second. The command is the last resort, as reading it takes a lock. */
static bool has_longer_name(const Task *task, const char *short_name, const char *glob)
{
	g_auto(GStrv) command =
		strlen(short_name) == LONGEST_KERNEL_NAME ? task_read_command(task) : NULL;
	for (int i = 0; command && command[i] && i < 2; i++) {
		g_autofree char *name = g_path_get_basename(command[i]);
		if (g_str_has_prefix(name, short_name) && matches_wildcards(glob, name))
			return true;
	}
	return false;
}

static bool has_name(pid_t pid, const TaskStat *stat, const char *glob)
{
	if (matches_wildcards(glob, stat->name))
		return true;
	g_auto(Task) task = task_of(pid, pid);
	g_autofree char *link = task_path(&task, "exe"), *path = g_file_read_link(link, NULL);
	if (path)
		strip_deleted_mark(path);
	g_autofree char *program = path ? g_path_get_basename(path) : NULL;
	return (program && matches_wildcards(glob, program)) ||
	       has_longer_name(&task, stat->name, glob);
}

static void keep_candidates(GArray *pids, const char *glob)
{
	guint kept = 0;
	for (guint i = 0; i < pids->len; i++) {
		pid_t pid = g_array_index(pids, pid_t, i);
		TaskStat stat;
		if (is_candidate(pid, &stat) && (!glob || has_name(pid, &stat, glob)))
			g_array_index(pids, pid_t, kept++) = pid;
	}
	g_array_set_size(pids, kept);
}

static bool explain_unknown_name(const char *name, GError **error)
{
	g_autofree char *wanted = g_ascii_strdown(name, -1);
	g_autoptr(GArray) pids = list_processes();
	for (guint i = 0; i < pids->len; i++) {
		TaskStat stat;
		if (!is_candidate(g_array_index(pids, pid_t, i), &stat))
			continue;
		g_autofree char *known = g_ascii_strdown(stat.name, -1);
		if (g_str_has_prefix(known, wanted) || matches_wildcards(wanted, known))
			return fail(error, "no process is named '%s'; did you mean %s?", name,
				    stat.name);
	}
	return fail(error, "no process is named '%s'; is it running? `ps -e` lists the names",
		    name);
}

/* Its first word; PostgreSQL's has more lines. */
static bool read_pid_file(const char *path, pid_t *pid, struct stat *file, GError **error)
{
	auto_close int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	if (fd < 0 || fstat(fd, file))
		return fail_with_errno(error, "cannot read the pid file %s", path);
	char text[PID_FILE_BYTES + 1] = "";
	if (S_ISREG(file->st_mode) && read(fd, text, PID_FILE_BYTES) < 0)
		return fail_with_errno(error, "cannot read the pid file %s", path);
	char *word = g_strchug(g_str_has_prefix(text, "\xef\xbb\xbf") ? text + 3 : text);
	word[strcspn(word, " \t\r\n")] = '\0';
	gint64 number;
	if (!g_ascii_string_to_signed(word, 10, 1, INT_MAX, &number, NULL))
		return fail(
			error,
			"%s holds no process id; to go by a program's name, leave out its folder",
			path);
	*pid = (pid_t)number;
	return true;
}

static bool add_from_pid_file(GArray *pids, const char *path, GError **error)
{
	pid_t pid;
	struct stat file;
	TaskStat stat;
	if (!read_pid_file(path, &pid, &file, error))
		return false;
	if (!is_candidate(pid, &stat))
		return fail(error, "the pid file %s is stale: process %d is not running", path,
			    pid);
	if (unix_start_time(&stat) > (double)file.st_mtime + CLOCK_SLACK_SECONDS)
		return fail(error,
			    "the pid file %s is stale: process %d (%s) began after it was written; "
			    "if that is the one, use -p %d",
			    path, pid, stat.name, pid);
	g_array_append_val(pids, pid);
	return true;
}

GArray *selector_find(const Selector *selector, GError **error)
{
	const char *text = selector->text;
	g_autoptr(GArray) pids = NULL;
	switch (selector->kind) {
	case SELECT_BY_NAME:
		keep_candidates(pids = list_processes(), text);
		if (!pids->len && error)
			explain_unknown_name(text, error);
		break;
	case SELECT_BY_PID_FILE:
		add_from_pid_file(pids = g_array_new(FALSE, FALSE, sizeof(pid_t)), text, error);
		break;
	default:
		keep_candidates(pids = cgroup_list_processes(text), NULL);
		if (!pids->len)
			(void)fail(error, "the cgroup %s has no process; is the service running?",
				   text);
	}
	return pids->len ? g_steal_pointer(&pids) : NULL;
}
