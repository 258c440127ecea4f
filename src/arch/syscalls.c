#include "arch/syscalls.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <time.h>

static const char *const names[] = {
#include "syscall_names.inc"
};

#define READS(what) EFFECT_FAILS_ON_SOCKET, SHAPE_##what, .descriptor = FIRST, .data = SECOND
#define WRITES(what) READS(what), .writes = true
#define COPIES EFFECT_FAILS_ON_SOCKET, SHAPE_COPY, .writes = true

/* Every other call either heeds only fatal signals (file systems, memory), is made again by the
 * kernel with nothing lost (fork, open of a FIFO, tee, vmsplice), or returns a part by nature
 * (getdents). */
static const SyscallTraits traits[] = {
	[SYS_pause] = { EFFECT_NONE },
	[SYS_rt_sigsuspend] = { EFFECT_NONE },
	[SYS_select] = { EFFECT_NONE },
	[SYS_pselect6] = { EFFECT_NONE },
	[SYS_ppoll] = { EFFECT_NONE },
	[SYS_flock] = { EFFECT_NONE },
	[SYS_wait4] = { EFFECT_NONE },
	[SYS_waitid] = { EFFECT_NONE },
	[SYS_msgrcv] = { EFFECT_NONE },
	[SYS_msgsnd] = { EFFECT_NONE },
	[SYS_mq_timedreceive] = { EFFECT_NONE },
	[SYS_mq_timedsend] = { EFFECT_NONE },
	[SYS_restart_syscall] = { EFFECT_NONE },

	[SYS_nanosleep] = { EFFECT_NEEDS_RESTART_SYSCALL },
	[SYS_clock_nanosleep] = { EFFECT_NEEDS_RESTART_SYSCALL },
	[SYS_poll] = { EFFECT_NEEDS_RESTART_SYSCALL },
	[SYS_futex] = { EFFECT_NEEDS_RESTART_SYSCALL, .timeout = FOURTH },

	[SYS_epoll_wait] = { EFFECT_FAILS },
	[SYS_epoll_pwait] = { EFFECT_FAILS },
	[SYS_epoll_pwait2] = { EFFECT_FAILS },
	[SYS_rt_sigtimedwait] = { EFFECT_FAILS },
	[SYS_semop] = { EFFECT_FAILS },
	[SYS_semtimedop] = { EFFECT_FAILS },
	[SYS_io_getevents] = { EFFECT_FAILS, SHAPE_EVENTS, .length = SECOND, .data = FOURTH,
			       .timeout = FIFTH },
	[SYS_io_pgetevents] = { EFFECT_FAILS, SHAPE_EVENTS, .length = SECOND, .data = FOURTH,
				.timeout = FIFTH },
	[SYS_io_uring_enter] = { EFFECT_FAILS, SHAPE_SUBMISSIONS, .descriptor = FIRST,
				 .length = SECOND },

	[SYS_accept] = { EFFECT_FAILS_ON_SOCKET, .descriptor = FIRST },
	[SYS_accept4] = { EFFECT_FAILS_ON_SOCKET, .descriptor = FIRST },
	[SYS_connect] = { EFFECT_FAILS_ON_SOCKET, .descriptor = FIRST, .writes = true },

	[SYS_read] = { READS(BUFFER), .length = THIRD },
	[SYS_pread64] = { READS(BUFFER), .length = THIRD },
	[SYS_recvfrom] = { READS(BUFFER), .length = THIRD, .message_flags = FOURTH },
	[SYS_readv] = { READS(VECTOR), .length = THIRD },
	[SYS_preadv] = { READS(VECTOR), .length = THIRD },
	[SYS_preadv2] = { READS(VECTOR), .length = THIRD },
	[SYS_recvmsg] = { READS(MESSAGE), .message_flags = THIRD },
	[SYS_recvmmsg] = { READS(MESSAGES), .length = THIRD, .message_flags = FOURTH,
			   .timeout = FIFTH },
	[SYS_getrandom] = { EFFECT_UNUSUAL, SHAPE_BUFFER, .data = FIRST, .length = SECOND },

	[SYS_write] = { WRITES(BUFFER), .length = THIRD },
	[SYS_pwrite64] = { WRITES(BUFFER), .length = THIRD },
	[SYS_sendto] = { WRITES(BUFFER), .length = THIRD, .message_flags = FOURTH },
	[SYS_writev] = { WRITES(VECTOR), .length = THIRD },
	[SYS_pwritev] = { WRITES(VECTOR), .length = THIRD },
	[SYS_pwritev2] = { WRITES(VECTOR), .length = THIRD },
	[SYS_sendmsg] = { WRITES(MESSAGE), .message_flags = THIRD },
	[SYS_sendmmsg] = { WRITES(MESSAGES), .length = THIRD, .message_flags = FOURTH },

	[SYS_sendfile] = { COPIES, .descriptor = FIRST, .source = SECOND, .source_offset = THIRD,
			   .length = FOURTH },
	[SYS_splice] = { COPIES, .source = FIRST, .source_offset = SECOND, .descriptor = THIRD,
			 .offset = FOURTH, .length = FIFTH },
	[SYS_copy_file_range] = { COPIES, .source = FIRST, .source_offset = SECOND,
				  .descriptor = THIRD, .offset = FOURTH, .length = FIFTH },

	[SYS_close] = { EFFECT_FAILS_THOUGH_DONE },

	[SYS_fallocate] = { EFFECT_UNDOES_WORK }, /* on tmpfs, in older kernels */
	[SYS_swapoff] = { EFFECT_UNDOES_WORK },
	[SYS_bpf] = { EFFECT_UNDOES_WORK, .failure = EAGAIN }, /* the verifier */

	[SYS_execve] = { EFFECT_DENIED, .failure = EPERM }, /* by a security module */
	[SYS_execveat] = { EFFECT_DENIED, .failure = EPERM },
	[SYS_ptrace] = { EFFECT_DENIED, .failure = EPERM }, /* PTRACE_TRACEME */
};

const char *syscall_name(long number)
{
	return number >= 0 && (size_t)number < G_N_ELEMENTS(names) ? names[number] : NULL;
}

const SyscallTraits *syscall_traits(long number)
{
	static const SyscallTraits none;
	return number >= 0 && (size_t)number < G_N_ELEMENTS(traits) ? &traits[number] : &none;
}

bool syscall_has_relative_timeout(const Syscall *call)
{
	switch (call->number) {
	case SYS_clock_nanosleep:
		return !(syscall_argument(call, SECOND) & TIMER_ABSTIME);
	case SYS_poll:
		return (int)syscall_argument(call, THIRD) >= 0;
	case SYS_futex:
		return ((int)syscall_argument(call, SECOND) & FUTEX_CMD_MASK) == FUTEX_WAIT &&
		       syscall_argument(call, traits[SYS_futex].timeout);
	default:
		return true;
	}
}
