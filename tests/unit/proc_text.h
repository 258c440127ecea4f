/* Hands any text to all that parses /proc files and options. Shared by a test and a fuzzer. */
#pragma once

#include <string.h>

#include "options/options.h"
#include "process/cgroup.h"
#include "wait/sockets.h"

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
	if (parse_inet_socket(text, "tcp6", &number, &socket))
		g_free(socket.description);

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
