/* Deadlocks, which come before everything else. */
#include "text/sections.h"

#include "analysis/deadlocks.h"
#include "print/labels.h"
#include "print/units.h"
#include "text/parties.h"

static void print_step(Page *page, const Subject *subject, const CycleStep *step)
{
	g_autofree char *thread = step->sample ? thread_label(step->sample->thread) : NULL;
	g_autofree char *waiter = thread ? g_strconcat("thread ", thread, NULL)
					 : party_label(subject->profile, step->outsider, NULL, 0);
	g_autofree char *awaited = party_label(subject->profile, step->awaited, NULL, step->pid);
	const char *role = role_phrase(step->awaited->role);
	const char *what = resource_label(step->resource) ?: role ? "a lock" : awaited;
	bool is_full = step->resource && step->resource->is_for_writing;
	if (role)
		page_say(page, STYLE_PLAIN, "  %s waits for %s%s, %s %s", waiter,
			 is_full ? "room in " : "", what, role, awaited);
	else
		page_say(page, STYLE_PLAIN, "  %s waits for %s to end", waiter, what);

	g_autofree char *where = step->sample
					 ? place_label(&subject->places[step->sample->stack->id])
					 : outsider_remedy(step->outsider);
	if (step->sample)
		page_say(page, STYLE_STRONG, "    at %s", where);
	else
		page_say(page, STYLE_STRONG, "    in %s; %s", step->outsider->syscall ?: "a call",
			 where);
}

static void print_cycle(Page *page, const Subject *subject, const WaitCycle *cycle)
{
	guint count = cycle->steps->len;
	g_autofree char *who = count == 1
				       ? g_strdup("a thread waits for a lock that it holds")
				       : g_strdup_printf("%u threads wait for each other", count);
	if (is_of_core(&subject->profile->summary))
		page_say(page, STYLE_ALARM, "DEADLOCK: %s.", who);
	else if (cycle->is_deadlock)
		page_say(page, STYLE_ALARM, "DEADLOCK: %s, in %u of %s and to the end.", who,
			 cycle->shots, counted(subject->profile->summary.shots, "shot").text);
	else
		page_say(page, STYLE_NOTE,
			 "In this shot %s. To see whether that deadlock lasts, take more (-n 10).",
			 who);
	for_each (CycleStep, step, cycle->steps)
		print_step(page, subject, step);
	page_end_line(page);
}

void print_wait_cycles(Page *page, const Subject *subject)
{
	g_autoptr(GPtrArray) cycles = find_wait_cycles(subject->profile);
	for_each (WaitCycle, cycle, cycles)
		if (cycle->is_deadlock || subject->profile->summary.shots == 1)
			print_cycle(page, subject, cycle);
}
