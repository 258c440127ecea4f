/* Call sites: the outline, and the callers and callees of --focus. */
#include "text/sections.h"

#include <string.h>

#include "analysis/common_callers.h"
#include "print/labels.h"
#include "print/source_text.h"
#include "print/units.h"
#include "text/chain_lines.h"

enum {
	INDENT = 2,
	MIN_REMARK_OFFSET = 40,
	MAX_REMARK_OFFSET = 64,
	SOURCE_WIDTH = 96,
	MIN_SOURCE_LINES = 2,
	LINES_AROUND_ROWS = 4, /* the blank line, the titles, and a footnote that may wrap */
	NEIGHBOURS_SHOWN = 8,
	CALLERS_WIDTH = 72,
};

typedef struct {
	char *label, *remark, *source, *title, *callers;
} RowText;

static void row_text_clear(void *data)
{
	RowText *text = data;
	g_free(text->label);
	g_free(text->remark);
	g_free(text->source);
	g_free(text->title);
	g_free(text->callers);
}

/* Rows that share a line show it once, under the first. */
static guint first_row_of_line(const Outline *outline, const Frame *frame)
{
	for (guint i = 0;; i++) {
		const Frame *other = outline_row(outline, i)->site->frame;
		if (other->file == frame->file && other->line == frame->line)
			return i;
	}
}

/* A row without children is where the time goes, so the largest of those have the first claim. */
static int claims_source_first(const void *left, const void *right)
{
	const OutlineRow *a = *(OutlineRow *const *)left, *b = *(OutlineRow *const *)right;
	return a->has_children != b->has_children ? COMPARE(a->has_children, b->has_children)
						  : COMPARE(b->site->samples, a->site->samples);
}

static void add_source_lines(const Profile *profile, const Outline *outline, RowText *texts,
			     int room)
{
	g_autoptr(GPtrArray) rows = g_ptr_array_new();
	for (guint i = 0; i < outline->rows->len; i++)
		g_ptr_array_add(rows, outline_row(outline, i));
	g_ptr_array_sort(rows, claims_source_first);

	g_autoptr(SourceCache) sources = source_cache_new(profile);
	for_each (OutlineRow, row, rows) {
		const Frame *frame = row->site->frame;
		RowText *text = &texts[first_row_of_line(outline, frame)];
		if (room == 0 || text->source)
			continue;
		g_autofree char *line = frame_source_line(sources, frame);
		if (!line || strlen(g_strstrip(line)) < 2)
			continue; /* a lone brace tells nothing */
		text->source = shortened(line, SOURCE_WIDTH);
		room--;
	}
}

/* On a narrow page, what a row waits for gets its own line, and a lesser remark is dropped. */
static void print_remark(Page *page, const char *remark, bool is_needed, int column)
{
	int last_column = page->columns ? page->columns - text_width(remark) : G_MAXINT;
	bool fits = page->column + 2 <= last_column;
	if (!fits && is_needed)
		page_end_line(page);
	if (fits || is_needed) {
		page_pad(page, MIN(column, last_column), 2);
		page_print(page, STYLE_NOTE, "%s", remark);
	}
}

static void print_detail(Page *page, const char *text, Style style, int column)
{
	if (!text)
		return;
	page_pad(page, column, 0);
	page_print(page, style, "%s", text);
	page_end_line(page);
}

static void print_row(Page *page, const OutlineRow *row, const RowText *text, int remark_column)
{
	int inner_column = page->column + INDENT;
	page_print(page, row->has_children ? STYLE_PLAIN : STYLE_STRONG, "%s", text->label);
	if (text->remark)
		print_remark(page, text->remark, row->mostly.wait, remark_column);
	page_end_line(page);
	print_detail(page, text->source, STYLE_FAINT, inner_column);
	print_detail(page, text->callers, STYLE_FAINT, inner_column);
	print_detail(page, text->title, STYLE_NOTE, inner_column);
}

static void print_chain(Page *page, const Subject *subject, const GArray *lines, int left,
			int remark_column)
{
	for (guint i = 0; i < lines->len; i++) {
		const ChainLine *line = &g_array_index(lines, ChainLine, i);
		g_autofree char *remark = line->remark ? printable(line->remark) : NULL;
		page_print(page, STYLE_PLAIN, "%5s",
			   percent(share_of(subject->selection, line->samples)).text);
		page_pad(page, left + INDENT * line->depth, 0);
		page_print(page, STYLE_PLAIN, "%s", line->text);
		if (remark)
			print_remark(page, remark, true, remark_column);
		page_end_line(page);
	}
}

/* It says no more than the rows above it leave unsaid. */
static char *row_label(const Outline *outline, guint index)
{
	const OutlineRow *row = outline_row(outline, index);
	const Frame *caller = row->named_caller;
	for (uint32_t indent = row->indent, i = index; caller && indent > 0 && i-- > 0;) {
		const OutlineRow *outer = outline_row(outline, i);
		if (outer->indent >= indent)
			continue;
		indent = outer->indent;
		if ((outer->named_caller ?: outer->site->frame)->function == caller->function)
			caller = NULL;
	}
	const Module *known = index ? row[-1].site->frame->module : NULL;
	return under_caller(caller, site_label_within(row->site->frame, row->site->callee, known));
}

