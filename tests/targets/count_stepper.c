/* count_stepper OUTPUT PROGRAM...: the slow and obvious way to count. It single-steps a program of
 * one thread that is not position-independent, and writes "address count" lines. */
#include <sched.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

enum { FIRST = 0x400000, SIZE = 0x400000 };

static long counts[SIZE];

int main(int argc, char **argv)
{
	cpu_set_t here;
	CPU_ZERO(&here);
	CPU_SET(sched_getcpu(), &here);
	sched_setaffinity(0, sizeof here, &here);
	pid_t child = fork();
	if (child == 0) {
		ptrace(PTRACE_TRACEME, 0, NULL, NULL);
		execv(argv[2], argv + 2);
		_exit(127);
	}
	int status;
	struct user_regs_struct registers;
	for (unsigned long long last = 0; waitpid(child, &status, 0) > 0 && WIFSTOPPED(status);
	     last = registers.rip) {
		if (WSTOPSIG(status) != SIGTRAP) {
			kill(child, SIGKILL);
			return 1;
		}
		ptrace(PTRACE_GETREGS, child, NULL, &registers);
		/* A rep prefix stops after each round. */
		if (registers.rip != last && registers.rip - FIRST < SIZE)
			counts[registers.rip - FIRST]++;
		ptrace(PTRACE_SINGLESTEP, child, NULL, NULL);
	}
	FILE *out = fopen(argv[1], "w");
	for (long i = 0; i < SIZE; i++)
		if (counts[i])
			fprintf(out, "0x%lx %ld\n", FIRST + i, counts[i]);
	return fclose(out) || !WIFEXITED(status);
}
