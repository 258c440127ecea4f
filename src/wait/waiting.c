#include "wait/waiting.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <string.h>
#include <sys/file.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "process/descriptor.h"
#include "wait/descriptors.h"
#include "wait/futexes.h"
#include "wait/poll_sets.h"

enum { LOWEST_ADDRESS = 4096, MOST_DESCRIPTORS = 1 << 20, MOST_POLLED = 1 << 16, FEW_PIPES = 3 };
/* Those that are tried for the pid that a container gives them */
enum { NEWEST_CHILDREN = 16 };

/* As when a parent collects its child's output. */
static bool are_few_pipes(const WaitContext *context, const GArray *fds)
{
	bool are_pipes = fds->len <= FEW_PIPES;
	for (guint i = 0; i < fds->len && are_pipes; i++) {
		g_autofree char *link =
			task_descriptor_target(context->task, g_array_index(fds, int, i));
		are_pipes = link && g_str_has_prefix(link, "pipe:");
	}
	return are_pipes;
}

/* To watch just one connection is to wait for it, however that is done. */
static void explain_polled(const WaitContext *context, const GArray *fds, bool first_is_for_writing,
			   Wait *wait)
{
	bool is_connection = false;
	if (fds->len > 1 && !are_few_pipes(context, fds))
		explain_poll_set(context, fds, wait);
	else if (fds->len)
		is_connection = explain_descriptor(context, g_array_index(fds, int, 0),
						   first_is_for_writing, wait);
	if (!is_connection)
		wait->kind = WAIT_POLL;
}

static void explain_poll(const WaitContext *context, Wait *wait)
{
	size_t count = MIN(wait->call.arguments[1], MOST_POLLED);
	g_autofree struct pollfd *entries = g_new(struct pollfd, count);
	g_autoptr(GArray) fds = g_array_new(FALSE, FALSE, sizeof(int));
	/* That is how pause is made where it is no call of its own. */
	bool awaits_signal =
		wait->call.number == SYS_ppoll && !syscall_argument(&wait->call, THIRD);
	wait->kind = count ? WAIT_POLL : awaits_signal ? WAIT_EVENT : WAIT_SLEEP;
	if (!count ||
	    !read_object(context, wait->call.arguments[0], entries, count * sizeof *entries))
		return;
	bool is_for_writing = false;
	for (size_t i = 0; i < count; i++) {
		if (entries[i].fd < 0)
			continue;
		is_for_writing |= !fds->len && entries[i].events & POLLOUT;
		g_array_append_val(fds, entries[i].fd);
	}
	explain_polled(context, fds, is_for_writing, wait);
}

/* Programs pass their limit on descriptors with small sets, which the kernel allows by reading no
 * more than their table has room for. */
static int count_selected(const WaitContext *context, int asked)
{
	uint64_t table = FD_SETSIZE;
	g_auto(Task) task = task_of(context->task->pid, context->task->tid);
	if (asked > FD_SETSIZE && !context->task->is_dead)
		task_read_status(&task, "FDSize", 10, &table);
	return (int)MIN((uint64_t)MAX(asked, 0), MIN(table, MOST_POLLED));
}

static bool is_in_set(const uint8_t *set, int fd)
{
	return set[fd / 8] >> fd % 8 & 1;
}

static void explain_select(const WaitContext *context, Wait *wait)
{
	const uint64_t *arguments = wait->call.arguments;
	int limit = count_selected(context, (int)arguments[0]);
	size_t size = (limit + 7) / 8;
	g_autofree uint8_t *to_read = g_malloc0(size), *to_write = g_malloc0(size);
	bool is_readable = (!arguments[1] || read_object(context, arguments[1], to_read, size)) &&
			   (!arguments[2] || read_object(context, arguments[2], to_write, size));
	g_autoptr(GArray) fds = g_array_new(FALSE, FALSE, sizeof(int));
	for (int fd = 0; fd < limit; fd++)
		if (is_in_set(to_read, fd) || is_in_set(to_write, fd))
			g_array_append_val(fds, fd);
	wait->kind = arguments[3] || !is_readable ? WAIT_POLL : WAIT_SLEEP;
	if (fds->len)
		explain_polled(context, fds, is_in_set(to_write, g_array_index(fds, int, 0)), wait);
}

