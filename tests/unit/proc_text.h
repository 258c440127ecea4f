/* Hands any text to all that parses /proc files and options. Shared by a test and a fuzzer. */
#pragma once

#include <string.h>

#include "options/options.h"
#include "process/cgroup.h"
#include "wait/counterparts.h"
#include "wait/inet_sockets.h"
#include "wait/kernel_side.h"
#include "wait/poll_sets.h"
#include "wait/unix_sockets.h"

static void parse_as_everything(const char *text)
{
	Schedstat schedstat;
	TaskStat stat;
	SyscallLine line;
	SocketInfo socket;
	uint64_t number;
	parse_schedstat(text, &schedstat);
	parse_syscall_line(text, &line);
	parse_signals(text, &(Signals){ 0 });
	g_free(parse_cgroup(text, "cpu"));
	parse_field(text, "NSpid", 10, &number);
	if (parse_stat(text, &stat))
		g_assert_cmpuint(strlen(stat.name), <, THREAD_NAME_SIZE);
	if (parse_inet_socket(text, "tcp6", &socket))
		g_free(socket.description);
	if (parse_unix_socket(text, &socket))
		g_free(socket.description);
	pid_t locker = 0;
	parse_conflicting_lock(text, &(FileLock){ .last = UINT64_MAX }, &locker);
	g_assert_true(locker >= 0 && parse_listed_holder(text, 2, 9) >= 0);
	g_array_unref(parse_epoll_members(text, 8));
	g_strfreev(parse_kernel_stack(text));

	static const char *const names[] = {
		"pid", "command", "shots", "rate", "duration", "seed"
	};
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		g_auto(RecordOptions) options;
		g_autoptr(GError) error = NULL;
		record_options_init(&options);
		g_assert_true(record_options_set(&options, names[i], text, &error) == !error);
		g_assert_true(options.shots <= MAX_SHOTS && options.duration_ns >= 0);
		g_assert_true(options.rate_hz >= 0 && options.rate_hz <= MAX_RATE_HZ);
	}
}