/* A wait that has no source line and leads to nobody is explained only by the work it is in. */
static char *callers_label(const Subject *subject, const OutlineRow *row)
{
	WaitKind wait = row->mostly.wait;
	if (row->site->frame->line || subject->selection->includes_idle ||
	    (wait != WAIT_FUTEX && wait != WAIT_EVENT && wait != WAIT_POLL))
		return NULL;
	g_autoptr(GPtrArray) callers =
		find_common_callers(subject->outline, row, subject->selection, subject->tiers);
	g_autoptr(GString) label = g_string_new(NULL);
	for_each (char, function, callers)
		if (label->len < CALLERS_WIDTH)
			g_string_append_printf(label, "%s %s", label->len ? " <" : "under",
					       function);
	return label->len ? shortened(label->str, 2 * CALLERS_WIDTH) : NULL;
}

static void print_footnote(Page *page, const Outline *outline)
{
	g_autoptr(GString) note = g_string_new(NULL);
	if (outline->rows->len > 1)
		g_string_append(note, "A row includes what it calls, so rows overlap. ");
	bool all_small = outline->largest_left_out < outline->threshold;
	if (outline->left_out)
		g_string_append_printf(
			note, "%s%s%s %s left out (--all).",
			counted(outline->left_out, all_small ? "row" : "lesser row").text,
			all_small ? " under " : "",
			all_small ? percent(outline->threshold).text : "",
			outline->left_out == 1 ? "is" : "are");
	if (note->len)
		page_say(page, STYLE_FAINT, "%s", g_strchomp(note->str));
}

void print_outline(Page *page, const Subject *subject, int lines_left)
{
	const Outline *outline = subject->outline;
	if (!outline->rows->len) {
		page_end_line(page);
		page_say(
			page, STYLE_PLAIN,
			"No call site stands out: the largest has %s. Take more shots, or try --by function.",
			percent(outline->largest_left_out).text);
		return;
	}
	g_autoptr(GArray) all_texts = g_array_new(FALSE, TRUE, sizeof(RowText));
	g_array_set_clear_func(all_texts, row_text_clear);
	RowText *texts = (RowText *)g_array_set_size(all_texts, outline->rows->len)->data;
	g_autoptr(ChainLines) chains = chain_lines_new(subject, outline, subject->chains);
	int remark_offset = MIN_REMARK_OFFSET, lines = (int)outline->rows->len + chains->count;
	for (guint i = 0; i < outline->rows->len; i++) {
		const OutlineRow *row = outline_row(outline, i);
		texts[i].label = row_label(outline, i);
		texts[i].remark = chains->remarks[i] ? printable(chains->remarks[i]) : NULL;
		texts[i].title = title_label(&row->mostly);
		if (i == 0 && !chains->of_row[i]->len)
			texts[i].callers = callers_label(subject, row);
		lines += (texts[i].title != NULL) + (texts[i].callers != NULL);
		int end = INDENT * (int)row->indent + text_width(texts[i].label) + 2;
		if (texts[i].remark && end <= MAX_REMARK_OFFSET)
			remark_offset = MAX(remark_offset, end);
	}
	add_source_lines(subject->profile, outline, texts,
			 MAX(lines_left - LINES_AROUND_ROWS - lines, MIN_SOURCE_LINES));

	print_share_titles(page, subject);
	int left = page->column;
	page_say(page, STYLE_FAINT, "call site");
	for (guint i = 0; i < outline->rows->len; i++) {
		const OutlineRow *row = outline_row(outline, i);
		print_share(page, subject, row->site->samples, true);
		page_pad(page, left + INDENT * (int)row->indent, 0);
		print_row(page, row, &texts[i], left + remark_offset);
		print_chain(page, subject, chains->of_row[i], left + INDENT * (int)row->indent,
			    left + remark_offset);
	}
	print_footnote(page, outline);
}

/* A function that calls itself is not listed as its own caller. */
static bool is_neighbour(const RankedRow *site, const char *glob, bool callers)
{
	if (function_matches(glob, site->frame))
		return !callers;
	return callers && is_caller(site->frame, site->callee) &&
	       function_matches(glob, site->callee);
}

static void print_neighbours(Page *page, const Subject *subject, const Ranking *sites, bool callers)
{
	const char *glob = subject->view->focus_glob;
	uint32_t count = 0;
	for_each (RankedRow, site, sites->rows) {
		if (!is_neighbour(site, glob, callers))
			continue;
		if (count++ == 0) {
			print_share_titles(page, subject);
			page_say(page, STYLE_FAINT,
				 callers ? "callers of %s" : "callees and lines of %s", glob);
		}
		if (count > NEIGHBOURS_SHOWN && !subject->view->all)
			continue;
		g_autofree char *label = site_label(site->frame, site->callee);
		print_share(page, subject, site->samples, true);
		page_print(page, STYLE_PLAIN, "%s", label);
		page_end_line(page);
	}
	if (count > NEIGHBOURS_SHOWN && !subject->view->all)
		page_say(page, STYLE_FAINT, "and %u more (--all)", count - NEIGHBOURS_SHOWN);
}

void print_callers_and_callees(Page *page, const Subject *subject)
{
	g_autoptr(Ranking) sites = rank(subject->selection, RANK_BY_SITE);
	print_neighbours(page, subject, sites, true);
	print_neighbours(page, subject, sites, false);
}
