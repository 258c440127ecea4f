/* The holders of locks, and slow windows. */
#include "text/sections.h"

#include <inttypes.h>

#include "print/labels.h"
#include "print/units.h"

enum { LOCKS_SHOWN = 3, WINDOWS_SHOWN = 3 };

static const double SMALLEST_LOCK_SHOWN = 0.05;

void print_lock_holders(Page *page, const Subject *subject)
{
	g_autoptr(KeyedRows) locks = find_contended_locks(subject->selection, subject->places);
	int shown = 0;
	for_each (ContendedLock, lock, locks->rows) {
		bool is_minor =
			shown == LOCKS_SHOWN ||
			share_of(subject->selection, lock->waiting_samples) < SMALLEST_LOCK_SHOWN;
		bool is_told = subject->chains &&
			       g_hash_table_contains(subject->chains->followed, lock->resource);
		if (!lock->holder.frame || is_told || (is_minor && !subject->view->all))
			continue;
		if (shown++ == 0)
			page_end_line(page);
		g_autofree char *site = place_label(&lock->holder);
		const ProfileProcess *process = lock->resource->process;
		g_autofree char *whose = process && subject->profile->processes->len > 1
						 ? g_strdup_printf(" in pid %d", process->pid)
						 : NULL;
		page_say(page, STYLE_PLAIN, "%s%s: its holder was at %s in %" PRIu64 " of %s.",
			 lock->resource->label, whose ?: "", site, lock->holder.samples,
			 counted(lock->shots, "shot").text);
	}
}

typedef struct {
	const Window *window;
	uint64_t samples;
	Place commonest;
} WindowWork;

static int slower_window_first(const void *left, const void *right)
{
	return COMPARE(((const WindowWork *)right)->window->seconds,
		       ((const WindowWork *)left)->window->seconds);
}

/* Of WindowWork, for each window. */
static GArray *find_window_work(const Subject *subject)
{
	const GArray *windows = subject->profile->windows;
	GArray *works =
		g_array_set_size(g_array_new(FALSE, TRUE, sizeof(WindowWork)), windows->len);
	for (guint i = 0; i < windows->len; i++)
		g_array_index(works, WindowWork, i).window = &g_array_index(windows, Window, i);
	g_autoptr(KeyedRows) places = keyed_rows_new(sizeof(Place));
	for_each_sample (sample, subject->profile) {
		if ((guint)sample->window >= windows->len || !is_ranked(subject->selection, sample))
			continue;
		WindowWork *work = &g_array_index(works, WindowWork, sample->window);
		const Place *place = count_at_place(
			places, sample->window, &subject->places[sample->stack->id], sample->count);
		work->samples += sample->count;
		if (place->samples > work->commonest.samples)
			work->commonest = *place;
	}
	return works;
}

void print_slowest_windows(Page *page, const Subject *subject)
{
	const Summary *summary = &subject->profile->summary;
	g_autoptr(GArray) works = find_window_work(subject);
	g_array_sort(works, slower_window_first);
	int shown = 0;
	for (guint i = 0; i < works->len && (shown < WINDOWS_SHOWN || subject->view->all); i++) {
		const WindowWork *work = &g_array_index(works, WindowWork, i);
		bool is_outside = work->window->start + work->window->seconds < 0 ||
				  work->window->start > summary->wall_seconds;
		if (work->window->outcome != WINDOW_KEPT || (summary->is_cut && is_outside))
			continue;
		if (shown++ == 0) {
			page_end_line(page);
			page_say(page, STYLE_PLAIN, "Slowest windows:");
		}
		page_print(page, STYLE_STRONG, "%8s", duration(work->window->seconds).text);
		page_print(page, STYLE_PLAIN,
			   "  at %.3f s, thread %d: ", summary->cut_seconds + work->window->start,
			   work->window->tid);
		if (work->samples) {
			g_autofree char *site = place_label(&work->commonest);
			page_print(page, STYLE_PLAIN, "%" PRIu64 " of %s in %s",
				   work->commonest.samples, counted(work->samples, "sample").text,
				   site);
		} else {
			page_print(page, STYLE_FAINT, "no sample");
		}
		page_end_line(page);
	}
}
