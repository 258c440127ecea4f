#include "process/task.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/seccomp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

enum { SMALL_FILE_BYTES = 1024, STATUS_BYTES = 16384, MAX_COMMAND_BYTES = 4096 };

static const char *const file_names[] = { "schedstat", "syscall", "stat", "status", "io", "wchan" };

Task task_of(pid_t pid, pid_t tid)
{
	return (Task){ pid, tid, .files = { -1, -1, -1, -1, -1, -1 } };
}

Task dead_task_of(pid_t pid, pid_t tid)
{
	Task task = task_of(pid, tid);
	task.is_dead = true;
	return task;
}

/* No process has the id 0. */
static pid_t pid_in_proc(const Task *task)
{
	return task->is_dead ? 0 : task->pid;
}

void task_close(Task *task)
{
	for (int file = 0; file < TASK_FILE_COUNT; file++)
		close_descriptor(&task->files[file]);
}

char *task_path(const Task *task, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	g_autofree char *name = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	return g_strdup_printf("/proc/%d/task/%d/%s", pid_in_proc(task), task->tid, name);
}

NamespaceKinship task_user_namespace(const Task *task)
{
	g_autofree char *path = task_path(task, "ns/user");
	struct stat ours, theirs;
	if (stat("/proc/self/ns/user", &ours)) /* this kernel has none */
		return NAMESPACE_OURS;
	if (stat(path, &theirs))
		return NAMESPACE_UNKNOWN;
	return theirs.st_ino == ours.st_ino ? NAMESPACE_OURS : NAMESPACE_OTHER;
}

/* A new descriptor is the lowest free one, so its number tells how full the table is. A quarter is
 * left for the target's binaries and memory. */
static bool descriptors_are_plentiful(int newest)
{
	static rlim_t last_limit;
	struct rlimit limit;
	if ((!last_limit || newest % 64 == 0) && getrlimit(RLIMIT_NOFILE, &limit) == 0)
		last_limit = limit.rlim_cur;
	return (rlim_t)newest < last_limit / 4 * 3;
}

static bool read_text(Task *task, TaskFile file, char *text, size_t capacity)
{
	auto_close int passing = -1;
	int fd = task->files[file];
	if (fd < 0) {
		char path[64];
		g_snprintf(path, sizeof path, "/proc/%d/task/%d/%s", pid_in_proc(task), task->tid,
			   file_names[file]);
		if ((fd = open(path, O_RDONLY | O_CLOEXEC)) < 0)
			return false;
		if ((task->busy || file == TASK_SCHEDSTAT) && descriptors_are_plentiful(fd))
			task->files[file] = fd;
		else
			passing = fd;
	}
	ssize_t size = pread(fd, text, capacity - 1, 0);
	if (size < 0)
		return false;
	text[size] = '\0';
	errno = EINVAL; /* should the text then not parse */
	return true;
}

bool task_read_schedstat(Task *task, Schedstat *schedstat)
{
	char text[SMALL_FILE_BYTES];
	return read_text(task, TASK_SCHEDSTAT, text, sizeof text) &&
	       parse_schedstat(text, schedstat);
}

bool task_read_stat(Task *task, TaskStat *stat)
{
	char text[SMALL_FILE_BYTES];
	return read_text(task, TASK_STAT, text, sizeof text) && parse_stat(text, stat);
}

bool read_process_stat(pid_t pid, TaskStat *stat)
{
	g_auto(Task) leader = task_of(pid, pid);
	return task_read_stat(&leader, stat);
}

double unix_start_time(const TaskStat *stat)
{
	struct timespec up;
	clock_gettime(CLOCK_BOOTTIME, &up);
	return (double)g_get_real_time() / G_USEC_PER_SEC - (double)up.tv_sec +
	       (double)stat->start_time / (double)sysconf(_SC_CLK_TCK);
}

bool task_read_syscall(Task *task, SyscallLine *line)
{
	char text[SMALL_FILE_BYTES];
	return read_text(task, TASK_SYSCALL, text, sizeof text) && parse_syscall_line(text, line);
}

bool task_count_transfers(Task *task, uint64_t *count)
{
	char text[SMALL_FILE_BYTES];
	uint64_t reads, writes;
	if (!read_text(task, TASK_IO, text, sizeof text) ||
	    !parse_field(text, "syscr", 10, &reads) || !parse_field(text, "syscw", 10, &writes))
		return false;
	*count = reads + writes;
	return true;
}

