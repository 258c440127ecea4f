/* The report for people. Its first screen must give the answer. */
#include "text/text.h"

#include "analysis/leading_tasks.h"
#include "text/heading.h"
#include "text/study.h"
#include "text/tasks.h"
#include "text/values.h"

enum {
	SCREEN_LINES = 24,
	IDLE_LINES_ON_SCREEN = 4, /* the blank line, the title and two rows */
	STACKS_SHOWN = 10,
	FOCUS_STACKS_SHOWN = 3,
};

static void print_heading(Page *page, const Subject *subject)
{
	g_auto(GStrv) lines = heading_lines(subject->selection, subject->view);
	for (char **line = lines; *line; line++)
		page_say(page, line == lines ? STYLE_STRONG : STYLE_PLAIN, "%s", *line);
}

static void print_warnings(Page *page, const Profile *profile)
{
	int shown = 0;
	for_each (const Warning, warning, profile->warnings->all) {
		/* The last only follows from the user's options. */
		if (is_said_in_heading(profile, warning) ||
		    warning_is(warning, WARNING_PARTIAL_RUN))
			continue;
		if (shown++ == 0)
			page_end_line(page);
		page_say(page, STYLE_NOTE, "Note: %s", warning->message);
	}
}

/* So that a crowd that only looks busy buries nothing but itself. */
static void print_without_crowd(Page *page, const Subject *subject)
{
	View view = *subject->view;
	view.left_out = subject->outline && view.tasks ? find_crowd(subject->selection) : NULL;
	if (!view.left_out)
		return;
	g_autoptr(Study) rest = study_new(subject->profile, view);
	page_end_line(page);
	page_print(page, STYLE_PLAIN, "Without those that began in %s:", view.left_out->name);
	print_outline(page, &rest->subject, 0);
}

static void print_rankings(Page *page, const Subject *subject)
{
	const View *view = subject->view;
	/* What follows the table is laid out first, to learn how much room it leaves. */
	g_auto(Page) stalls = page_new(page->colour, page->columns);
	print_stalls(&stalls, subject);
	g_auto(Page) findings = page_new(page->colour, page->columns);
	print_lock_holders(&findings, subject);
	print_slowest_windows(&findings, subject);
	print_without_crowd(&findings, subject);
	print_unbroken_waits(&findings, subject);
	g_auto(Page) idle = page_new(page->colour, page->columns);
	print_idle(&idle, subject);

	int room = SCREEN_LINES - page->lines - stalls.lines;
	g_auto(Page) table = page_new(page->colour, page->columns);
	if (view->by != RANK_BY_PROCESS)
		print_commands(&table, subject);
	if (view->focus_glob)
		print_callers_and_callees(&table, subject);
	if (subject->outline)
		print_outline(&table, subject,
			      room - table.lines - findings.lines -
				      MIN(idle.lines, IDLE_LINES_ON_SCREEN));
	else
		print_ranking(&table, subject);
	/* A long table must not push stalls off the first screen. */
	bool table_is_first = table.lines <= room;
	page_append(page, table_is_first ? &table : &stalls);
	page_append(page, table_is_first ? &stalls : &table);
	page_append(page, &findings);
	page_append(page, &idle);
	if (view->focus_glob)
		print_stacks(page, subject, FOCUS_STACKS_SHOWN);
}

static void print_body(Page *page, const Subject *subject)
{
	if (subject->selection->samples && subject->view->stacks) {
		print_stacks(page, subject, STACKS_SHOWN);
	} else if (subject->outline && is_too_idle_to_rank(subject->selection, subject->view)) {
		print_stalls(page, subject);
		print_idle(page, subject);
		print_few_samples(page, subject);
	} else if (subject->selection->samples) {
		print_rankings(page, subject);
	}
}

static void print_threads_after_tasks(Page *page, const Subject *threads)
{
	page_end_line(page);
	page_say(page, STYLE_STRONG, "The threads:");
	g_auto(GStrv) lines = later_heading_lines(threads->selection, threads->view);
	for (char **line = lines; *line; line++)
		page_say(page, STYLE_PLAIN, "%s", *line);
	print_body(page, threads);
}

bool write_text(const Report *report, FILE *out, GError **error)
{
	g_autoptr(Study) asked = study_new(report->profile, *report->view);
	View of_tasks = *report->view;
	of_tasks.tasks = true;
	g_autoptr(Study) tasks = are_tasks_first(asked->subject.selection, report->view)
					 ? study_new(report->profile, of_tasks)
					 : NULL;
	const Subject *first = tasks ? &tasks->subject : &asked->subject;

	g_auto(Page) page = page_new(report->colour, report->columns);
	print_wait_cycles(&page, &asked->subject);
	print_heading(&page, first);
	print_crashes(&page, &asked->subject);
	print_splits(&page, &asked->subject);
	print_body(&page, first);
	if (tasks && asked->subject.selection->samples &&
	    (asked->view.stacks || !is_too_idle_to_rank(asked->subject.selection, &asked->view)))
		print_threads_after_tasks(&page, &asked->subject);
	else if (tasks)
		print_stalls(&page, &asked->subject);
	print_warnings(&page, report->profile);
	fwrite(page.text->str, 1, page.text->len, out);
	return true;
}
