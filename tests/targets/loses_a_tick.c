/* Preloaded into stackshot: the first single tick that a sampling thread asks for never comes. */
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

int ioctl(int fd, unsigned long request, ...)
{
	static bool has_lost_one;
	va_list arguments;
	va_start(arguments, request);
	void *argument = va_arg(arguments, void *);
	va_end(arguments);
	if (request != PERF_EVENT_IOC_REFRESH || gettid() == getpid() || has_lost_one)
		return (int)syscall(SYS_ioctl, fd, request, argument);
	has_lost_one = true;
	fputs("lost a tick\n", stderr);
	return 0;
}
