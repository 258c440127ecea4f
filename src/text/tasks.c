#include "text/tasks.h"

#include <inttypes.h>
#include <math.h>

#include "analysis/idle_tasks.h"
#include "analysis/leading_tasks.h"
#include "print/labels.h"
#include "print/units.h"

enum { UNBROKEN_SHOWN = 4 };

const char *task_noun(const Stack *stack)
{
	return is_of_asyncio(stack) ? "task" : "goroutine";
}

static Phrase whole_number(const Profile *tasks, uint64_t samples)
{
	return grouped(llround(MAX(per_shot(tasks, samples), samples > 0)));
}

void describe_tasks(GString *line, const Profile *tasks)
{
	uint64_t at_work = 0, stuck = 0, ready = 0, listed = 0, idle = 0;
	const Stack *typical = profile_sample(tasks, 0)->stack;
	for_each_sample (sample, tasks) {
		if (!sample->idle)
			at_work += samples_in(sample);
		else if (sample->is_unbroken)
			listed += samples_in(sample);
		else
			idle += samples_in(sample);
		stuck += !sample->idle && sample->is_unbroken ? samples_in(sample) : 0;
		ready += sample->state == STATE_RUNNING && sample->reason ? samples_in(sample) : 0;
		typical = is_of_asyncio(sample->stack) ? sample->stack : typical;
	}
	if (at_work && stuck == at_work) {
		g_string_append_printf(
			line,
			"No %s was at work: %s in one wait throughout, which is rest or a hang, and %s idle.",
			task_noun(typical), whole_number(tasks, stuck).text,
			whole_number(tasks, idle).text);
		return;
	}
	if (tasks->summary.shots == 1)
		g_string_append_printf(line, "%s at work",
				       counted(at_work, task_noun(typical)).text);
	else
		g_string_append_printf(line, "%s %ss at work on average",
				       mean_number(per_shot(tasks, at_work)).text,
				       task_noun(typical));
	if (2 * stuck > at_work)
		g_string_append_printf(line, " (%s in one wait throughout)",
				       whole_number(tasks, stuck).text);
	else if (per_shot(tasks, ready) >= 1)
		g_string_append_printf(line, " (%s ready to run)", whole_number(tasks, ready).text);
	if (listed)
		g_string_append_printf(line, ", %s waiting throughout",
				       whole_number(tasks, listed).text);
	g_string_append_printf(line, ", %s idle.", whole_number(tasks, idle).text);
}

typedef struct {
	Place place;
	const char *reason;
	uint64_t first_shot, at_first, last_shot, at_last;
} Unbroken;

static void add_unbroken(KeyedRows *waits, const Subject *subject, const Sample *sample)
{
	Unbroken *wait =
		count_at_place(waits, 0, &subject->places[sample->stack->id], samples_in(sample));
	if (!wait->at_first)
		wait->first_shot = sample->shot;
	wait->reason = sample->reason;
	wait->at_first += sample->shot == wait->first_shot ? sample->tasks : 0;
	if (end_shot(sample) > wait->last_shot)
		wait->at_last = 0;
	wait->last_shot = MAX(wait->last_shot, end_shot(sample));
	wait->at_last += end_shot(sample) == wait->last_shot ? sample->tasks : 0;
}

void print_unbroken_waits(Page *page, const Subject *subject)
{
	g_autoptr(KeyedRows) waits = keyed_rows_new(sizeof(Unbroken));
	for_each_sample (sample, subject->profile)
		if (sample->is_unbroken && is_left_idle(subject->selection, sample))
			add_unbroken(waits, subject, sample);
	g_ptr_array_sort(waits->rows, larger_place_first);
	guint shown = 0;
	for_each (Unbroken, wait, waits->rows) {
		if (shown == UNBROKEN_SHOWN && !subject->view->all) {
			page_say(page, STYLE_FAINT, "and %u more (--all)",
				 waits->rows->len - shown);
			return;
		}
		if (shown++ == 0) {
			page_end_line(page);
			page_say(page, STYLE_PLAIN, "Waiting throughout, not ranked (--idle):");
		}
		g_autofree char *site = place_label(&wait->place),
				*reason = printable(wait->reason ?: "");
		page_print(page, STYLE_PLAIN, "%7s  %s", grouped(wait->at_last).text, site);
		page_print(page, STYLE_NOTE, "  %s", reason);
		if (wait->at_last > wait->at_first)
			page_print(page, STYLE_NOTE, "; grew from %s",
				   grouped(wait->at_first).text);
		page_end_line(page);
	}
}
