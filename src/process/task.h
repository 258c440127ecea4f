/* One thread, as /proc shows it. Reading disturbs nothing; on failure, errno says why. */
#pragma once

#include "process/task_files.h"

typedef enum {
	TASK_SCHEDSTAT,
	TASK_SYSCALL,
	TASK_STAT,
	TASK_STATUS,
	TASK_IO,
	TASK_WCHAN,
	TASK_FILE_COUNT
} TaskFile;

typedef struct {
	pid_t pid, tid;
	bool is_dead; /* from a core: its ids may be another's by now, so nothing can be read */
	/* Opening costs more than reading, so files stay open while descriptors are plentiful:
	 * schedstat always, and the others once the thread is marked as busy. */
	bool busy;
	int files[TASK_FILE_COUNT];
} Task;

/* Whether this errno says that the thread, or the program that it ran, is no more. */
static inline bool means_gone(int reason)
{
	return reason == ESRCH || reason == ENOENT;
}

Task task_of(pid_t pid, pid_t tid);
Task dead_task_of(pid_t pid, pid_t tid);
void task_close(Task *task);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Task, task_close)

bool task_read_schedstat(Task *task, Schedstat *schedstat);
bool task_read_stat(Task *task, TaskStat *stat);
bool task_read_syscall(Task *task, SyscallLine *line);
/* How many calls of read, write and their kin it has made. */
bool task_count_transfers(Task *task, uint64_t *count);
bool task_read_wchan(Task *task, char *name, size_t capacity);
bool task_read_signals(Task *task, Signals *signals);
bool task_read_status(Task *task, const char *field, int base, uint64_t *value);
bool task_has_seccomp_filter(Task *task);

typedef enum { NAMESPACE_OURS, NAMESPACE_OTHER, NAMESPACE_UNKNOWN } NamespaceKinship;

NamespaceKinship task_user_namespace(const Task *task);

/* The path of one of its files: task_path(task, "fd/%d", 3) */
char *task_path(const Task *task, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* The whole of one of its files, or NULL. */
char *task_read_file(const Task *task, const char *name, size_t *size);
/* What a descriptor refers to: a path, "pipe:[12]" or "socket:[34]"; or NULL. */
char *task_descriptor_target(const Task *task, int fd);

/* Of its main thread */
bool read_process_stat(pid_t pid, TaskStat *stat);
/* Up to a second late. */
double unix_start_time(const TaskStat *stat);

/* Of pid_t; empty if the process or thread is gone. */
GArray *list_processes(void);
GArray *list_threads(pid_t pid);
GArray *task_list_children(const Task *task);
/* Of int */
GArray *task_list_descriptors(const Task *task);
/* Far cheaper than listing them. */
size_t count_threads(pid_t pid);

/* NULL while it has none, as during an exec. */
char **task_read_command(const Task *task);
/* The variables with which its program was started; never NULL. */
char **read_environment(pid_t tid);
/* Returns how many bytes it read. It would wait for a page that is under userfaultfd. */
size_t read_present_memory(pid_t tid, uint64_t address, void *buffer, size_t size);
/* Its id as its own process knows it, which differs in a container. */
pid_t task_inner_tid(Task *task);
