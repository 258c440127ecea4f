#include <sys/personality.h>

#include "proc_text.h"
#include "process/access.h"
#include "unit.h"

#define AFTER_NAME                                                                                 \
	") S 77 1 1 0 -1 4194368 0 0 0 0 0 0 0 0 20 0 1 0 5 6 7 8 4096 8192 9999 0 0 0 0 0 0 0 0 0 17 3 5 1\n"
#define TCP_LINE                                                                                   \
	" 0: 0100007F:1F90 0700000A:1538 01 00000000:00000000 00:00000000 00000000 0 0 4321 1"

static void a_name_cannot_pose_as_the_fields_after_it(void **state)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	for (int round = 0; round < 2000; round++) {
		char name[16] = "";
		for (int i = g_rand_int_range(random, 0, 16); i-- > 0;)
			name[i] = "()R 1\n\xff"[g_rand_int_range(random, 0, 7)];
		g_autofree char *text = g_strconcat("12 (", name, AFTER_NAME, NULL);
		TaskStat stat;
		assert_true(parse_stat(text, &stat));
		assert_string_equal(stat.name, name);
		assert_true(stat.state == 'S' && stat.ppid == 77 && stat.cpu == 3);
		assert_true(stat.threads == 1 && stat.virtual_bytes == 6 && stat.is_real_time);
		assert_true(stat.program.stack_start == 9999 && stat.program.forked_without_exec);
	}
}

static void flag_0x10_marks_a_thread_without_a_stack_only_on_newer_kernels(void **state)
{
	g_autoptr(GString) text = g_string_new("12 (a" AFTER_NAME);
	g_string_replace(text, "4194368", "16", 1);
	TaskStat io_worker, virtual_cpu;
	assert_true(parse_stat(text->str, &io_worker));
	int before = personality(UNAME26);
	assert_true(parse_stat(text->str, &virtual_cpu));
	personality(before);
	assert_true(io_worker.has_no_user_stack);
	assert_false(virtual_cpu.has_no_user_stack);
}

static void syscall_lines_have_three_forms(void **state)
{
	SyscallLine line;
	assert_true(parse_syscall_line("running\n", &line) && line.running);
	assert_true(parse_syscall_line("-1 0x7ff0 0x401000\n", &line));
	assert_true(line.call.number == NO_SYSCALL && line.sp == 0x7ff0 && line.pc == 0x401000);
	assert_true(parse_syscall_line("7 0x1 0x2 0x3 0x4 0x5 0x6 0x7ff0 0x401000\n", &line));
	assert_true(line.call.number == 7 && line.call.arguments[5] == 6 && line.pc == 0x401000);
	assert_false(parse_syscall_line("7 0x1\n", &line));
}

static void a_field_gives_its_last_number(void **state)
{
	const char *status = "Name:\tNSpid: 9\nvoluntary:\t1\nNSpid:\t400\t2\nEmpty:\n7\n";
	uint64_t value;
	assert_true(parse_field(status, "NSpid", 10, &value) && value == 2);
	assert_false(parse_field(status, "volun", 10, &value));
	assert_false(parse_field(status, "Empty", 10, &value));
}

static void signals_are_discarded_unless_caught_or_blocked(void **state)
{
	g_autofree char *status = g_strdup_printf(
		"SigPnd:\t%jx\nShdPnd:\t%jx\nSigBlk:\t%jx\nSigIgn:\t%jx\nSigCgt:\t%jx\n",
		signal_bit(SIGTERM), signal_bit(SIGURG) | signal_bit(SIGRTMAX), signal_bit(SIGURG),
		signal_bit(SIGHUP), signal_bit(SIGCHLD));
	Signals signals;
	assert_true(parse_signals(status, &signals));
	assert_int_equal(signals.pending, signal_bit(SIGTERM) | signal_bit(SIGRTMAX));
	assert_int_equal(signals.discarded,
			 signal_bit(SIGHUP) | signal_bit(SIGCONT) | signal_bit(SIGWINCH));
	assert_false(parse_signals("SigPnd:\t0\n", &signals));
}

