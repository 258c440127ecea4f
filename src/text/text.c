/* The report for people. Its first screen must give the answer. */
#include "text/text.h"

#include "text/heading.h"
#include "text/sections.h"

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
		/* The heading says the first two, and the third only follows from the user's
		 * options.
		 */
		if (warning_is(warning, WARNING_TOO_SHORT) ||
		    warning_is(warning, WARNING_CHILDREN_LEFT_OUT) ||
		    warning_is(warning, WARNING_PARTIAL_RUN))
			continue;
		if (shown++ == 0)
			page_end_line(page);
		page_say(page, STYLE_NOTE, "Note: %s", warning->message);
	}
}

static void print_rankings(Page *page, const Subject *subject)
{
	const View *view = subject->view;
	/* What follows the table is laid out first, to learn how much room it leaves. */
	g_auto(Page) findings = page_new(page->colour, page->columns);
	print_lock_holders(&findings, subject);
	print_slowest_windows(&findings, subject);
	g_auto(Page) idle = page_new(page->colour, page->columns);
	print_idle(&idle, subject);

	if (view->by != RANK_BY_PROCESS)
		print_commands(page, subject);
	if (view->focus_glob)
		print_callers_and_callees(page, subject);
	if (subject->outline)
		print_outline(page, subject,
			      SCREEN_LINES - page->lines - findings.lines -
				      MIN(idle.lines, IDLE_LINES_ON_SCREEN));
	else
		print_ranking(page, subject);
	page_append(page, &findings);
	page_append(page, &idle);
	if (view->focus_glob)
		print_stacks(page, subject, FOCUS_STACKS_SHOWN);
}

bool write_text(const Report *report, FILE *out, GError **error)
{
	const Profile *profile = report->profile;
	g_autoptr(Selection) selection = select_samples(profile, report->view);
	g_autofree Tier *tiers = judge_frames(profile);
	g_autofree Place *places = place_stacks(profile, tiers);
	const View *view = report->view;
	bool has_outline = view->by == RANK_BY_SITE && !view->all && !view->stacks;
	g_autoptr(Outline) outline = has_outline ? outline_new(selection, tiers) : NULL;
	g_autoptr(Chains) chains = has_outline ? chains_new(outline, selection, places) : NULL;
	Subject subject = { profile, view, selection, tiers, places, outline, chains };

	g_auto(Page) page = page_new(report->colour, report->columns);
	print_wait_cycles(&page, &subject);
	print_heading(&page, &subject);
	if (selection->samples && view->stacks) {
		print_stacks(&page, &subject, STACKS_SHOWN);
	} else if (has_outline && is_too_idle_to_rank(selection, view)) {
		print_idle(&page, &subject);
		print_few_samples(&page, &subject);
	} else if (selection->samples) {
		print_rankings(&page, &subject);
	}
	print_warnings(&page, profile);
	fwrite(page.text->str, 1, page.text->len, out);
	return true;
}
