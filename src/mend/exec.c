/* A program that is started under an ordinary user's tracer gets none of its privilege. So its
 * first system call is made into another exec of itself, which then runs untraced. */
#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/open_files.h"
#include "mend/mend_state.h"
#include "process/access.h"

bool mend_begin_exec(Mend *mend)
{
	g_autofree char *program = task_path(&mend->task, "exe");
	/* A program that we may run but not read hides all this, as sudo does on some systems. */
	bool is_hidden = stat(program, &(struct stat){ 0 }) && errno == EACCES;
	bool has_privilege = is_hidden || program_gains_privilege(program);
	if (!has_privilege || !tracing_withholds_privilege(&mend->task))
		return false;
	mend->exec = (ExecMend){ registers_sp(&mend->stopped), is_hidden };
	mend->verdict = MEND_FAILED;
	return mend->pause.has_registers;
}

/* The kernel keeps the path by which it was started on its stack. */
static uint64_t address_of_path(Mend *mend)
{
	size_t size = 0;
	g_autofree Elf64_auxv_t *vector = (void *)task_read_file(&mend->task, "auxv", &size);
	for (size_t i = 0; i < size / sizeof *vector; i++)
		if (vector[i].a_type == AT_EXECFN)
			return vector[i].a_un.a_val;
	return 0;
}

static bool leads_to_program(Mend *mend, const char *name)
{
	g_autofree char *program = task_path(&mend->task, "exe");
	g_autofree char *path =
		task_path(&mend->task, "%s/%s", *name == '/' ? "root" : "cwd", name);
	return same_regular_file(program, path);
}

/* That path may be a script's, or a descriptor's that has been closed. */
static uint64_t find_path(Mend *mend)
{
	char name[PATH_MAX + 1] = "";
	uint64_t address = address_of_path(mend);
	pause_read(&mend->pause, address, name, PATH_MAX);
	if (leads_to_program(mend, name))
		return address;
	g_autofree char *link = task_path(&mend->task, "exe");
	g_autofree char *own = g_file_read_link(link, NULL);
	const char *path = own && leads_to_program(mend, own) ? own : "/proc/self/exe";
	address = pause_make_room(&mend->pause, registers_sp(&mend->pause.registers),
				  strlen(path) + 1);
	return pause_poke(&mend->pause, address, path, strlen(path) + 1) ? address : 0;
}

static bool plan_exec(Mend *mend, Syscall *call)
{
	uint64_t count, words = mend->exec.first_sp + sizeof count, path = find_path(mend);
	if (!path || !caller_read(&mend->caller, mend->exec.first_sp, &count, sizeof count))
		return false;
	*call = (Syscall){ SYS_execve, { path, words, words + (count + 1) * sizeof(char *) } };
	return true;
}

MendOutcome mend_step_exec(Mend *mend)
{
	Pause *pause = &mend->pause;
	ExecMend *exec = &mend->exec;
	bool is_entering = pause->cause == STOP_SYSCALL && registers_enter_call(&pause->registers);
	if (pause->cause == STOP_JOB_CONTROL)
		return MEND_FAILED;
	if (!is_entering && !(exec->has_asked_to_show && pause->cause == STOP_SYSCALL))
		return mend_run_to_syscall(mend);

	if (is_entering)
		mend->stopped = pause->registers;
	Syscall call = { SYS_prctl, { PR_SET_DUMPABLE, 1 } };
	/* Its arguments must be read. It has no privilege yet, and the exec hides it again. */
	if (exec->is_hidden && is_entering) {
		PtraceRegisters registers = registers_entering(mend->stopped, &call);
		exec->has_asked_to_show = pause_set_registers(pause, &registers);
		return mend_run_to_syscall(mend);
	}
	bool is_planned = plan_exec(mend, &call);
	if (!is_planned)
		call = registers_entered_call(&mend->stopped);
	PtraceRegisters registers = is_entering ? registers_entering(mend->stopped, &call)
						: registers_before(mend->stopped, &call);
	pause_set_registers(pause, &registers);
	return is_planned ? MEND_DONE : MEND_FAILED;
}
