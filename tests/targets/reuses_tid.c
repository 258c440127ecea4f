/* Starts two threads, one after the other, with the same id. That takes a pid namespace of its
 * own. */
#include <errno.h>
#include <linux/sched.h>
#include <sys/syscall.h>

#include "assembly.h"
#include "target.h"

/* As after vfork, the thread borrows its parent's stack, and so may return from no function. */
static inline __attribute__((always_inline)) long clone_in_place(struct clone_args *arguments)
{
	return raw_call(SYS_clone3, (long[6]){ (long)arguments, sizeof *arguments });
}

NOINLINE void run_as(pid_t tid, const char *name)
{
	struct clone_args arguments = { CLONE_VM | CLONE_SIGHAND | CLONE_THREAD | CLONE_VFORK,
					.set_tid = (unsigned long)&tid, .set_tid_size = 1 };
	long result;
	do /* the id is free only a moment after its thread has ended */
		result = clone_in_place(&arguments);
	while (result == -EEXIST);
	if (result == 0) {
		prctl(PR_SET_NAME, name);
		usleep(400000);
		syscall(SYS_exit, 0);
	}
}

int main(void)
{
	alarm(LIFETIME_SECONDS);
	run_as(5000, "first");
	run_as(5000, "second");
	return 0;
}
