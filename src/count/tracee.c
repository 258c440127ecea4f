#include "count/tracee.h"

#include <sys/uio.h>
#include <sys/wait.h>

#include "process/task.h"

#define INJECTION_TIMEOUT_NS (30 * NS_PER_S)

static bool transfer_registers(Tracee *tracee, enum __ptrace_request request,
			       const PtraceRegisters *registers)
{
	if (ptrace(request, tracee->tid, NULL, registers))
		tracee->was_killed = true;
	else
		tracee->last_pc = registers->rip;
	return !tracee->was_killed;
}

bool tracee_get_registers(Tracee *tracee, PtraceRegisters *registers)
{
	*registers = (PtraceRegisters){ 0 };
	return transfer_registers(tracee, PTRACE_GETREGS, registers);
}

bool tracee_set_registers(Tracee *tracee, const PtraceRegisters *registers)
{
	return transfer_registers(tracee, PTRACE_SETREGS, registers);
}

bool tracee_get_signal(Tracee *tracee, siginfo_t *info)
{
	tracee->was_killed |= ptrace(PTRACE_GETSIGINFO, tracee->tid, NULL, info) != 0;
	return !tracee->was_killed;
}

uint64_t tracee_signal_mask(const Tracee *tracee)
{
	uint64_t mask = 0;
	ptrace(PTRACE_GETSIGMASK, tracee->tid, sizeof mask, &mask);
	return mask;
}

void tracee_set_signal_mask(const Tracee *tracee, uint64_t mask)
{
	ptrace(PTRACE_SETSIGMASK, tracee->tid, sizeof mask, &mask);
}

uint64_t tracee_signal_set(const Tracee *tracee, const char *field)
{
	g_auto(Task) task = task_of(tracee->process->pid, tracee->tid);
	uint64_t set = 0;
	task_read_status(&task, field, 16, &set);
	return set;
}

static bool read_word(void *tracee, uint64_t address, uint64_t *word)
{
	return read_present_memory(((Tracee *)tracee)->tid, address, word, sizeof *word) ==
	       sizeof *word;
}

static bool write_word(void *tracee, uint64_t address, uint64_t word)
{
	struct iovec ours = { &word, sizeof word }, theirs = { (void *)address, sizeof word };
	return process_vm_writev(((Tracee *)tracee)->tid, &ours, 1, &theirs, 1, 0) == sizeof word;
}

WordAccess tracee_memory(Tracee *tracee)
{
	return (WordAccess){ read_word, write_word, tracee };
}

void tracee_request(Tracee *tracee, enum __ptrace_request request)
{
	ptrace(request, tracee->tid, NULL, (long)tracee->signal_to_pass);
	tracee->signal_to_pass = 0;
}

void wait_for_child(int64_t deadline_ns)
{
	sigset_t child;
	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	int64_t left_ns = MAX(deadline_ns - now_ns(), 0);
	sigtimedwait(&child, NULL, &(struct timespec){ left_ns / NS_PER_S, left_ns % NS_PER_S });
}

bool tracee_wait(const Tracee *tracee, int64_t deadline_ns, int *status)
{
	pid_t found;
	while (!(found = waitpid(tracee->tid, status, WNOHANG | __WALL)) && now_ns() < deadline_ns)
		wait_for_child(deadline_ns);
	return found > 0;
}

void tracee_queue(Tracee *tracee, GQueue *events, int status, bool first)
{
	TraceEvent event = { tracee->tid, status };
	(first ? g_queue_push_head : g_queue_push_tail)(events, g_memdup2(&event, sizeof event));
	tracee->has_event = true;
}

/* With all else blocked, only job control and death can come between. */
static bool run_through_syscall(Tracee *tracee, GQueue *events)
{
	bool got_stop_signal = false, was_stopped = false;
	for (int syscall_stops = 0; syscall_stops < 2;) {
		tracee_request(tracee, PTRACE_SYSCALL);
		int status;
		if (!tracee_wait(tracee, now_ns() + INJECTION_TIMEOUT_NS, &status))
			return false;
		int kind = WIFSTOPPED(status) ? status >> 8 : 0;
		if (kind == SYSCALL_STOP) {
			syscall_stops++;
		} else if (kind == SIGSTOP) {
			got_stop_signal = true;
		} else if (kind >> 8 == PTRACE_EVENT_STOP) {
			was_stopped = true;
		} else {
			tracee_queue(tracee, events, status, true);
			return false;
		}
	}
	if (got_stop_signal)
		tgkill(tracee->process->pid, tracee->tid, SIGSTOP);
	if (was_stopped)
		ptrace(PTRACE_INTERRUPT, tracee->tid, NULL, NULL);
	return true;
}

int64_t tracee_inject(Tracee *tracee, GQueue *events, uint64_t pc, const Syscall *call)
{
	PtraceRegisters saved, registers;
	if (tracee->has_event || !tracee_get_registers(tracee, &saved))
		return -ESRCH;
	uint64_t mask = tracee_signal_mask(tracee);
	tracee_set_signal_mask(tracee, UINT64_MAX);

	registers = registers_entering(saved, call);
	registers.rip = pc;
	registers.orig_rax = NO_SYSCALL;
	registers.rax = call->number;
	bool ran = ptrace(PTRACE_SETREGS, tracee->tid, NULL, &registers) == 0 &&
		   run_through_syscall(tracee, events) && tracee_get_registers(tracee, &registers);

	tracee_set_registers(tracee, &saved);
	tracee_set_signal_mask(tracee, mask);
	return ran ? syscall_result(&registers) : -ESRCH;
}