bool task_read_wchan(Task *task, char *name, size_t capacity)
{
	return read_text(task, TASK_WCHAN, name, capacity);
}

/* A long list of groups can push the later fields out of the first read. */
static char *read_status(Task *task)
{
	char text[STATUS_BYTES];
	if (!read_text(task, TASK_STATUS, text, sizeof text))
		return NULL;
	return strlen(text) < sizeof text - 1 ? g_strdup(text)
					      : task_read_file(task, "status", NULL);
}

bool task_read_signals(Task *task, Signals *signals)
{
	g_autofree char *text = read_status(task);
	return text && parse_signals(text, signals);
}

bool task_read_status(Task *task, const char *field, int base, uint64_t *value)
{
	g_autofree char *text = read_status(task);
	return text && parse_field(text, field, base, value);
}

bool task_has_seccomp_filter(Task *task)
{
	uint64_t mode;
	return task_read_status(task, "Seccomp", 10, &mode) && mode != SECCOMP_MODE_DISABLED;
}

char *task_read_file(const Task *task, const char *name, size_t *size)
{
	g_autofree char *path = task_path(task, "%s", name);
	char *contents = NULL;
	g_file_get_contents(path, &contents, size, NULL);
	return contents;
}

char *task_descriptor_target(const Task *task, int fd)
{
	g_autofree char *path = task_path(task, "fd/%d", fd);
	return g_file_read_link(path, NULL);
}

static GArray *list_ids(const char *path)
{
	GArray *ids = g_array_new(FALSE, FALSE, sizeof(pid_t));
	g_autoptr(GDir) directory = g_dir_open(path, 0, NULL);
	for (const char *name; directory && (name = g_dir_read_name(directory));) {
		pid_t id = atoi(name);
		if (g_ascii_isdigit(*name))
			g_array_append_val(ids, id);
	}
	return ids;
}

GArray *list_processes(void)
{
	return list_ids("/proc");
}

GArray *list_threads(pid_t pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
	return list_ids(path);
}

GArray *task_list_descriptors(const Task *task)
{
	g_autofree char *path = task_path(task, "fd");
	return list_ids(path);
}

GArray *task_list_children(const Task *task)
{
	GArray *pids = g_array_new(FALSE, FALSE, sizeof(pid_t));
	g_autofree char *text = task_read_file(task, "children", NULL);
	char *at = text;
	for (pid_t pid; at && (pid = (pid_t)strtol(at, &at, 10)) > 0;)
		g_array_append_val(pids, pid);
	return pids;
}

size_t count_threads(pid_t pid)
{
	char path[32];
	g_snprintf(path, sizeof path, "/proc/%d/task", pid);
	struct stat status;
	return stat(path, &status) == 0 && status.st_nlink > 2 ? status.st_nlink - 2 : 0;
}

char **task_read_command(const Task *task)
{
	/* Not all of it, which can be megabytes: the target's mmap calls wait meanwhile. */
	char text[MAX_COMMAND_BYTES + 1];
	g_autofree char *path = task_path(task, "cmdline");
	auto_close int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t got = read(fd, text, MAX_COMMAND_BYTES);
	size_t size = MAX(got, 0);
	/* A program that sets its title pads it. */
	while (size && (text[size - 1] == '\0' || text[size - 1] == ' '))
		size--;
	if (!size)
		return NULL;
	text[size] = '\0';
	g_autoptr(GStrvBuilder) words = g_strv_builder_new();
	for (const char *word = text; word < text + size; word += strlen(word) + 1)
		g_strv_builder_add(words, word);
	return g_strv_builder_end(words);
}

char **read_environment(pid_t tid)
{
	Task task = task_of(tid, tid);
	size_t size = 0;
	g_autofree char *text = task_read_file(&task, "environ", &size);
	g_autoptr(GStrvBuilder) variables = g_strv_builder_new();
	for (size_t at = 0; at < size; at += strlen(text + at) + 1)
		if (text[at])
			g_strv_builder_add(variables, text + at);
	return g_strv_builder_end(variables);
}

size_t read_present_memory(pid_t tid, uint64_t address, void *buffer, size_t size)
{
	struct iovec ours = { buffer, size }, theirs = { (void *)address, size };
	ssize_t done = process_vm_readv(tid, &ours, 1, &theirs, 1, 0);
	return done < 0 ? 0 : (size_t)done;
}

pid_t task_inner_tid(Task *task)
{
	uint64_t tid;
	return task_read_status(task, "NSpid", 10, &tid) ? (pid_t)tid : task->tid;
}