static FileLock wanted_lock(const WaitContext *context, const Syscall *call)
{
	FileLock lock = { .is_flock = call->number == SYS_flock, .last = UINT64_MAX };
	struct flock range;
	if (lock.is_flock) {
		lock.is_shared = call->arguments[1] & LOCK_SH;
	} else if (read_object(context, call->arguments[2], &range, sizeof range)) {
		lock.is_shared = range.l_type == F_RDLCK;
		if (range.l_whence == SEEK_SET && range.l_len >= 0) {
			lock.first = range.l_start;
			lock.last = range.l_len ? lock.first + range.l_len - 1 : UINT64_MAX;
		}
	}
	return lock;
}

static void wait_on_file_lock(const WaitContext *context, int fd, Wait *wait)
{
	explain_descriptor(context, fd, false, wait);
	wait->kind = WAIT_LOCK;
	if (wait->resource.kind != RESOURCE_FILE)
		return;
	wait->resource.kind = RESOURCE_FILE_LOCK;
	wait->lead = (Lead){ LEAD_FILE_LOCK, true, .link = g_strdup(wait->resource.label),
			     .lock = wanted_lock(context, &wait->call) };
}

static bool is_known_as(pid_t pid, pid_t inner)
{
	g_auto(Task) task = task_of(pid, pid);
	return task_inner_tid(&task) == inner;
}

/* `wanted` is as the waiter knows it, and not above 0 for any child. Returns 0 if none is found. */
static pid_t find_child(const Task *waiter, pid_t wanted)
{
	TaskStat stat;
	if (wanted > 0 && read_process_stat(wanted, &stat) && stat.ppid == waiter->pid &&
	    is_known_as(wanted, wanted))
		return wanted;
	g_autoptr(GArray) children = task_list_children(waiter);
	if (wanted <= 0)
		return children->len == 1 ? g_array_index(children, pid_t, 0) : 0;
	for (guint i = 1; i <= MIN(children->len, NEWEST_CHILDREN); i++)
		if (is_known_as(g_array_index(children, pid_t, children->len - i), wanted))
			return g_array_index(children, pid_t, children->len - i);
	return 0;
}

static void wait_on_child(const WaitContext *context, pid_t wanted, Wait *wait)
{
	wait->kind = WAIT_CHILD;
	wait->resource.kind = RESOURCE_CHILD;
	pid_t child = context->task->is_dead ? 0 : find_child(context->task, wanted);
	TaskStat stat;
	if (!child || !read_process_stat(child, &stat)) {
		wait->resource.label =
			wanted > 0 ? g_strdup_printf("child %d", wanted) : g_strdup("any child");
		return;
	}
	wait->resource.label = g_strdup_printf("child %d (%s)", child, stat.name);
	/* The children of its other threads would do as well. */
	wait->lead = (Lead){ LEAD_CHILD, wanted > 0 || context->is_only_thread, child };
}

static void wait_on_path(const WaitContext *context, uint64_t address, Wait *wait)
{
	wait->kind = WAIT_FILE;
	wait->resource.kind = RESOURCE_FILE;
	wait->resource.label = read_path(context->read, context->memory, address);
}

/* A splice is described by its source, and a vmsplice goes the way of its pipe's end. */
static bool writes_to_subject(const WaitContext *context, const Syscall *call)
{
	const SyscallTraits *traits = syscall_traits(call->number);
	if (call->number != SYS_vmsplice)
		return traits->writes && traits->subject == traits->descriptor;
	Descriptor end = { (int)syscall_argument(call, traits->subject) };
	return (descriptor_flags(context->task, &end) & O_ACCMODE) != O_RDONLY;
}

