#include "process/task_files.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

/* The kernel's PF_ flags */
enum {
	FLAG_EXITING = 0x4,
	FLAG_IO_WORKER = 0x10,
	FLAG_FORKED_WITHOUT_EXEC = 0x40,
	FLAG_KERNEL_THREAD = 0x200000,
};

/* As proc(5) numbers them */
enum {
	STAT_PPID = 4,
	STAT_GROUP = 5,
	STAT_SESSION = 6,
	STAT_FLAGS = 9,
	STAT_MINOR_FAULTS = 10,
	STAT_MAJOR_FAULTS = 12,
	STAT_CHILDREN_USER_TIME = 16,
	STAT_CHILDREN_SYSTEM_TIME = 17,
	STAT_THREADS = 20,
	STAT_START_TIME = 22,
	STAT_VIRTUAL_BYTES = 23,
	STAT_CODE_START = 26,
	STAT_STACK_START = 28,
	STAT_CPU = 39,
	STAT_POLICY = 41
};

static size_t parse_numbers(const char *text, int base, uint64_t *numbers, size_t most)
{
	size_t count = 0;
	for (char *end; count < most; count++, text = end) {
		uint64_t number = strtoull(text, &end, base);
		if (end == text)
			break;
		numbers[count] = number;
	}
	return count;
}

bool parse_schedstat(const char *text, Schedstat *schedstat)
{
	uint64_t numbers[3];
	if (parse_numbers(text, 10, numbers, 3) != 3)
		return false;
	*schedstat = (Schedstat){ numbers[0], numbers[1], numbers[2] };
	return true;
}

/* Before Linux 5.9 this flag marked a thread that runs a virtual machine. */
static bool is_io_worker(uint64_t flags)
{
	struct utsname system;
	return flags & FLAG_IO_WORKER && uname(&system) == 0 &&
	       strverscmp(system.release, "5.9") >= 0;
}

bool parse_stat(const char *text, TaskStat *stat)
{
	/* The name can hold anything, brackets too; nothing after it can. */
	const char *open = strchr(text, '('), *close = strrchr(text, ')');
	uint64_t fields[STAT_POLICY + 1];
	size_t wanted = STAT_POLICY + 1 - STAT_PPID;
	if (!open || !close || close < open || close[1] != ' ' || !close[2] ||
	    parse_numbers(close + 3, 10, fields + STAT_PPID, wanted) != wanted)
		return false;
	uint64_t flags = fields[STAT_FLAGS], policy = fields[STAT_POLICY];
	*stat = (TaskStat){
		.state = close[2],
		.ppid = (pid_t)fields[STAT_PPID],
		.group = (pid_t)fields[STAT_GROUP],
		.session = (pid_t)fields[STAT_SESSION],
		.start_time = fields[STAT_START_TIME],
		.cpu = (int)fields[STAT_CPU],
		.page_faults = fields[STAT_MINOR_FAULTS],
		.major_faults = fields[STAT_MAJOR_FAULTS],
		.children_clock_ticks =
			fields[STAT_CHILDREN_USER_TIME] + fields[STAT_CHILDREN_SYSTEM_TIME],
		.threads = fields[STAT_THREADS],
		.virtual_bytes = fields[STAT_VIRTUAL_BYTES],
		.is_real_time =
			policy == SCHED_FIFO || policy == SCHED_RR || policy == SCHED_DEADLINE,
		.is_kernel_thread = flags & FLAG_KERNEL_THREAD,
		.has_no_user_stack = flags & FLAG_EXITING || is_io_worker(flags),
		.program = { fields[STAT_CODE_START], fields[STAT_STACK_START],
			     flags & FLAG_FORKED_WITHOUT_EXEC },
	};
	memcpy(stat->name, open + 1, MIN((size_t)(close - open - 1), sizeof stat->name - 1));
	return true;
}

bool parse_syscall_line(const char *text, SyscallLine *line)
{
	*line = (SyscallLine){ g_str_has_prefix(text, "running"), { NO_SYSCALL } };
	if (line->running)
		return true;
	uint64_t numbers[1 + SYSCALL_ARGUMENT_COUNT + 2];
	size_t count = parse_numbers(text, 0, numbers, G_N_ELEMENTS(numbers));
	if (count == G_N_ELEMENTS(numbers)) {
		line->call.number = (long)numbers[0];
		memcpy(line->call.arguments, numbers + 1, sizeof line->call.arguments);
	} else if (count != 3) {
		return false;
	}
	line->sp = numbers[count - 2];
	line->pc = numbers[count - 1];
	return true;
}

bool parse_field(const char *text, const char *name, int base, uint64_t *value)
{
	size_t length = strlen(name);
	for (const char *line = text; *line; line = strchrnul(line, '\n')) {
		line += *line == '\n';
		if (strncmp(line, name, length) != 0 || line[length] != ':')
			continue;
		const char *word = strchrnul(line, '\n');
		while (word[-1] != ':' && !g_ascii_isspace(word[-1]))
			word--;
		return g_ascii_isxdigit(*word) && parse_numbers(word, base, value, 1);
	}
	return false;
}

bool parse_signals(const char *status, Signals *signals)
{
	const uint64_t ignored_by_default = signal_bit(SIGCHLD) | signal_bit(SIGCONT) |
					    signal_bit(SIGURG) | signal_bit(SIGWINCH);
	uint64_t own, shared, ignored;
	if (!parse_field(status, "SigPnd", 16, &own) ||
	    !parse_field(status, "ShdPnd", 16, &shared) ||
	    !parse_field(status, "SigBlk", 16, &signals->blocked) ||
	    !parse_field(status, "SigIgn", 16, &ignored) ||
	    !parse_field(status, "SigCgt", 16, &signals->caught))
		return false;
	signals->pending = (own | shared) & ~signals->blocked;
	signals->discarded =
		(ignored | (ignored_by_default & ~signals->caught)) & ~signals->blocked;
	return true;
}

bool same_program(const ProgramMark *a, const ProgramMark *b)
{
	return a->code_start == b->code_start && a->stack_start == b->stack_start &&
	       a->forked_without_exec == b->forked_without_exec;
}
