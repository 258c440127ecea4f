#include "wait/waiting.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "process/task.h"

enum { LOCK_PI2 = 13, MUTEX_CONTENDED = 2, MAX_TID = 1 << 22 };
enum { LOWEST_ADDRESS = 4096, MOST_DESCRIPTORS = 1 << 20 };
/* The bits that glibc's mutexes have in __kind: type, robust, priority, shared and elision. */
enum { MUTEX_KIND_BITS = 0x3f3, MUTEX_ROBUST = 0x10 };

typedef struct __pthread_mutex_s Mutex;

static bool read_object(AddressSpace *space, uint64_t address, void *object, size_t size)
{
	return address_space_read(space, address, object, size) == size;
}

static void explain_descriptor(const WaitContext *context, int fd, Wait *wait, bool *connected)
{
	wait->target = task_descriptor_target(context->task, fd);
	const char *target = wait->target;
	uint64_t inode;
	if (!target) {
		wait->kind = WAIT_OTHER;
	} else if (sscanf(target, "socket:[%" SCNu64, &inode) == 1) {
		wait->kind = WAIT_SOCKET;
		const SocketInfo *info =
			socket_table_find(context->sockets, context->task, fd, inode);
		*connected = info && info->connected;
		if (info) {
			g_free(wait->target);
			wait->target = g_strdup(info->description);
		}
	} else if (g_str_has_prefix(target, "pipe:")) {
		wait->kind = WAIT_PIPE;
	} else if (g_str_has_prefix(target, "anon_inode:")) {
		wait->kind = WAIT_EVENT;
	} else if (g_str_has_prefix(target, "/dev/pt") || g_str_has_prefix(target, "/dev/tty")) {
		wait->kind = WAIT_TERMINAL;
	} else {
		wait->kind = WAIT_FILE;
	}
}

static void wait_on_descriptor(const WaitContext *context, uint64_t fd, Wait *wait)
{
	bool connected = false;
	explain_descriptor(context, (int)fd, wait, &connected);
}

/* To watch just one connection is to wait for a reply, however it is done. */
static void poll_one_descriptor(const WaitContext *context, int fd, Wait *wait)
{
	bool connected = false;
	explain_descriptor(context, fd, wait, &connected);
	if (!connected)
		wait->kind = WAIT_POLL;
}

static void explain_poll(const WaitContext *context, const Syscall *call, Wait *wait)
{
	struct pollfd only;
	wait->kind = call->arguments[1] ? WAIT_POLL : WAIT_SLEEP;
	if (call->arguments[1] == 1 &&
	    read_object(context->space, call->arguments[0], &only, sizeof only))
		poll_one_descriptor(context, only.fd, wait);
}

static void explain_select(const WaitContext *context, const Syscall *call, Wait *wait)
{
	int limit = CLAMP((int)call->arguments[0], 0, FD_SETSIZE), watched = 0, last = -1;
	fd_set sets[2] = { 0 };
	for (int i = 0; i < 2; i++)
		if (call->arguments[1 + i])
			read_object(context->space, call->arguments[1 + i], &sets[i],
				    (limit + 7) / 8);
	for (int fd = 0; fd < limit; fd++)
		if (FD_ISSET(fd, &sets[0]) || FD_ISSET(fd, &sets[1])) {
			watched++;
			last = fd;
		}
	wait->kind = watched || call->arguments[3] ? WAIT_POLL : WAIT_SLEEP;
	if (watched == 1)
		poll_one_descriptor(context, last, wait);
}

static bool looks_like_mutex(const Mutex *mutex, uint32_t expected)
{
	if (mutex->__kind & ~MUTEX_KIND_BITS || mutex->__owner < 0 || mutex->__owner >= MAX_TID)
		return false;
	if (mutex->__kind & MUTEX_ROBUST)
		return expected & FUTEX_WAITERS;
	return expected == MUTEX_CONTENDED && !mutex->__list.__prev && !mutex->__list.__next &&
	       mutex->__owner && mutex->__nusers;
}

static void explain_futex(const WaitContext *context, const Syscall *call, Wait *wait)
{
	int operation = (int)call->arguments[1] & FUTEX_CMD_MASK;
	Mutex mutex;
	wait->futex = call->arguments[0];
	wait->inherits_priority = operation == FUTEX_LOCK_PI || operation == LOCK_PI2;
	wait->holder_is_known = wait->inherits_priority ||
				(wait->futex % _Alignof(Mutex) == 0 &&
				 read_object(context->space, wait->futex, &mutex, sizeof mutex) &&
				 looks_like_mutex(&mutex, (uint32_t)call->arguments[2]));
	/* A wait with a time limit ends by itself, so it can be no part of a deadlock. */
	wait->kind = wait->holder_is_known && !call->arguments[3] ? WAIT_LOCK : WAIT_FUTEX;
}

pid_t lock_holder(AddressSpace *space, const Wait *wait)
{
	Mutex mutex;
	if (!wait->holder_is_known ||
	    !read_object(space, wait->futex, &mutex, offsetof(Mutex, __nusers)))
		return 0;
	return wait->inherits_priority ? mutex.__lock & FUTEX_TID_MASK : mutex.__owner;
}

