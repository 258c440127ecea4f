/* The signal that a core's process died of, and the stack of the thread that got it. */
#include "text/sections.h"

#include "analysis/rank.h"
#include "print/labels.h"

/* A handler that reports the crash and raises the signal again is not where it happened. */
static bool find_interrupted_place(const Subject *subject, const Stack *stack, Place *place)
{
	static const char *const signal_returns[] = { "__restore_rt", "__kernel_rt_sigreturn",
						      NULL };
	uint32_t at = stack->depth - 1;
	while (at > 0 && !g_strv_contains(signal_returns, stack->frames[at - 1]->function))
		at--;
	uint32_t best = at;
	for (uint32_t i = at; i < stack->depth; i++)
		if (subject->tiers[stack->frames[i]->id] < subject->tiers[stack->frames[best]->id])
			best = i;
	if (at)
		*place = (Place){ stack->frames[best], best > at ? callee_of(stack, best) : NULL };
	return at;
}

static void print_crash(Page *page, const Subject *subject, const Sample *sample)
{
	const ProfileThread *thread = sample->thread;
	g_autofree char *label = thread_label(thread);
	page_end_line(page);
	page_say(page, STYLE_ALARM, "CRASH: thread %s got %s%s%s.", label, thread->signal,
		 thread->signal_cause ? ": " : "", thread->signal_cause ?: "");
	Place place = subject->places[sample->stack->id];
	bool is_in_handler = find_interrupted_place(subject, sample->stack, &place);
	g_autofree char *where = place_label(&place);
	page_say(page, STYLE_STRONG, "  %s %s",
		 is_in_handler ? "in the handler of a signal that came at" : "at", where);
	g_autoptr(GPtrArray) alone = g_ptr_array_new();
	g_ptr_array_add(alone, (void *)sample);
	print_stack_of(page, subject, alone);
}

void print_crashes(Page *page, const Subject *subject)
{
	for_each_sample (sample, subject->profile)
		if (is_shown_as_crash(subject, sample))
			print_crash(page, subject, sample);
}