static void explain_arguments(const WaitContext *context, Wait *wait)
{
	const Syscall *call = &wait->call;
	const SyscallTraits *traits = syscall_traits(call->number);
	uint64_t subject = syscall_argument(call, traits->subject);
	switch (traits->awaits) {
	case AWAITS_OTHER:
		wait->kind = call->number == NO_SYSCALL ? WAIT_PAGE_FAULT : WAIT_OTHER;
		break;
	case AWAITS_FUTEX:
		explain_futex(context, wait);
		break;
	case AWAITS_DESCRIPTOR:
		explain_descriptor(context, (int)subject, writes_to_subject(context, call), wait);
		/* A copy could be waiting for either of its two descriptors. */
		wait->lead.is_decisive = traits->shape && traits->shape != SHAPE_COPY;
		break;
	case AWAITS_CONNECTION:
		explain_descriptor(context, (int)subject, false, wait);
		wait->kind = WAIT_EVENT;
		break;
	case AWAITS_FILE_LOCK:
		wait_on_file_lock(context, (int)subject, wait);
		break;
	case AWAITS_PATH:
		wait_on_path(context, subject, wait);
		break;
	case AWAITS_DISK:
		wait->kind = WAIT_FILE;
		break;
	case AWAITS_POLL:
		explain_poll(context, wait);
		break;
	case AWAITS_SELECT:
		explain_select(context, wait);
		break;
	case AWAITS_EPOLL:
		wait->kind = WAIT_EVENT;
		explain_epoll_set(context, (int)subject, wait);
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

static bool points_to_time(const WaitContext *context, uint64_t address)
{
	struct timespec time;
	return address >= LOWEST_ADDRESS && read_object(context, address, &time, sizeof time) &&
	       time.tv_sec >= 0 && time.tv_nsec >= 0 && time.tv_nsec < NS_PER_S;
}

static long call_by_arguments(const WaitContext *context, const uint64_t *arguments)
{
	if (arguments[0] < LOWEST_ADDRESS || (int64_t)arguments[0] < 0)
		return points_to_time(context, arguments[2]) ? SYS_clock_nanosleep : RESTARTED_POLL;
	uint64_t operation = arguments[1] & ~(uint64_t)(FUTEX_PRIVATE_FLAG | FUTEX_CLOCK_REALTIME);
	uint32_t word;
	if ((operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET) &&
	    points_to_time(context, arguments[3]) &&
	    read_object(context, arguments[0], &word, sizeof word) &&
	    word == (uint32_t)arguments[2])
		return SYS_futex;
	return arguments[1] && arguments[1] < MOST_DESCRIPTORS ? RESTARTED_POLL : SYS_nanosleep;
}

/* After a stop, a timed futex, poll or sleep goes on as restart_syscall with its old arguments.
 * Which it was shows in the instructions that made the call, if they load the number last. From
 * glibc 2.41 one function makes all these calls. */
static long restarted_call(const WaitContext *context, const Syscall *call, uint64_t pc)
{
	uint8_t code[32];
	if (!read_object(context, pc - sizeof code, code, sizeof code))
		return SYS_restart_syscall;
	for (size_t at = sizeof code - sizeof(int); at > 0;) {
		at -= SHORTEST_INSTRUCTION_BYTES;
		long number = syscall_number_at(code + at);
		if (number != SYS_restart_syscall &&
		    syscall_traits(number)->effect == EFFECT_NEEDS_RESTART_SYSCALL)
			return number;
	}
	return call_by_arguments(context, call->arguments);
}

Wait explain_wait(const WaitContext *context, const Syscall *call, uint64_t pc)
{
	Wait wait = { .call = *call };
	if (call->number == SYS_restart_syscall)
		wait.call.number = restarted_call(context, call, pc);
	explain_arguments(context, &wait);
	return wait;
}

char *read_path(ReadFunction read, void *memory, uint64_t address)
{
	char path[PATH_MAX];
	size_t size = read(memory, address, path, sizeof path);
	return size && *path && memchr(path, '\0', size) ? g_strdup(path) : NULL;
}
