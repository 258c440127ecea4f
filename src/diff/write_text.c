#include <math.h>

#include "diff/write.h"
#include "print/labels.h"
#include "print/page.h"
#include "print/units.h"

enum { MOST_CHANGES = 15, MOST_UNCHANGED = 5, MODULE_WIDTH = 60 };

static void write_run(Page *page, const char *title, const DiffRun *run)
{
	const Summary *summary = &run->profile->summary;
	g_autofree char *name = command_name(summary->command);
	g_autoptr(GString) line = g_string_new(name);
	if (summary->runs > 1)
		g_string_append_printf(line, " (mean of %u runs)", summary->runs);
	else if (summary->exit_code >= 0)
		g_string_append_printf(line, " (exit %d)", summary->exit_code);
	else if (summary->pid > 0)
		g_string_append_printf(line, " (pid %d)", summary->pid);
	g_string_append_printf(line, ": %s", duration(run->wall_seconds).text);
	if (run->cpu_seconds >= 0)
		g_string_append_printf(line, ", %s of CPU", duration(run->cpu_seconds).text);
	g_string_append_printf(line, ", %s", counted(summary->shots, "shot").text);
	const WindowSummary *windows = &run->profile->window_summary;
	if (windows->counts[WINDOW_KEPT] && windows->median_seconds >= 0)
		g_string_append_printf(line, ", median window %s",
				       duration(windows->median_seconds).text);
	page_say(page, STYLE_PLAIN, "%-7s %s", title, line->str);
}

static void write_total_change(Page *page, const Diff *diff)
{
	double before = diff->runs[BEFORE].wall_seconds, after = diff->runs[AFTER].wall_seconds;
	if (!diff->seconds_compare || before <= 0)
		return;
	bool is_noise = fabs(after - before) <= RUN_TO_RUN_NOISE * MAX(before, after);
	page_say(page, STYLE_STRONG, "The run takes %s %s (%+.0f%%)%s.",
		 duration(fabs(after - before)).text, after > before ? "more" : "less",
		 100 * (after - before) / before,
		 is_noise ? ", which is as little as equal runs differ" : "");
}

static void write_heading(Page *page, const Diff *diff, const View *view)
{
	write_run(page, "before", &diff->runs[BEFORE]);
	write_run(page, "after", &diff->runs[AFTER]);
	write_total_change(page, diff);
	if (view->cpu || view->thread_glob || view->focus_glob)
		page_say(page, STYLE_PLAIN, "The view leaves %s and %s to compare.",
			 counted(diff->runs[BEFORE].selection->samples, "sample").text,
			 counted(diff->runs[AFTER].selection->samples, "sample").text);
	for_each (const Warning, warning, diff->warnings->all)
		page_say(page, STYLE_NOTE, "Note: %s.", warning->message);
}

static Phrase amount(const Diff *diff, const char *sign, double size)
{
	Phrase phrase;
	if (diff->seconds_compare)
		g_snprintf(phrase.text, sizeof phrase.text, "%s%s", sign, duration(size).text);
	else
		g_snprintf(phrase.text, sizeof phrase.text, "%s%.0f pt", sign, 100 * size);
	return phrase;
}

static char *row_label(const DiffRow *row, RankKey key)
{
	if (key == RANK_BY_MODULE)
		return shortened(row->name, MODULE_WIDTH);
	Frame frame = *diff_row_frame(row), callee = { .function = row->callee };
	frame.function = row->name;
	frame.offset = NO_ADDRESS; /* a row covers them all */
	return key == RANK_BY_SITE ? site_label(&frame, row->callee ? &callee : NULL)
				   : function_label(&frame);
}

static void write_row(Page *page, const Diff *diff, const DiffRow *row, RankKey key)
{
	const DiffSide *before = &row->sides[BEFORE], *after = &row->sides[AFTER];
	Style style = row->significant ? STYLE_PLAIN : STYLE_FAINT;
	const char *sign = row->change < 0 ? "-" : row->change > 0 ? "+" : "";
	page_print(page, row->significant ? STYLE_STRONG : style, "%c%8s",
		   row->significant ? ' ' : '~', amount(diff, sign, fabs(row->change)).text);
	page_print(page, style, " %7s ", amount(diff, "", row->noise).text);
	if (diff->seconds_compare)
		page_print(page, style, " %7s %7s ", duration(before->seconds).text,
			   duration(after->seconds).text);
	g_autofree char *label = row_label(row, key);
	page_print(page, style, " %4s -> %-4s  %s", percent(before->fraction).text,
		   percent(after->fraction).text, label);
	/* A row with a few samples may only have been missed by the other run. */
	if (row->significant && (!before->samples || !after->samples))
		page_print(page, STYLE_NOTE, "  (%s)", before->samples ? "gone" : "new");
	page_end_line(page);
}

/* Returns how many rows it wrote. */
static guint write_rows(Page *page, const Diff *diff, const View *view, bool significant)
{
	guint wanted = 0, most = view->all     ? G_MAXUINT
				 : significant ? MOST_CHANGES
					       : MOST_UNCHANGED;
	for_each (DiffRow, row, diff->tables[view->by]->rows)
		if (row->significant == significant && (row->notable || view->all) &&
		    wanted++ < most)
			write_row(page, diff, row, view->by);
	if (significant && wanted > most)
		page_say(page, STYLE_PLAIN, "  and %s",
			 counted(wanted - most, "smaller change").text);
	return MIN(wanted, most);
}

static void write_table(Page *page, const Diff *diff, const View *view)
{
	const GPtrArray *rows = diff->tables[view->by]->rows;
	bool any_significant = false, any_notable = false;
	for_each (DiffRow, row, rows) {
		any_significant |= row->significant;
		any_notable |= row->significant && (row->notable || view->all);
	}
	if (!any_notable)
		page_say(page, STYLE_STRONG, "No change is larger than the noise%s.",
			 any_significant ? ", except inside libraries (--all)" : "");
	page_end_line(page);
	page_print(page, STYLE_STRONG, "%9s %7s %s %9s     %s", "change", "noise",
		   diff->seconds_compare ? "  before   after " : "", "share",
		   view->by == RANK_BY_SITE ? "call site" : rank_key_names[view->by]);
	page_end_line(page);

	guint changes = write_rows(page, diff, view, true);
	guint others = write_rows(page, diff, view, false);
	page_say(page, STYLE_FAINT, "A row includes what it calls.%s%s",
		 others ? " ~ marks a change within sampling noise." : "",
		 diff->seconds_compare ? "" : " pt is percentage points.");
	if (changes + others < rows->len)
		page_say(page, STYLE_FAINT,
			 "Left out (--all): %s, small, inside libraries, or repeating a row above.",
			 counted(rows->len - changes - others, "row").text);
}

void write_diff_text(const Diff *diff, const View *view, bool colour, int columns, FILE *out)
{
	g_auto(Page) page = page_new(colour, columns);
	write_heading(&page, diff, view);
	write_table(&page, diff, view);
	fputs(page.text->str, out);
}
