/* What the live view shows. The ranking is the text report itself. */
#include <stdlib.h>

#include "analysis/rank.h"
#include "cli/cli.h"
#include "cli/top.h"
#include "print/units.h"
#include "text/text.h"

static const char help[] =
	"  b, Tab, 1-6   rank by site, line, function, module, thread or process (--by)\n"
	"  i             rank idle samples too (--idle)\n"
	"  c             rank only running samples (--cpu)\n"
	"  w             whole stacks (--stacks)\n"
	"  a             all rows, nothing folded (--all)\n"
	"  t             pick a thread (--thread)\n"
	"  f, /          focus on a function: its callers and callees (--focus)\n"
	"  Esc           go back; on the ranking, drop the thread and the focus\n"
	"\n"
	"  arrows, j, k, PgUp, PgDn, Home, End   scroll\n"
	"\n"
	"  p, Space      pause the picture; sampling goes on\n"
	"  r             reset: forget the shots so far\n"
	"  s             save; the ending chooses the format, as with -o\n"
	"  o             the launched program's output\n"
	"  ?, h          this help\n"
	"  q             quit and print the report; the target runs on\n";

static char *report_text(const Top *top)
{
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	write_text(&(Report){ top->profile, top->view, wants_colour(stdout), screen_columns() },
		   out, NULL);
	fclose(out);
	return text;
}

static void add_thread_line(Top *top, GString *text, const ProfileThread *thread, double fraction)
{
	g_autofree char *name = printable(thread->name ? thread->name : "");
	g_string_append_printf(text, "%5s  %7d  %s", percent(fraction).text, thread->tid, name);
	if (top->profile->processes->len > 1)
		g_string_append_printf(text, "  (pid %d)", thread->process->pid);
	g_string_append_c(text, '\n');
	g_array_append_val(top->tids, thread->tid);
}

/* The busiest first, then those with no ranked sample. */
static char *threads_text(Top *top)
{
	View view = { .idle = top->view->idle, .cpu = top->view->cpu };
	g_autoptr(Selection) selection = select_samples(top->profile, &view);
	g_autoptr(Ranking) ranking = rank(selection, RANK_BY_THREAD);
	g_autofree bool *is_listed = g_new0(bool, top->profile->threads->len);
	GString *text = g_string_new("       all threads\n");
	g_array_set_size(top->tids, 1);
	for_each (RankedRow, row, ranking->rows) {
		add_thread_line(top, text, row->thread, row->fraction);
		is_listed[row->thread->id] = true;
	}
	for_each (ProfileThread, thread, top->profile->threads)
		if (!is_listed[thread->id])
			add_thread_line(top, text, thread, 0);
	return g_string_free(text, FALSE);
}

static char *output_text(const Top *top)
{
	if (top->output.fd < 0)
		return g_strdup("Only a launched program's output is shown here.");
	g_autofree char *tail = program_output_tail(&top->output);
	return g_strdup(*tail ? tail
			      : "Nothing yet. A program may hold its output back in a buffer.");
}

static char *page_text(Top *top)
{
	switch (top->page) {
	case PAGE_THREADS:
		return threads_text(top);
	case PAGE_OUTPUT:
		return output_text(top);
	case PAGE_HELP:
		return g_strdup(help);
	default:
		return top->profile->summary.shots ? report_text(top)
						   : g_strdup("Waiting for the first shot.");
	}
}

static void describe_view(GString *title, const View *view)
{
	g_string_append_printf(title, "%s%s", view->stacks ? "whole stacks" : "by ",
			       view->stacks ? "" : rank_key_names[view->by]);
	g_string_append(title, view->idle ? ", with idle" : view->cpu ? ", running only" : "");
	g_string_append(title, view->all ? ", all rows" : "");
	if (view->thread_glob)
		g_string_append_printf(title, ", thread %s", view->thread_glob);
	if (view->focus_glob)
		g_string_append_printf(title, ", focus %s", view->focus_glob);
}

static char *title_text(const Top *top, int lines)
{
	static const char *const titles[] = {
		[PAGE_THREADS] = "pick a thread",
		[PAGE_OUTPUT] = "the program's output",
		[PAGE_HELP] = "keys",
	};
	g_autoptr(GString) title = g_string_new(" stackshot top | ");
	if (top->ended || top->paused)
		g_string_append(title, top->ended ? "ENDED | " : "PAUSED | ");
	if (top->page == PAGE_REPORT)
		describe_view(title, top->view);
	else
		g_string_append(title, titles[top->page]);
	if (lines > screen_body_lines())
		g_string_append_printf(title, " | lines %d-%d of %d", top->first_line + 1,
				       top->first_line + screen_body_lines(), lines);
	return printable(title->str);
}

static char *foot_text(const Top *top)
{
	if (top->prompt == PROMPT_REPLACE)
		return g_strdup_printf("Replace %s? (y/n) ", top->typed->str);
	if (top->prompt)
		return g_strconcat(top->prompt == PROMPT_SAVE ? "Save as: "
							      : "Focus on (a function or a glob): ",
				   top->typed->str, NULL);
	if (top->notice)
		return g_strconcat(" ", top->notice, NULL);
	if (top->page == PAGE_THREADS)
		return g_strdup(" Up, Down move  Enter pick  Esc back  q quit");
	if (top->page != PAGE_REPORT)
		return g_strdup(" Esc back  q quit");
	return g_strconcat(" q quit  ? help  b by  t thread  f focus  p pause  r reset  s save",
			   top->output.fd < 0 ? "" : "  o output", NULL);
}

static void keep_within_page(Top *top, int lines)
{
	int height = screen_body_lines();
	top->chosen_line = CLAMP(top->chosen_line, 0, MAX(lines - 1, 0));
	if (top->page == PAGE_THREADS)
		top->first_line =
			CLAMP(top->first_line, top->chosen_line - height + 1, top->chosen_line);
	top->first_line = CLAMP(top->first_line, 0, MAX(lines - height, 0));
	top->follows_end = top->page == PAGE_OUTPUT && top->first_line + height >= lines;
}

void top_draw(Top *top)
{
	if (!top->lines) {
		g_autofree char *text = page_text(top);
		top->lines = g_strsplit(g_strchomp(text), "\n", -1);
		if (top->follows_end)
			top->first_line = INT_MAX;
	}
	int lines = (int)g_strv_length(top->lines);
	keep_within_page(top, lines);
	g_autofree char *title = title_text(top, lines);
	g_autofree char *raw_foot = foot_text(top);
	g_autofree char *foot = printable(raw_foot);
	screen_draw(&(Picture){
		.title = title,
		.foot = foot,
		.lines = top->lines,
		.first_line = top->first_line,
		.first_column = top->first_column,
		.chosen_line = top->page == PAGE_THREADS ? top->chosen_line : -1,
		.is_typing = top->prompt,
	});
}
