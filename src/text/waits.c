/* Why threads wait: deadlocks, the holders of locks, slow windows and idle threads. */
#include "text/sections.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "print/labels.h"
#include "print/units.h"

enum { LOCKS_SHOWN = 3, WINDOWS_SHOWN = 3, IDLE_ROWS_SHOWN = 12, MAX_NAME_WIDTH = 20 };

static const double SMALLEST_LOCK_SHOWN = 0.05;

static char *place_label(const Place *place)
{
	return site_label(place->frame, place->callee);
}

static void print_cycle(Page *page, const Subject *subject, const LockCycle *cycle)
{
	guint count = cycle->waiters->len;
	g_autofree char *who = count == 1
				       ? g_strdup("a thread waits for a lock that it holds")
				       : g_strdup_printf("%u threads wait for each other", count);
	if (cycle->is_deadlock)
		page_say(page, STYLE_ALARM, "DEADLOCK: %s, in %u of %s and to the end.", who,
			 cycle->shots, counted(subject->profile->summary.shots, "shot").text);
	else
		page_say(page, STYLE_NOTE,
			 "In this shot %s. To see whether that lasts, take more (-n 10).", who);
	for_each (Sample, waiter, cycle->waiters) {
		g_autofree char *thread = thread_label(waiter->thread);
		g_autofree char *site = place_label(&subject->places[waiter->stack->id]);
		page_say(page, STYLE_PLAIN, "  thread %s waits for %s, held by thread %d", thread,
			 waiter->waiting_on ? waiter->waiting_on : "a lock", waiter->holder_tid);
		page_say(page, STYLE_STRONG, "    at %s", site);
	}
	page_end_line(page);
}

void print_lock_cycles(Page *page, const Subject *subject)
{
	g_autoptr(GPtrArray) cycles = find_lock_cycles(subject->profile);
	for_each (LockCycle, cycle, cycles)
		if (cycle->is_deadlock || subject->profile->summary.shots == 1)
			print_cycle(page, subject, cycle);
}

void print_lock_holders(Page *page, const Subject *subject)
{
	g_autoptr(KeyedRows) locks = find_contended_locks(subject->selection, subject->places);
	int shown = 0;
	for_each (ContendedLock, lock, locks->rows) {
		bool is_minor =
			shown == LOCKS_SHOWN ||
			share_of(subject->selection, lock->waiting_samples) < SMALLEST_LOCK_SHOWN;
		if (!lock->holder.frame || (is_minor && !subject->view->all))
			continue;
		if (shown++ == 0)
			page_end_line(page);
		g_autofree char *site = place_label(&lock->holder);
		page_say(page, STYLE_PLAIN, "%s: its holder was at %s in %" PRIu64 " of %s.",
			 lock->name, site, lock->holder.samples, counted(lock->shots, "shot").text);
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
	g_autoptr(GArray) works = find_window_work(subject);
	g_array_sort(works, slower_window_first);
	int shown = 0;
	for (guint i = 0; i < works->len && (shown < WINDOWS_SHOWN || subject->view->all); i++) {
		const WindowWork *work = &g_array_index(works, WindowWork, i);
		if (work->window->outcome != WINDOW_KEPT)
			continue;
		if (shown++ == 0) {
			page_end_line(page);
			page_say(page, STYLE_PLAIN, "Slowest windows:");
		}
		page_print(page, STYLE_STRONG, "%8s", duration(work->window->seconds).text);
		page_print(page, STYLE_PLAIN, "  at %.3f s, thread %d: ", work->window->start,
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

typedef struct {
	Place place;
	const char *name; /* of the first thread */
	size_t common_length; /* of all the names */
	bool names_differ;
} IdleGroup;

static void add_name(IdleGroup *group, const char *name)
{
	if (!group->name) {
		group->name = name;
		group->common_length = strlen(name);
	}
	group->names_differ |= !g_str_equal(name, group->name);
	while (strncmp(name, group->name, group->common_length) != 0)
		group->common_length =
			g_utf8_prev_char(group->name + group->common_length) - group->name;
}

/* "pool-*" for pool-1 and pool-12; "reader, ..." for reader and writer */
static char *name_glob(const IdleGroup *group)
{
	int length = (int)group->common_length;
	while (group->names_differ && length > 0 && g_ascii_isdigit(group->name[length - 1]))
		length--;
	if (length == 0 && group->names_differ) {
		g_autofree char *first = printable(group->name);
		return g_strconcat(first, ", ...", NULL);
	}
	g_autofree char *glob =
		g_strdup_printf("%.*s%s", length, group->name, group->names_differ ? "*" : "");
	return printable(glob);
}

void print_idle(Page *page, const Subject *subject)
{
	g_autoptr(KeyedRows) groups = keyed_rows_new(sizeof(IdleGroup));
	for_each_sample (sample, subject->profile)
		if (is_left_idle(subject->selection, sample))
			add_name(count_at_place(groups, 0, &subject->places[sample->stack->id],
						sample->count),
				 sample->thread->name ? sample->thread->name : "?");
	if (!groups->rows->len)
		return;
	g_ptr_array_sort(groups->rows, larger_place_first);
	guint count = groups->rows->len;
	if (!subject->view->all)
		g_ptr_array_set_size(groups->rows, MIN(count, IDLE_ROWS_SHOWN));
	int name_width = 0;
	for_each (IdleGroup, group, groups->rows) {
		g_autofree char *name = name_glob(group);
		name_width = MAX(name_width, MIN(text_width(name), MAX_NAME_WIDTH));
	}

	page_end_line(page);
	page_say(page, STYLE_PLAIN, "Idle, not ranked (--idle):");
	for_each (IdleGroup, group, groups->rows) {
		double threads =
			(double)group->place.samples / MAX(subject->profile->summary.shots, 1);
		g_autofree char *name = name_glob(group), *site = place_label(&group->place);
		if (threads < 0.5)
			page_print(page, STYLE_PLAIN, "  <1 thread   ");
		else
			page_print(page, STYLE_PLAIN, "%4.0f %-7s  ", round(threads),
				   threads < 1.5 ? "thread" : "threads");
		int site_column = page->column + name_width + 2;
		page_print(page, STYLE_PLAIN, "%s", name);
		page_pad(page, site_column, 2);
		page_print(page, STYLE_PLAIN, "%s", site);
		page_end_line(page);
	}
	if (count > groups->rows->len)
		page_say(page, STYLE_FAINT, "and %u more (--all)", count - groups->rows->len);
}
