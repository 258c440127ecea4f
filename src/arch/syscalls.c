#include "arch/syscalls.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <time.h>

static const char *const names[] = {
#include "syscall_names.inc"
};

#define ON(what) .awaits = AWAITS_##what
#define ON_ITS(what, argument) ON(what), .subject = (argument)
#define ON_DESCRIPTOR ON_ITS(DESCRIPTOR, FIRST)
#define READS(what)                                                                                \
	EFFECT_FAILS_ON_SOCKET, SHAPE_##what, .descriptor = FIRST, .data = SECOND, ON_DESCRIPTOR
#define WRITES(what) READS(what), .writes = true
#define COPIES EFFECT_FAILS_ON_SOCKET, SHAPE_COPY, .writes = true, ON_DESCRIPTOR

/* A call with no effect here either heeds only fatal signals (file systems, memory), is made again
 * by the kernel with nothing lost (fork, open of a FIFO, tee, vmsplice), or returns a part by
 * nature (getdents). */
static const SyscallTraits traits[] = {
	[SYS_rt_sigsuspend] = { EFFECT_NONE, ON(EVENT) },
	[SYS_pselect6] = { EFFECT_NONE, ON(SELECT) },
	[SYS_ppoll] = { EFFECT_NONE, ON(POLL) },
	[SYS_flock] = { EFFECT_NONE, ON_ITS(FILE_LOCK, FIRST) },
	[SYS_wait4] = { EFFECT_NONE, ON_ITS(CHILD, FIRST) },
	[SYS_waitid] = { EFFECT_NONE, ON_ITS(CHILD_BY_TYPE, SECOND) },
	[SYS_msgrcv] = { EFFECT_NONE, ON(EVENT) },
	[SYS_msgsnd] = { EFFECT_NONE },
	[SYS_mq_timedreceive] = { EFFECT_NONE, ON(EVENT) },
	[SYS_mq_timedsend] = { EFFECT_NONE },
	[SYS_restart_syscall] = { EFFECT_NONE },

	[SYS_nanosleep] = { EFFECT_NEEDS_RESTART_SYSCALL, ON(TIME) },
	[SYS_clock_nanosleep] = { EFFECT_NEEDS_RESTART_SYSCALL, ON(TIME) },
	[SYS_futex] = { EFFECT_NEEDS_RESTART_SYSCALL, .timeout = FOURTH, ON(FUTEX) },

	[SYS_epoll_pwait] = { EFFECT_FAILS, ON_ITS(EPOLL, FIRST) },
	[SYS_epoll_pwait2] = { EFFECT_FAILS, ON_ITS(EPOLL, FIRST) },
	[SYS_rt_sigtimedwait] = { EFFECT_FAILS, ON(EVENT) },
	[SYS_semop] = { EFFECT_FAILS },
	[SYS_semtimedop] = { EFFECT_FAILS },
	[SYS_io_getevents] = { EFFECT_FAILS, SHAPE_EVENTS, .length = SECOND, .data = FOURTH,
			       .timeout = FIFTH, ON(EVENT) },
	[SYS_io_pgetevents] = { EFFECT_FAILS, SHAPE_EVENTS, .length = SECOND, .data = FOURTH,
				.timeout = FIFTH, ON(EVENT) },
	[SYS_io_uring_enter] = { EFFECT_FAILS, SHAPE_SUBMISSIONS, .descriptor = FIRST,
				 .length = SECOND, ON(EVENT) },

	[SYS_accept] = { EFFECT_FAILS_ON_SOCKET, .descriptor = FIRST, ON_ITS(CONNECTION, FIRST) },
	[SYS_accept4] = { EFFECT_FAILS_ON_SOCKET, .descriptor = FIRST, ON_ITS(CONNECTION, FIRST) },
	[SYS_connect] = { EFFECT_FAILS_ON_SOCKET, .descriptor = FIRST, .writes = true,
			  ON_DESCRIPTOR },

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

	[SYS_close] = { EFFECT_FAILS_THOUGH_DONE, ON(DISK) },

	[SYS_fallocate] = { EFFECT_UNDOES_WORK, ON_DESCRIPTOR }, /* on tmpfs, in older kernels */
	[SYS_swapoff] = { EFFECT_UNDOES_WORK },
	[SYS_bpf] = { EFFECT_UNDOES_WORK, .failure = EAGAIN }, /* the verifier */

	[SYS_execve] = { EFFECT_DENIED, .failure = EPERM,
			 ON_ITS(PATH, FIRST) }, /* by a security module */
	[SYS_execveat] = { EFFECT_DENIED, .failure = EPERM },
	[SYS_ptrace] = { EFFECT_DENIED, .failure = EPERM }, /* PTRACE_TRACEME */

	[SYS_tee] = { ON_DESCRIPTOR },
	[SYS_vmsplice] = { ON_DESCRIPTOR },
	[SYS_fsync] = { ON_DESCRIPTOR },
	[SYS_fdatasync] = { ON_DESCRIPTOR },
	[SYS_sync_file_range] = { ON_DESCRIPTOR },
	[SYS_syncfs] = { ON_DESCRIPTOR },
	[SYS_ftruncate] = { ON_DESCRIPTOR },
	[SYS_getdents64] = { ON_DESCRIPTOR },
	[SYS_fstat] = { ON_DESCRIPTOR },
	[SYS_ioctl] = { ON_DESCRIPTOR },
	[SYS_readahead] = { ON_DESCRIPTOR },
	[SYS_fcntl] = { ON_ITS(FILE_LOCK, FIRST) },
	[SYS_sync] = { ON(DISK) },
	[SYS_msync] = { ON(DISK) },
	[SYS_io_submit] = { ON(DISK) },

	[SYS_truncate] = { ON_ITS(PATH, FIRST) },
	[SYS_openat] = { ON_ITS(PATH, SECOND) },
	[SYS_openat2] = { ON_ITS(PATH, SECOND) },
	[SYS_newfstatat] = { ON_ITS(PATH, SECOND) },
	[SYS_statx] = { ON_ITS(PATH, SECOND) },
	[SYS_unlinkat] = { ON_ITS(PATH, SECOND) },
	[SYS_renameat] = { ON_ITS(PATH, SECOND) },
	[SYS_renameat2] = { ON_ITS(PATH, SECOND) },
	[SYS_mkdirat] = { ON_ITS(PATH, SECOND) },
	[SYS_faccessat] = { ON_ITS(PATH, SECOND) },

	[SYS_clone] = { ON(CHILD), .changes = CHANGES_TASKS },
	[SYS_clone3] = { ON(CHILD), .changes = CHANGES_TASKS },
	[SYS_rt_sigaction] = { .changes = CHANGES_SIGNALS },
	[SYS_rt_sigprocmask] = { .changes = CHANGES_SIGNALS },
	[SYS_sched_getaffinity] = { .changes = CHANGES_AFFINITY },
	[SYS_sched_setaffinity] = { .changes = CHANGES_AFFINITY },
	[SYS_setsockopt] = { .changes = CHANGES_TIMEOUTS },
	[SYS_exit_group] = { .changes = CHANGES_LIFE },

#include MACHINE_SYSCALLS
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
	case RESTARTED_POLL:
		return (int)syscall_argument(call, THIRD) >= 0;
	case SYS_futex:
		return ((int)syscall_argument(call, SECOND) & FUTEX_CMD_MASK) == FUTEX_WAIT &&
		       syscall_argument(call, traits[SYS_futex].timeout);
	default:
		return true;
	}
}