static void assert_cgroup(const char *controller, const char *wanted)
{
	g_autofree char *found =
		parse_cgroup("3:cpuset:/a\n2:cpu,cpuacct:/b:c\nbroken\n0::/d/e\n", controller);
	assert_int_equal(g_strcmp0(found, wanted), 0);
}

static void a_cgroup_is_found_by_its_controller(void **state)
{
	assert_cgroup("cpu", "/b:c");
	assert_cgroup("", "/d/e");
	assert_cgroup("net_cls", NULL);
}

static void assert_socket(const char *line, const char *protocol, const char *description)
{
	SocketInfo info;
	assert_true(parse_inet_socket(line, protocol, &info));
	assert_int_equal(info.inode, 4321);
	assert_string_equal(info.description, description);
	g_free(info.description);
}

static void sockets_are_named_by_their_peer_or_else_themselves(void **state)
{
	assert_socket(TCP_LINE, "tcp", "tcp 10.0.0.7:5432");
	assert_socket("1: 00000000:0050 00000000:0000 0A 0:0 0:0 0 0 0 4321", "tcp", "tcp *:80");
	assert_socket("1: 0:1 00000000000000000000000001000000:0035 01 0:0 0:0 0 0 0 4321", "udp6",
		      "udp [::1]:53");
	assert_socket("1: 0:1 0000000000000000FFFF00000100007F:0035 01 0:0 0:0 0 0 0 4321", "tcp6",
		      "tcp 127.0.0.1:53");
}

#define EPOLL_INFO                                                                                 \
	"pos:\t0\nino:\t77\n"                                                                      \
	"tfd:        5 events:       19 data:                5  pos:0 ino:1f sdev:8\n"             \
	"tfd:        6 events:       19 data:                6  pos:0 ino:20 sdev:e\n"             \
	"tfd:        7 events: 40000000 data:                7  pos:0 ino:21 sdev:8\n"
#define HELD_LOCKS                                                                                 \
	"pos:\t0\nlock:\t1: POSIX  ADVISORY  READ 812 fe:00:9 10 19\n"                             \
	"lock:\t2: OFDLCK ADVISORY  WRITE -1 fe:00:9 100 EOF\n"
#define LISTED_LOCKS                                                                               \
	"1: FLOCK  ADVISORY  WRITE 700 fe:00:8 0 EOF\n"                                            \
	"1: -> FLOCK  ADVISORY  WRITE 2 fe:00:8 0 EOF\n"                                           \
	"2: FLOCK  ADVISORY  WRITE 790 fe:00:9 0 EOF\n"                                            \
	"2: -> FLOCK  ADVISORY  WRITE 3 fe:00:9 0 EOF\n"                                           \
	"2:  -> FLOCK  ADVISORY  WRITE 2 fe:00:9 0 EOF\n"
#define UNIX_LINE "0000000000000000: 00000002 00000000 00010000 0001 01 4321 /run/a b.sock"
#define KERNEL_STACK "[<0>] submit_bio_wait+0x5b/0x90\n[<0>] ext4_sync_file+0x1/0x3 [ext4]\n"

static void an_epoll_set_gives_the_sockets_that_are_watched(void **state)
{
	g_autoptr(GArray) members = parse_epoll_members(EPOLL_INFO, 8);
	assert_int_equal(members->len, 1);
	assert_int_equal(g_array_index(members, PollMember, 0).fd, 5);
	assert_int_equal(g_array_index(members, PollMember, 0).inode, 0x1f);
}

static void a_lock_is_in_the_way_by_its_kind_mode_and_range(void **state)
{
	static const struct {
		FileLock wanted;
		pid_t locker; /* or -1 */
	} cases[] = {
		{ { false, false, 0, 10 }, 812 },	{ { false, false, 0, 9 }, -1 },
		{ { false, true, 0, 99 }, -1 },		{ { false, true, 5000, 5000 }, 0 },
		{ { true, false, 0, UINT64_MAX }, -1 },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		pid_t locker = -1;
		assert_true(parse_conflicting_lock(HELD_LOCKS, &cases[i].wanted, &locker) ==
			    (cases[i].locker >= 0));
		assert_int_equal(locker, cases[i].locker);
	}
	assert_int_equal(parse_listed_holder(LISTED_LOCKS, 2, 9), 790);
	assert_int_equal(parse_listed_holder(LISTED_LOCKS, 3, 8), 0);
}

