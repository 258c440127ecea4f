#include "process/descriptor.h"

#include <fcntl.h>
#include <linux/major.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>
#include <termios.h>
#include <unistd.h>

#include "base/open_files.h"
#include "process/cgroup.h"

enum { ZERO_MINOR = 5, FULL_MINOR = 7, URANDOM_MINOR = 9 };
enum { USB_MODEM_MAJOR = 166, USB_SERIAL_MAJOR = 188, OTHER_SERIAL_MAJOR = 204, HVC_MAJOR = 229 };

static DescriptorKind kind_of_device(unsigned major_number, unsigned minor_number)
{
	switch (major_number) {
	case MEM_MAJOR:
		return minor_number == ZERO_MINOR ||
				       (minor_number >= FULL_MINOR && minor_number <= URANDOM_MINOR)
			       ? DESCRIPTOR_GENERATOR
			       : DESCRIPTOR_OTHER;
	case TTY_MAJOR:
	case TTYAUX_MAJOR:
	case UNIX98_PTY_SLAVE_MAJOR:
	case USB_MODEM_MAJOR:
	case USB_SERIAL_MAJOR:
	case OTHER_SERIAL_MAJOR:
	case HVC_MAJOR:
		return DESCRIPTOR_TERMINAL;
	default:
		return DESCRIPTOR_OTHER;
	}
}

static DescriptorKind kind_of(const struct statx *status)
{
	switch (status->stx_mode & S_IFMT) {
	case S_IFREG:
	case S_IFBLK:
		return DESCRIPTOR_FILE;
	case S_IFIFO:
		return DESCRIPTOR_PIPE;
	case S_IFSOCK:
		return DESCRIPTOR_SOCKET;
	case S_IFCHR:
		return kind_of_device(status->stx_rdev_major, status->stx_rdev_minor);
	case 0:
		return DESCRIPTOR_EVENTS;
	default:
		return DESCRIPTOR_OTHER;
	}
}

Descriptor descriptor_of(const Task *task, int number)
{
	g_autofree char *path = task_path(task, "fd/%d", number);
	/* The cached answer, as a network file system could keep us waiting. */
	struct statx status;
	if (statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_TYPE | STATX_INO | STATX_SIZE, &status))
		return (Descriptor){ number };
	return (Descriptor){ number, kind_of(&status), status.stx_ino,
			     S_ISBLK(status.stx_mode) ? UINT64_MAX : status.stx_size,
			     makedev(status.stx_rdev_major, status.stx_rdev_minor) };
}

char *descriptor_info(const Task *task, const Descriptor *descriptor)
{
	g_autofree char *name = g_strdup_printf("fdinfo/%d", descriptor->number);
	return task_read_file(task, name, NULL);
}

static uint64_t info_field(const Task *task, const Descriptor *descriptor, const char *field,
			   int base)
{
	g_autofree char *text = descriptor_info(task, descriptor);
	uint64_t value = 0;
	return text && parse_field(text, field, base, &value) ? value : 0;
}

uint64_t descriptor_flags(const Task *task, const Descriptor *descriptor)
{
	return info_field(task, descriptor, "flags", 8);
}

uint64_t descriptor_position(const Task *task, const Descriptor *descriptor)
{
	return info_field(task, descriptor, "pos", 10);
}

/* Another thread may have put something else under that number. */
static bool is_still(int fd, const Descriptor *descriptor)
{
	struct stat status;
	return fd >= 0 && fstat(fd, &status) == 0 && status.st_ino == descriptor->inode &&
	       status.st_rdev == descriptor->device;
}

/* A socket takes on the traffic class and priority of whoever borrows it. */
static bool shares_our_traffic_class(const Task *task)
{
	static const char *const controllers[] = { "net_cls", "net_prio" };
	g_autofree char *our_groups = NULL;
	g_file_get_contents("/proc/self/cgroup", &our_groups, NULL, NULL);
	for (size_t i = 0; our_groups && i < G_N_ELEMENTS(controllers); i++) {
		g_autofree char *ours = parse_cgroup(our_groups, controllers[i]);
		g_autofree char *theirs = ours ? cgroup_of(task->pid, controllers[i]) : NULL;
		if (g_strcmp0(ours, theirs))
			return false;
	}
	return true;
}

int descriptor_borrow(const Task *task, const Descriptor *descriptor)
{
	if (descriptor->kind == DESCRIPTOR_SOCKET && !shares_our_traffic_class(task))
		return -1;
	auto_close int process = (int)syscall(SYS_pidfd_open, task->pid, 0);
	auto_close int fd = (int)syscall(SYS_pidfd_getfd, process, descriptor->number, 0);
	return is_still(fd, descriptor) ? steal_descriptor(&fd) : -1;
}

int descriptor_reopen(const Task *task, const Descriptor *descriptor)
{
	/* /dev/tty would be our own terminal, /dev/ptmx a new one, and a serial line may reset. */
	if (descriptor->kind != DESCRIPTOR_PIPE &&
	    major(descriptor->device) != UNIX98_PTY_SLAVE_MAJOR)
		return -1;
	g_autofree char *path = task_path(task, "fd/%d", descriptor->number);
	auto_close int place = open(path, O_PATH | O_CLOEXEC);
	if (!is_still(place, descriptor))
		return -1;
	g_autofree char *again = descriptor_path(place);
	return open(again, O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
}

static int socket_option(int fd, int option)
{
	int value = 0;
	getsockopt(fd, SOL_SOCKET, option, &value, &(socklen_t){ sizeof value });
	return value;
}

static bool has_stream_protocol(const Task *task, const Descriptor *descriptor)
{
	g_autofree char *path = task_path(task, "fd/%d", descriptor->number);
	char protocol[32] = "";
	getxattr(path, "system.sockprotoname", protocol, sizeof protocol - 1);
	return strstr(protocol, "TCP") || strstr(protocol, "STREAM");
}

SocketFacts descriptor_socket_facts(const Task *task, const Descriptor *descriptor, bool writing)
{
	auto_close int fd = descriptor_borrow(task, descriptor);
	if (fd < 0)
		return (SocketFacts){ has_stream_protocol(task, descriptor) };
	struct timeval timeout = { 0 };
	getsockopt(fd, SOL_SOCKET, writing ? SO_SNDTIMEO : SO_RCVTIMEO, &timeout,
		   &(socklen_t){ sizeof timeout });
	/* Not SO_ERROR, which would take the error from the program. */
	struct pollfd state = { fd };
	poll(&state, 1, 0);
	return (SocketFacts){
		.is_stream = socket_option(fd, SO_TYPE) == SOCK_STREAM,
		.is_unix = socket_option(fd, SO_DOMAIN) == AF_UNIX,
		.has_error = state.revents & POLLERR,
		.has_known_options = true,
		.low_water = socket_option(fd, SO_RCVLOWAT),
		.timeout_ns =
			MIN(timeout.tv_sec, INT32_MAX) * NS_PER_S + timeout.tv_usec * NS_PER_US,
	};
}

int descriptor_terminal_minimum(const Task *task, const Descriptor *descriptor)
{
	/* The master of a pair reports its slave's modes, which are not its own. */
	if (descriptor->device == makedev(TTYAUX_MAJOR, 2))
		return 0;
	auto_close int fd = descriptor_borrow(task, descriptor);
	if (fd < 0)
		fd = descriptor_reopen(task, descriptor);
	struct termios modes;
	if (tcgetattr(fd, &modes) || modes.c_lflag & ICANON || modes.c_cc[VTIME])
		return 0;
	return modes.c_cc[VMIN];
}
