/* Keeps each plan's viewpoint: the users and the root of the processes that run its code. */
#include "count/tracer.h"

/* The viewpoint keeps what is quoted here. */
static void quote_and_release_root(Plan *plan)
{
	g_autoptr(Quoter) quoter = quoter_new(plan->run);
	for_each (PlannedFunction, planned, plan->functions) {
		Range code = planned->code;
		for (Instruction found;
		     planned->established && image_next_instruction(plan->image, &code, &found);) {
			const SourceFrame *source =
				&image_source_at(plan->image, found.address)->frames[0];
			quote_line(quoter, plan->viewpoint, source->file, source->line);
		}
	}
	viewpoint_release_root(plan->viewpoint);
}

void update_viewpoints(const Tracee *tracee, bool is_leaving)
{
	if (!tracee->process->space)
		return;
	g_auto(Task) task = task_of(tracee->process->pid, tracee->tid);
	for_each (PlanPlacement, placement, tracee->process->space->placements) {
		Plan *plan = placement->plan;
		if (!plan->functions->len)
			continue;
		viewpoint_update(plan->viewpoint, &task);
		if (is_leaving && viewpoint_holds_root(plan->viewpoint))
			quote_and_release_root(plan);
	}
}
