#include "capture/transfers.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>

enum { MEMORY_DEVICES = 1, MOST_IN_ONE_CALL = 0x7ffff000 };

static uint64_t vector_bytes(AddressSpace *space, uint64_t address, uint64_t count)
{
	struct iovec vector[IOV_MAX];
	size_t size =
		address_space_read(space, address, vector, MIN(count, IOV_MAX) * sizeof *vector);
	uint64_t total = 0;
	for (size_t i = 0; i < size / sizeof *vector; i++)
		total += vector[i].iov_len;
	return total;
}

static uint64_t message_bytes(AddressSpace *space, uint64_t address)
{
	struct msghdr message = { 0 };
	address_space_read(space, address, &message, sizeof message);
	return vector_bytes(space, (uintptr_t)message.msg_iov, message.msg_iovlen);
}

/* What the arguments alone say, which is cheap to find out. */
static uint64_t requested_bytes(AddressSpace *space, const Syscall *call)
{
	const uint64_t *arguments = call->arguments;
	switch (call->number) {
	case SYS_read:
	case SYS_write:
		return arguments[2];
	case SYS_readv:
	case SYS_writev:
		return vector_bytes(space, arguments[1], arguments[2]);
	case SYS_sendto:
		return arguments[3] & MSG_DONTWAIT ? 0 : arguments[2];
	case SYS_sendmsg:
		return arguments[2] & MSG_DONTWAIT ? 0 : message_bytes(space, arguments[1]);
	case SYS_recvfrom:
		return arguments[3] & MSG_WAITALL ? arguments[2] : 0;
	case SYS_recvmsg:
		return arguments[2] & MSG_WAITALL ? message_bytes(space, arguments[1]) : 0;
	case SYS_getrandom:
		return arguments[1];
	case SYS_sendfile:
		return arguments[3];
	case SYS_copy_file_range:
		return arguments[4];
	default:
		return 0;
	}
}

static bool stat_descriptor(const Task *task, uint64_t fd, struct stat *status)
{
	g_autofree char *path = task_path(task, "fd/%d", (int)fd);
	/* The cached answer, as a network file system could keep us waiting. */
	struct statx found;
	if (statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_TYPE | STATX_SIZE, &found))
		return false;
	*status = (struct stat){ .st_mode = found.stx_mode,
				 .st_size = (off_t)found.stx_size,
				 .st_rdev = makedev(found.stx_rdev_major, found.stx_rdev_minor) };
	return true;
}

static uint64_t descriptor_field(const Task *task, uint64_t fd, const char *field, int base)
{
	g_autofree char *name = g_strdup_printf("fdinfo/%d", (int)fd);
	g_autofree char *text = task_read_file(task, name, NULL);
	uint64_t value = 0;
	return text && parse_field(text, field, base, &value) ? value : 0;
}

static bool descriptor_is_at_risk(const Task *task, const Syscall *call)
{
	uint64_t fd = call->arguments[0];
	struct stat status;
	if (call->number == SYS_getrandom || call->number == SYS_copy_file_range)
		return true;
	if (!stat_descriptor(task, fd, &status))
		return false;
	if (call->number == SYS_read || call->number == SYS_readv)
		return S_ISCHR(status.st_mode) && major(status.st_rdev) == MEMORY_DEVICES;
	if (S_ISREG(status.st_mode) || S_ISBLK(status.st_mode))
		return call->number == SYS_sendfile;
	return !(descriptor_field(task, fd, "flags", 8) & O_NONBLOCK);
}

uint64_t transfer_at_risk(const Task *task, AddressSpace *space, const Syscall *call)
{
	uint64_t bytes = requested_bytes(space, call);
	return bytes > PIPE_BUF && descriptor_is_at_risk(task, call) ? bytes : 0;
}

/* A copy from a file also stops short where the file ends. */
static bool source_is_used_up(const Task *task, AddressSpace *space, const Syscall *call)
{
	if (call->number != SYS_sendfile && call->number != SYS_copy_file_range)
		return false;
	const uint64_t *source = call->arguments + (call->number == SYS_sendfile);
	uint64_t position = descriptor_field(task, source[0], "pos", 10);
	if (source[1])
		address_space_read(space, source[1], &position, sizeof position);
	struct stat status;
	return stat_descriptor(task, source[0], &status) && position >= (uint64_t)status.st_size;
}

bool transfer_was_shortened(const Task *task, AddressSpace *space, const Syscall *call,
			    int64_t result)
{
	/* Most reads are short by nature. The devices that a stop affects go a page at a time. */
	bool is_read = call->number == SYS_read || call->number == SYS_readv;
	if (result <= 0 || (is_read && result % PIPE_BUF))
		return false;
	return (uint64_t)result < MIN(requested_bytes(space, call), MOST_IN_ONE_CALL) &&
	       descriptor_is_at_risk(task, call) && !source_is_used_up(task, space, call);
}

bool pause_is_harmless(const Task *task, const Syscall *call)
{
	if (syscall_survives_stop(call->number))
		return true;
	/* A socket's timeouts cannot be seen from outside, so no call on one counts as harmless. */
	g_autofree char *target = call->number == SYS_read
					  ? task_descriptor_target(task, (int)call->arguments[0])
					  : NULL;
	return target &&
	       (g_str_has_prefix(target, "pipe:") || g_str_has_prefix(target, "anon_inode:"));
}
