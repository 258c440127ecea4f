/* Parses the small files under /proc/PID/task/TID. Each function fails on any other text. */
#pragma once

#include <signal.h>
#include <sys/types.h>

#include "arch/syscalls.h"

enum { THREAD_NAME_SIZE = 64, LONGEST_KERNEL_NAME = 15 };

typedef struct {
	uint64_t run_ns, runnable_ns, times_scheduled;
} Schedstat;

/* Differs after an exec, even of the same program. */
typedef struct {
	uint64_t code_start, stack_start;
	bool forked_without_exec;
} ProgramMark;

typedef struct {
	char name[THREAD_NAME_SIZE];
	char state;
	pid_t ppid, group, session;
	uint64_t start_time; /* which tells apart those that have had one id */
	int cpu;
	uint64_t page_faults, major_faults;
	uint64_t children_clock_ticks; /* the CPU time of those that its process has waited for */
	uint64_t threads, virtual_bytes; /* of its process */
	bool is_real_time, is_kernel_thread;
	bool has_no_user_stack; /* an io_uring worker, or a thread that is exiting */
	ProgramMark program;
} TaskStat;

typedef struct {
	bool running; /* nothing else is known then */
	Syscall call;
	uint64_t sp, pc;
} SyscallLine;

/* Sets of signal_bit */
typedef struct {
	uint64_t blocked, caught;
	uint64_t pending; /* for the thread or its process, and not blocked */
	uint64_t discarded; /* on arrival, unless the thread that they name is traced */
} Signals;

static inline uint64_t signal_bit(int number)
{
	return number ? UINT64_C(1) << (number - 1) : 0;
}

bool parse_signals(const char *status, Signals *signals);
bool parse_schedstat(const char *text, Schedstat *schedstat);
bool parse_stat(const char *text, TaskStat *stat);
bool parse_syscall_line(const char *text, SyscallLine *line);
/* The last number on the line "NAME: ..." of status or fdinfo. */
bool parse_field(const char *text, const char *name, int base, uint64_t *value);

bool same_program(const ProgramMark *a, const ProgramMark *b);
