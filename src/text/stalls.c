/* Stalls, which are too rare to rank high. */
#include "text/sections.h"

#include <math.h>

#include "analysis/stall_work.h"
#include "print/labels.h"
#include "print/units.h"

enum {
	THREADS_SHOWN = 2,
	STALLS_SHOWN = 3,
	CALLERS_SHOWN = 3,
	CALLERS_COLUMN = 12,
	NAME_WIDTH = 60
};

/* To 1, 2 or 5 times a power of ten, as it is only a mean. */
static double rounded_up(double seconds)
{
	double power = pow(10, floor(log10(seconds)));
	return power * (seconds <= 2 * power ? 2 : seconds <= 5 * power ? 5 : 10);
}

static void print_title(Page *page, const Stall *stall, guint count)
{
	g_autofree char *thread = thread_label(stall->thread);
	g_autofree char *usually =
		stall->usual_seconds > 0
			? g_strconcat("within ", duration(rounded_up(stall->usual_seconds)).text,
				      NULL)
			: g_strdup("much sooner");
	page_say(page, STYLE_STRONG, "%s of thread %s, which usually returns to its wait %s:",
		 counted(count, "stall").text, thread, usually);
}

static void print_callers(Page *page, const Subject *subject, const Stack *stack)
{
	uint32_t own = innermost_own_frame(subject->tiers, stack);
	const Frame *named = named_caller(subject->tiers, stack, own);
	int shown = 0;
	for (uint32_t i = own + 1; i < stack->depth && shown < CALLERS_SHOWN; i++) {
		const Frame *frame = stack->frames[i];
		if (frame == named || is_nameless(frame) ||
		    subject->tiers[frame->id] >= TIER_RUNTIME)
			continue;
		page_pad(page, CALLERS_COLUMN, 0);
		g_autofree char *name = shortened(frame->function, NAME_WIDTH);
		page_print(page, STYLE_FAINT, "%s %s", shown++ ? " <" : "under", name);
	}
	if (shown)
		page_end_line(page);
}

static void print_stall(Page *page, const Subject *subject, const StallWork *work)
{
	const Stall *stall = work->stall;
	const Sample *row = work->row;
	g_autofree char *site = place_label(&work->commonest);
	g_autofree char *wait = row->state == STATE_RUNNING ? NULL : wait_label(row);
	page_print(page, STYLE_STRONG, "%8s", duration(stall->seconds).text);
	page_print(page, STYLE_PLAIN, " %s %s   %s", stall->is_unfinished ? "so far, from" : "at",
		   moment_label(&subject->profile->summary, stall->start).text, site);
	if (wait || row->state == STATE_STOPPED)
		page_print(page, STYLE_FAINT, "  %s",
			   row->state == STATE_STOPPED ? "stopped" : wait);
	page_end_line(page);
}

/* Returns how many it shows. */
static guint print_thread(Page *page, const Subject *subject, const StallWork *works, guint count)
{
	guint shown = subject->view->all ? count : MIN(count, STALLS_SHOWN);
	print_title(page, works->stall, count);
	for (guint i = 0; i < shown; i++) {
		print_stall(page, subject, &works[i]);
		if (!i ||
		    works[i].commonest.frame->function != works[i - 1].commonest.frame->function)
			print_callers(page, subject, works[i].row->stack);
	}
	return shown;
}

void print_stalls(Page *page, const Subject *subject)
{
	g_autoptr(Stalls) stalls = find_stalls(subject->profile, subject->view->slower_than_ns);
	g_autoptr(GArray) works = find_stall_work(stalls, subject->selection, subject->places);
	const StallWork *all = (StallWork *)works->data;
	guint threads = 0, shown = 0;
	for (guint first = 0, end; first < works->len; first = end) {
		for (end = first;
		     end < works->len && all[end].stall->thread == all[first].stall->thread;)
			end++;
		if (threads++ >= THREADS_SHOWN && !subject->view->all)
			continue;
		if (threads == 1)
			page_end_line(page);
		shown += print_thread(page, subject, all + first, end - first);
	}
	if (shown < works->len)
		page_say(page, STYLE_FAINT, "Left out (--all): %s.%s",
			 counted(works->len - shown, "stall").text,
			 subject->view->stalls ? "" : " --stalls ranks them all.");
}
