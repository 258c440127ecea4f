#include "record/sampler.h"

#include <string.h>
#include <sys/syscall.h>

void setting_clear(Setting *setting)
{
	g_clear_pointer(&setting->around_fork, script_lines_release);
	g_clear_pointer(&setting->forked_shell, process_record_release);
	g_clear_pointer(&setting->started_by, script_lines_release);
	g_clear_pointer(&setting->lines, script_lines_release);
	g_clear_pointer(&setting->title, g_ref_string_release);
}

static bool is_subshell(const WatchedProcess *process)
{
	return process->setting.forked_shell && process->program.mark.forked_without_exec;
}

static ScriptLines *outer_lines(const WatchedProcess *process)
{
	return is_subshell(process) ? process->setting.around_fork : process->setting.started_by;
}

static ProcessRecord *first_shell(const WatchedProcess *process)
{
	return is_subshell(process) ? process->setting.forked_shell : process->record;
}

/* NULL unless it is a shell that runs a script; with a `child`, unless it is on that child's line.
 */
static ScriptLines *read_lines(WatchedProcess *process, const ShellChild *child)
{
	g_autoptr(GArray) locations = runtime_shell_lines(process->program.runtime, child);
	if (!locations)
		return NULL;
	RawStack *frames = recording_stack(process->sampler->recording, (Location *)locations->data,
					   locations->len, END_ROOT);
	return script_lines_new(frames, first_shell(process), outer_lines(process));
}

static bool is_shell(const WatchedProcess *process)
{
	return process->program.runtime && runtime_is_shell(process->program.runtime);
}

static void read_starting_line(WatchedProcess *child, WatchedThread *shell)
{
	Setting *setting = &child->setting;
	g_auto(Task) leader = task_of(child->record->pid, child->record->pid);
	SyscallLine line;
	long call = task_read_syscall(&shell->task, &line) && !line.running ? line.call.number
									    : NO_SYSCALL;
	ShellChild asked = {
		shell->process->program.in_pid_namespace ? task_inner_tid(&leader) : leader.pid,
		call == SYS_read,
	};
	ScriptLines *lines = read_lines(shell->process, &asked);
	setting->is_tentative = lines && call != SYS_read && call != SYS_wait4;
	shell->process->setting.has_tentative_child |= setting->is_tentative;
	if (!setting->started_by) {
		setting->started_by = lines ?: acquire_if_any(setting->around_fork);
	} else if (lines) {
		/* In place, for the rows and the descendants that have it already. */
		ScriptLines tentative = *setting->started_by;
		*setting->started_by = *lines;
		*lines = tentative;
		script_lines_release(lines);
	}
}

void setting_inherit(WatchedProcess *child, WatchedThread *parent)
{
	Setting *setting = &child->setting;
	setting->has_inherited = true;
	if (!is_shell(parent->process)) {
		setting->started_by = acquire_if_any(parent->process->setting.started_by);
		return;
	}
	setting->around_fork = acquire_if_any(outer_lines(parent->process));
	setting->forked_shell = g_rc_box_acquire(first_shell(parent->process));
	read_starting_line(child, parent);
}

void setting_confirm(WatchedProcess *child, WatchedThread *parent)
{
	if (!child->setting.has_inherited)
		setting_inherit(child, parent);
	else if (child->setting.is_tentative && is_shell(parent->process))
		read_starting_line(child, parent);
}

/* A title takes the place of all the arguments, so it is one word with spaces in it. */
static bool is_title(char *const *command)
{
	return command && command[0] && !command[1] && strchr(command[0], ' ');
}

static void read_setting(WatchedThread *thread)
{
	WatchedProcess *process = thread->process;
	Setting *setting = &process->setting;
	setting->read_ns = process->sampler->shot_ns;
	g_clear_pointer(&setting->lines, script_lines_release);
	if (is_shell(process))
		setting->lines = read_lines(process, NULL);
	g_auto(GStrv) command =
		is_title(process->record->command) ? task_read_command(&thread->task) : NULL;
	char *title = is_title(command) ? g_ref_string_new_intern(command[0]) : NULL;
	g_clear_pointer(&setting->title, g_ref_string_release);
	setting->title = title;
}

void add_setting(WatchedThread *thread, Row *row)
{
	const Setting *setting = &thread->process->setting;
	if (setting->read_ns != thread->process->sampler->shot_ns)
		read_setting(thread);
	row_set_setting(row, setting->title, setting->lines ?: setting->started_by);
}
