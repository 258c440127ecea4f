#include "unwind/go_step.h"

static bool is_root(const GoFrame *go)
{
	/* These hand the thread to the scheduler, after which the goroutine may run elsewhere. */
	static const char *const leave_goroutine[] = { "runtime.mcall", "runtime.morestack", NULL };
	/* And this hands it back, giving up the scheduler's frames. */
	bool enters_goroutine = strcmp(go->name, "gogo") == 0;
	return (go->is_top && strcmp(go->name, "runtime.sigtramp") != 0) ||
	       g_strv_contains(leave_goroutine, go->name) || enters_goroutine;
}

bool go_is_caller_of(const Cursor *frame, const GoFrame *go, const Cursor *caller)
{
	return function_called_before(frame, cursor_pc(caller)) == go->code.address;
}

StepResult step_out_of_go(const FrameWalk *walk, const Cursor *frame, const GoFrame *go,
			  Cursor *caller)
{
	if (is_root(go))
		return END_ROOT;
	StepResult step = go_step_by_frame_size(walk, frame, go, caller);
	/* The function may or may not have moved to the thread's system stack yet, so each way is
	 * tried, and believed only if it finds a call of this very function. */
	if (!go->writes_sp || (step == STEPPED && go_is_caller_of(frame, go, caller)))
		return step;
	return go_step_across_stacks(walk, frame, go, caller);
}