/* `pid` is as the waiter knows it, and not above 0 for any child. */
static void wait_on_child(const WaitContext *context, pid_t pid, Wait *wait)
{
	wait->kind = WAIT_CHILD;
	g_autoptr(GArray) children = task_list_children(context->task);
	for (guint i = 0; i < children->len && (pid > 0 || children->len == 1); i++) {
		pid_t id = g_array_index(children, pid_t, i);
		TaskStat stat;
		if ((children->len == 1 || id == pid) && read_process_stat(id, &stat)) {
			wait->target = g_strdup_printf("child %d (%s)", id, stat.name);
			return;
		}
	}
	wait->target = pid > 0 ? g_strdup_printf("child %d", pid) : g_strdup("any child");
}

static void wait_on_path(const WaitContext *context, uint64_t address, Wait *wait)
{
	char path[PATH_MAX] = "";
	address_space_read(context->space, address, path, sizeof path - 1);
	wait->kind = WAIT_FILE;
	wait->target = *path ? g_strdup(path) : NULL;
}

static void explain_arguments(const WaitContext *context, const Syscall *call, Wait *wait)
{
	const SyscallTraits *traits = syscall_traits(call->number);
	uint64_t subject = syscall_argument(call, traits->subject);
	switch (traits->awaits) {
	case AWAITS_OTHER:
		wait->kind = call->number == NO_SYSCALL ? WAIT_PAGE_FAULT : WAIT_OTHER;
		break;
	case AWAITS_FUTEX:
		explain_futex(context, call, wait);
		break;
	case AWAITS_DESCRIPTOR:
		wait_on_descriptor(context, subject, wait);
		break;
	case AWAITS_CONNECTION:
		wait_on_descriptor(context, subject, wait);
		wait->kind = WAIT_EVENT;
		break;
	case AWAITS_FILE_LOCK:
		wait_on_descriptor(context, subject, wait);
		wait->kind = WAIT_LOCK;
		break;
	case AWAITS_PATH:
		wait_on_path(context, subject, wait);
		break;
	case AWAITS_DISK:
		wait->kind = WAIT_FILE;
		break;
	case AWAITS_POLL:
		explain_poll(context, call, wait);
		break;
	case AWAITS_SELECT:
		explain_select(context, call, wait);
		break;
	case AWAITS_CHILD:
		wait_on_child(context, (pid_t)subject, wait);
		break;
	case AWAITS_CHILD_BY_TYPE:
		wait_on_child(context, call->arguments[0] == P_PID ? (pid_t)subject : 0, wait);
		break;
	case AWAITS_TIME:
		wait->kind = WAIT_SLEEP;
		break;
	case AWAITS_EVENT:
		wait->kind = WAIT_EVENT;
		break;
	}
}

static bool points_to_time(AddressSpace *space, uint64_t address)
{
	struct timespec time;
	return address >= LOWEST_ADDRESS && read_object(space, address, &time, sizeof time) &&
	       time.tv_sec >= 0 && time.tv_nsec >= 0 && time.tv_nsec < NS_PER_S;
}

static long call_by_arguments(AddressSpace *space, const uint64_t *arguments)
{
	if (arguments[0] < LOWEST_ADDRESS || (int64_t)arguments[0] < 0)
		return points_to_time(space, arguments[2]) ? SYS_clock_nanosleep : SYS_poll;
	uint64_t operation = arguments[1] & ~(uint64_t)(FUTEX_PRIVATE_FLAG | FUTEX_CLOCK_REALTIME);
	uint32_t word;
	if ((operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET) &&
	    points_to_time(space, arguments[3]) &&
	    read_object(space, arguments[0], &word, sizeof word) && word == (uint32_t)arguments[2])
		return SYS_futex;
	return arguments[1] && arguments[1] < MOST_DESCRIPTORS ? SYS_poll : SYS_nanosleep;
}

/* After a stop, a timed futex, poll or sleep goes on as restart_syscall with its old arguments.
 * Which it was shows in the instructions that made the call, if they load the number last. From
 * glibc 2.41 one function makes all these calls. */
static long restarted_call(AddressSpace *space, const Syscall *call, uint64_t pc)
{
	uint8_t code[32];
	if (!read_object(space, pc - sizeof code, code, sizeof code))
		return SYS_restart_syscall;
	for (size_t at = sizeof code - sizeof(int); at-- > 0;) {
		int number;
		memcpy(&number, code + at, sizeof number);
		if (number != SYS_restart_syscall &&
		    syscall_traits(number)->effect == EFFECT_NEEDS_RESTART_SYSCALL)
			return number;
	}
	return call_by_arguments(space, call->arguments);
}

Wait explain_wait(const WaitContext *context, const Syscall *call, uint64_t pc)
{
	Syscall original = *call;
	if (call->number == SYS_restart_syscall)
		original.number = restarted_call(context->space, call, pc);
	Wait wait = { .syscall = syscall_name(original.number) };
	explain_arguments(context, &original, &wait);
	return wait;
}
