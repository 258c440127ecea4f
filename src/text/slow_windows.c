/* The slowest windows, and what was done in each. */
#include "text/sections.h"

#include <inttypes.h>

#include "print/labels.h"
#include "print/units.h"

enum { WINDOWS_SHOWN = 3 };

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
