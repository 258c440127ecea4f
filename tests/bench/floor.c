/*
 * floor: the shortest stop that ptrace allows, as a yardstick for stallmeter.
 *
 *   cc -D_GNU_SOURCE -O2 floor.c -o floor
 *   floor TID COUNT INTERVAL_US [visit]
 *
 * Interrupts one thread, reads its registers and lets it go: no stack, no unwinding.
 * With a fourth argument it first goes to the thread's CPU and has a timer preempt the thread:
 * the least that it takes to stop a thread where it is, and not at its next system call.
 */
#include <elf.h>
#include <err.h>
#include <fcntl.h>
#include <sched.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

enum { NAP_US = 150, FIELDS_FROM_NAME_TO_CPU = 37 };

static cpu_set_t allowed;
static int stat_file;

/* A short slice lets us preempt the thread on waking. */
static void prepare_to_visit(pid_t tid)
{
	struct {
		uint32_t size, unused[5];
		uint64_t slice_ns, rest[2];
	} attributes = { sizeof attributes, .slice_ns = 100000 };
	syscall(SYS_sched_setattr, 0, &attributes, 0);
	prctl(PR_SET_TIMERSLACK, 1);
	sched_getaffinity(0, sizeof allowed, &allowed);
	char path[64];
	snprintf(path, sizeof path, "/proc/%d/task/%d/stat", tid, tid);
	stat_file = open(path, O_RDONLY);
}

/* To the thread's CPU, or to any other. */
static void move(bool is_to_join)
{
	char stat[1024] = "";
	const char *field =
		pread(stat_file, stat, sizeof stat - 1, 0) > 0 ? strrchr(stat, ')') : NULL;
	for (int i = 0; field && i < FIELDS_FROM_NAME_TO_CPU; i++)
		field = strchr(field + 1, ' ');
	if (!field)
		errx(1, "the thread has gone");
	cpu_set_t cpus = { 0 };
	CPU_SET(atoi(field), &cpus);
	if (!is_to_join)
		CPU_XOR(&cpus, &cpus, &allowed);
	sched_setaffinity(0, sizeof cpus, &cpus);
}

int main(int argc, char **argv)
{
	if (argc < 4)
		errx(2, "usage: floor TID COUNT INTERVAL_US [visit]");
	pid_t tid = atoi(argv[1]);
	bool visits = argc > 4;
	if (visits)
		prepare_to_visit(tid);
	if (ptrace(PTRACE_SEIZE, tid, 0, 0))
		err(1, "seize %d", tid);
	for (int left = atoi(argv[2]); left > 0; left--) {
		if (visits)
			move(false);
		usleep((useconds_t)atoi(argv[3]));
		if (visits) {
			move(true);
			usleep(NAP_US);
		}
		struct user_regs_struct regs;
		struct iovec into = { &regs, sizeof regs };
		int status;
		if (ptrace(PTRACE_INTERRUPT, tid, 0, 0) || waitpid(tid, &status, __WALL) != tid ||
		    ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &into))
			err(1, "stop %d", tid);
		long pending = status >> 16 ? 0 : WSTOPSIG(status);
		ptrace(PTRACE_CONT, tid, 0, pending);
	}
	return 0;
}