static void unix_listeners_and_kernel_functions_are_named(void **state)
{
	SocketInfo info;
	assert_true(parse_unix_socket(UNIX_LINE, &info));
	assert_true(info.inode == 4321 && info.kind == RESOURCE_LISTENER);
	assert_string_equal(info.description, "unix /run/a b.sock");
	g_free(info.description);
	g_auto(GStrv) functions = parse_kernel_stack(KERNEL_STACK);
	assert_true(
		g_strv_equal((const char *const *)functions,
			     (const char *const[]){ "submit_bio_wait", "ext4_sync_file", NULL }));
}

static void damaged_text_is_parsed_or_refused(void **state)
{
	static const char *const samples[] = {
		("12 (a" AFTER_NAME),
		"2:cpu,cpuacct:/a\n0::/b\n",
		"SigPnd:\t1\nShdPnd:\t2\nSigBlk:\t3\nSigIgn:\t4\nSigCgt:\t5\n",
		TCP_LINE,
		(EPOLL_INFO),
		(HELD_LOCKS),
		(LISTED_LOCKS),
		UNIX_LINE,
		KERNEL_STACK,
		"NSpid:\t4\t2\n",
		"1.5m",
		"7 0x1 0x2 0x3 0x4 0x5 0x6 0x7 0x8",
		"a 'b c' \\\" d",
		"12,34"
	};
	g_autoptr(GRand) random = g_rand_new_with_seed(2);
	for (int round = 0; round < 5000; round++) {
		g_autofree char *text = g_strdup(samples[round % G_N_ELEMENTS(samples)]);
		int length = (int)strlen(text);
		for (int changes = g_rand_int_range(random, 1, 4); changes > 0; changes--)
			text[g_rand_int_range(random, 0, length)] =
				"\0 \n:()-e9'\\\xff"[g_rand_int_range(random, 0, 12)];
		parse_as_everything(text);
	}
}

static void assert_denial(AccessFacts facts, const char *cause)
{
	g_autofree char *message = explain_denial(&facts);
	assert_non_null(strstr(message, cause));
}

static void yama_is_blamed_only_when_nothing_else_stands_in_the_way(void **state)
{
	assert_denial((AccessFacts){ .same_user = true, .dumpable = true, .yama_scope = 1 },
		      "launch it with -c");
	assert_denial((AccessFacts){ .same_user = true, .dumpable = true, .yama_scope = 2 },
		      "ptrace_scope is 2");
	assert_denial((AccessFacts){ .we_have_ptrace_capability = true, .yama_scope = 3 },
		      "next boot");
	assert_denial((AccessFacts){ .dumpable = true, .yama_scope = 1, .owner = 33 }, "uid 33");
	assert_denial((AccessFacts){ .same_user = true, .yama_scope = 1 }, "not dumpable");
	assert_denial((AccessFacts){ .we_are_root = true, .yama_scope = 1 }, "CAP_SYS_PTRACE");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_name_cannot_pose_as_the_fields_after_it),
		cmocka_unit_test(flag_0x10_marks_a_thread_without_a_stack_only_on_newer_kernels),
		cmocka_unit_test(syscall_lines_have_three_forms),
		cmocka_unit_test(a_field_gives_its_last_number),
		cmocka_unit_test(signals_are_discarded_unless_caught_or_blocked),
		cmocka_unit_test(a_cgroup_is_found_by_its_controller),
		cmocka_unit_test(sockets_are_named_by_their_peer_or_else_themselves),
		cmocka_unit_test(an_epoll_set_gives_the_sockets_that_are_watched),
		cmocka_unit_test(a_lock_is_in_the_way_by_its_kind_mode_and_range),
		cmocka_unit_test(unix_listeners_and_kernel_functions_are_named),
		cmocka_unit_test(damaged_text_is_parsed_or_refused),
		cmocka_unit_test(yama_is_blamed_only_when_nothing_else_stands_in_the_way),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
