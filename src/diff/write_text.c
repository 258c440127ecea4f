#include <math.h>

#include "diff/write.h"
#include "print/labels.h"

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

void print_diff_heading(Page *page, const Diff *diff, const View *view)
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

Phrase diff_change(const Diff *diff, const DiffRow *row)
{
	return amount(diff, row->change < 0 ? "-" : row->change > 0 ? "+" : "", fabs(row->change));
}

Phrase diff_noise(const Diff *diff, const DiffRow *row)
{
	return amount(diff, "", row->noise);
}

/* A row with a few samples may only have been missed by the other run. */
const char *diff_row_fate(const DiffRow *row)
{
	if (!row->significant || (row->sides[BEFORE].samples && row->sides[AFTER].samples))
		return NULL;
	return row->sides[BEFORE].samples ? "gone" : "new";
}

char *diff_row_label(const DiffRow *row, RankKey key)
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
	page_print(page, row->significant ? STYLE_STRONG : style, "%c%8s",
		   row->significant ? ' ' : '~', diff_change(diff, row).text);
	page_print(page, style, " %7s ", diff_noise(diff, row).text);
	if (diff->seconds_compare)
		page_print(page, style, " %7s %7s ", duration(before->seconds).text,
			   duration(after->seconds).text);
	g_autofree char *label = diff_row_label(row, key);
	page_print(page, style, " %4s -> %-4s  %s", percent(before->fraction).text,
		   percent(after->fraction).text, label);
	if (diff_row_fate(row))
		page_print(page, STYLE_NOTE, "  (%s)", diff_row_fate(row));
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

const char *diff_verdict(const Diff *diff, const View *view)
{
	bool any_significant = false;
	for_each (DiffRow, row, diff->tables[view->by]->rows) {
		if (row->significant && (row->notable || view->all))
			return NULL;
		any_significant |= row->significant;
	}
	return any_significant
		       ? "No change is larger than the noise, except inside libraries (--all)."
		       : "No change is larger than the noise.";
}

static void write_table(Page *page, const Diff *diff, const View *view)
{
	const GPtrArray *rows = diff->tables[view->by]->rows;
	const char *verdict = diff_verdict(diff, view);
	if (verdict)
		page_say(page, STYLE_STRONG, "%s", verdict);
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

bool write_diff_text(const Report *report, FILE *out, GError **error)
{
	g_auto(Page) page = page_new(report->colour, report->columns);
	print_diff_heading(&page, diff_of(report), report->view);
	write_table(&page, diff_of(report), report->view);
	fputs(page.text->str, out);
	return true;
}
