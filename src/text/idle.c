/* The idle threads, and the few samples at work where those are nearly all. */
#include "text/sections.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "analysis/task_samples.h"
#include "print/labels.h"
#include "print/units.h"
#include "text/parties.h"

enum { IDLE_ROWS_SHOWN = 12, IDLE_TASK_ROWS_SHOWN = 5, MAX_NAME_WIDTH = 36 };

typedef struct {
	Place place;
	const char *name; /* of the first thread */
	size_t common_length; /* of all the names */
	bool names_differ;
	const Resource *resource; /* of the first sample */
	const char *reason; /* likewise */
	uint64_t samples_alike; /* in its label */
	const Sample *waiter; /* the first that has a party */
	uint64_t samples_for_party; /* for that one */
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
		g_autofree char *first = shortened(group->name, MAX_NAME_WIDTH);
		return g_strconcat(first, ", ...", NULL);
	}
	g_autofree char *glob =
		g_strdup_printf("%.*s%s", length, group->name, group->names_differ ? "*" : "");
	return shortened(glob, MAX_NAME_WIDTH);
}

static void add_sample(KeyedRows *groups, const Subject *subject, const Sample *sample)
{
	Place place = subject->places[sample->stack->id];
	/* Deep in a runtime, all tasks are parked in the same way. */
	if (sample->tasks && subject->tiers[place.frame->id] >= TIER_RUNTIME)
		place = (Place){ task_root(sample->stack, sample->stack->depth) };
	IdleGroup *group = count_at_place(groups, 0, &place, samples_in(sample));
	group->reason = group->reason ?: sample->reason;
	group->resource = group->resource ?: sample->resource;
	if (resource_label(sample->resource) == resource_label(group->resource))
		group->samples_alike += samples_in(sample);
	if (!group->waiter && sample->awaited)
		group->waiter = sample;
	if (sample->awaited && sample->awaited->pid == group->waiter->awaited->pid &&
	    sample->awaited->tid == group->waiter->awaited->tid)
		group->samples_for_party += sample->count;
	bool has_own_title = sample->title && subject->profile->titles->len > 1;
	add_name(group, has_own_title ? sample->title->text : sample->thread->name ?: "?");
}

/* What it watches, or for whom it waits, shows whether it is right to call it idle. */
static char *remark_on(const IdleGroup *group, const Profile *profile)
{
	const Resource *resource = group->resource;
	if (group->reason)
		return printable(group->reason);
	bool is_telling = resource_kind(resource) == RESOURCE_POLL_SET || brings_requests(resource);
	if (is_telling && group->samples_alike > group->place.samples / 2)
		return mostly_label(&(Mostly){ .resource = resource });
	if (group->samples_for_party <= group->place.samples / 2)
		return NULL;
	g_autofree char *party = party_label(profile, group->waiter->awaited, NULL,
					     group->waiter->thread->process->pid);
	return g_strconcat("waits for ", party, NULL);
}

/* Every Go program has these. */
static bool is_gos_own(const Sample *sample)
{
	return sample->tasks && g_str_has_prefix(sample->thread->name, "runtime.");
}

void print_idle(Page *page, const Subject *subject)
{
	g_autoptr(KeyedRows) groups = keyed_rows_new(sizeof(IdleGroup));
	for_each_sample (sample, subject->profile)
		if (is_left_idle(subject->selection, sample) && !sample->is_unbroken &&
		    (subject->view->all || !is_gos_own(sample)))
			add_sample(groups, subject, sample);
	if (!groups->rows->len)
		return;
	g_ptr_array_sort(groups->rows, larger_place_first);
	guint count = groups->rows->len;
	if (!subject->view->all)
		g_ptr_array_set_size(groups->rows,
				     MIN(count, is_of_tasks(subject->profile) ? IDLE_TASK_ROWS_SHOWN
									      : IDLE_ROWS_SHOWN));
	int name_width = 0;
	for_each (IdleGroup, group, groups->rows) {
		g_autofree char *name = name_glob(group);
		name_width = MAX(name_width, MIN(text_width(name), MAX_NAME_WIDTH));
	}

	page_end_line(page);
	page_say(page, STYLE_PLAIN, "Idle, not ranked (--idle):");
	for_each (IdleGroup, group, groups->rows) {
		double threads = per_shot(subject->profile, group->place.samples);
		g_autofree char *name = name_glob(group), *site = place_label(&group->place);
		if (is_of_tasks(subject->profile))
			page_print(page, STYLE_PLAIN, "%7s  ",
				   threads < 0.5 ? "<1" : grouped(llround(threads)).text);
		else if (threads < 0.5)
			page_print(page, STYLE_PLAIN, "  <1 thread   ");
		else
			page_print(page, STYLE_PLAIN, "%4.0f %-7s  ", round(threads),
				   threads < 1.5 ? "thread" : "threads");
		if (!is_of_tasks(subject->profile)) {
			int site_column = page->column + name_width + 2;
			page_print(page, STYLE_PLAIN, "%s", name);
			page_pad(page, site_column, 2);
		}
		page_print(page, STYLE_PLAIN, "%s", site);
		g_autofree char *remark = remark_on(group, subject->profile);
		if (remark)
			page_print(page, STYLE_NOTE, "  %s", remark);
		page_end_line(page);
	}
	if (count > groups->rows->len)
		page_say(page, STYLE_FAINT, "and %u more (--all)", count - groups->rows->len);
}

void print_few_samples(Page *page, const Subject *subject)
{
	g_autoptr(KeyedRows) places = keyed_rows_new(sizeof(Place));
	for_each_sample (sample, subject->profile)
		if (is_ranked(subject->selection, sample))
			count_at_place(places, 0, &subject->places[sample->stack->id],
				       samples_in(sample));
	g_ptr_array_sort(places->rows, larger_place_first);
	page_end_line(page);
	page_say(page, STYLE_PLAIN, "At work, too few to rank (--all):");
	for_each (Place, place, places->rows) {
		g_autofree char *site = place_label(place);
		page_print(page, STYLE_PLAIN, "%4" PRIu64 " %-7s  %s", place->samples,
			   place->samples == 1 ? "sample" : "samples", site);
		page_end_line(page);
	}
}
