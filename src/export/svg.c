/* A flame graph as one picture, with the root on top. Where its script does not run, as in a
 * ticket, it has one width, for which its texts are cut. Positions are percentages, so the script
 * can fit it to any other. */
#include <inttypes.h>

#include "export/export.h"
#include "export/flame.h"
#include "print/assets.h"
#include "print/units.h"
#include "text/study.h"

/* svg.js has the same margins. */
enum { WIDTH = 1200, MARGIN = 12, LABEL_MARGIN = 4, SHORTEST_LABEL = 8 };
enum {
	ROW_HEIGHT = 20,
	LINE_HEIGHT = 18,
	FONT_SIZE = 12,
	HEADING_SIZE = 16,
	MOST_ALARM_LINES = 11
};
/* Of a column, in a monospaced font of size 1 */
static const double COLUMN_WIDTH = 0.61;
/* A box with less than one in so many samples is left out, which bounds the size of a row. */
enum { MOST_BOXES_IN_A_ROW = 2000 };

typedef struct {
	const FlameLabel *label;
	uint32_t row;
	uint64_t start, samples;
} Box;

typedef struct {
	GArray *boxes;
	uint32_t rows;
	bool left_some_out;
} Layout;

/* Ends the boxes from `depth` down, which the next path does not share. */
static void close_boxes(Layout *layout, GArray *open, uint32_t depth, uint64_t end, uint64_t total)
{
	for (guint i = depth; i < open->len; i++) {
		Box box = g_array_index(open, Box, i);
		box.samples = end - box.start;
		if ((double)box.samples * MOST_BOXES_IN_A_ROW < (double)total) {
			layout->left_some_out = true;
			continue;
		}
		layout->rows = MAX(layout->rows, box.row + 1);
		g_array_append_val(layout->boxes, box);
	}
	g_array_set_size(open, depth);
}

static Layout lay_out(const Flame *flame)
{
	static const FlameLabel everything = { "all" };
	Layout layout = { g_array_new(FALSE, FALSE, sizeof(Box)), 1 };
	Box root = { &everything, 0, 0, flame->samples };
	if (flame->samples)
		g_array_append_val(layout.boxes, root);

	g_autoptr(GArray) open = g_array_new(FALSE, FALSE, sizeof(Box));
	const FlamePath *previous = NULL;
	uint64_t position = 0;
	for_each (FlamePath, path, flame->paths) {
		uint32_t shared = previous ? flame_shared_depth(previous, path) : 0;
		close_boxes(&layout, open, shared, position, flame->samples);
		for (uint32_t i = shared; i < path->depth; i++) {
			Box box = { path->labels[i], i + 1, position };
			g_array_append_val(open, box);
		}
		position += path->samples;
		previous = path;
	}
	close_boxes(&layout, open, 0, position, flame->samples);
	return layout;
}

static char *xml_text(const char *text)
{
	g_autofree char *shown = drawable(text);
	return g_markup_escape_text(shown, -1);
}

static char *fitted_xml_text(const char *text, double width, int font_size)
{
	int columns = (int)(width / (COLUMN_WIDTH * font_size));
	g_autofree char *shown = drawable(text);
	g_autofree char *cut = columns >= MIN(SHORTEST_LABEL, text_width(shown))
				       ? shortened(shown, columns)
				       : g_strdup("");
	return g_markup_escape_text(cut, -1);
}

static void write_box(FILE *out, const Box *box, uint64_t total, const Tier *tiers, int top)
{
	enum { SHADES = 3 };
	g_autofree char *name = xml_text(box->label->text);
	char x[G_ASCII_DTOSTR_BUF_SIZE], width[sizeof x];
	double share = (double)box->samples / (double)total;
	g_autofree char *label = fitted_xml_text(
		box->label->text, share * (WIDTH - 2 * MARGIN) - 2 * LABEL_MARGIN, FONT_SIZE);
	g_autofree char *percentage = xml_text(percent(share).text);
	g_ascii_formatd(x, sizeof x, "%.6f", 100.0 * (double)box->start / (double)total);
	g_ascii_formatd(width, sizeof width, "%.6f", 100 * share);
	fprintf(out,
		"<svg class='box %s shade%u' x='%s%%' y='%" PRIu64 "' width='%s%%' height='%d'"
		" data-start='%" PRIu64 "' data-samples='%" PRIu64 "'>"
		"<title>%s: %s, %s</title>"
		"<rect width='100%%' height='100%%'/><text x='%d' y='14'>%s</text></svg>\n",
		frame_origin(box->label->frame, tiers), g_str_hash(name) % SHADES, x,
		top + (uint64_t)box->row * ROW_HEIGHT, width, ROW_HEIGHT, box->start, box->samples,
		name, counted(box->samples, "sample").text, percentage, LABEL_MARGIN, label);
}

/* Returns the height of the next. Each is short, or says what matters at its ends. */
static int64_t add_line(GString *lines, const char *kind, int64_t y, const char *text)
{
	int size = g_str_equal(kind, "heading") ? HEADING_SIZE : FONT_SIZE;
	g_autofree char *whole = xml_text(text);
	g_autofree char *cut = fitted_xml_text(text, WIDTH - 2 * MARGIN, size);
	g_string_append_printf(lines,
			       "<g class='line %s'><title>%s</title><text x='%d' y='%" PRId64
			       "'>%s</text></g>\n",
			       kind, whole, MARGIN, y, cut);
	return y + LINE_HEIGHT;
}

static int64_t add_deadlocks(GString *lines, int64_t y, const Report *report)
{
	View view = *report->view;
	view.tasks = false;
	view.all = true;
	g_autoptr(Study) threads = study_new(report->profile, view);
	g_auto(Page) page = page_new(false, 0);
	print_wait_cycles(&page, &threads->subject);
	g_auto(GStrv) said = g_strsplit(g_strchomp(page.text->str), "\n", -1);
	for (int i = 0; said[i] && i <= MOST_ALARM_LINES; i++)
		y = add_line(lines, "alarm", y,
			     i < MOST_ALARM_LINES ? said[i] : "The text report has the rest.");
	return y;
}

/* Returns the height at which the boxes begin. */
static int add_header(GString *lines, const Report *report, const Flame *flame, const char *title)
{
	const Profile *profile = as_viewed(report->profile, report->view);
	g_autofree char *amount =
		g_strdup_printf("%s in %s.", counted(flame->samples, "ranked sample").text,
				counted(profile->summary.shots, "shot").text);
	int64_t y = add_line(lines, "heading", MARGIN + HEADING_SIZE, title) + LABEL_MARGIN;
	y = add_deadlocks(lines, y, report);
	y = add_line(lines, "caption", y, amount);
	y = add_line(lines, "caption", y, "Width is wall-clock time, running or waiting.");
	y = add_line(lines, "hint", y, "Open this file in a browser to zoom and search.");
	return (int)y - LINE_HEIGHT / 2;
}

bool write_svg(const Report *report, FILE *out, GError **error)
{
	g_autoptr(Flame) flame = flame_new(report);
	g_autofree Tier *tiers = judge_frames(as_viewed(report->profile, report->view));
	Layout layout = lay_out(flame);
	g_autofree char *command = run_title(report->profile);
	g_autofree char *title = xml_text(command);
	g_autoptr(GString) lines = g_string_new(NULL);
	int top = add_header(lines, report, flame, command);
	int64_t height = top + (int64_t)layout.rows * ROW_HEIGHT + MARGIN;
	if (layout.left_some_out)
		height = add_line(lines, "caption", height + LABEL_MARGIN,
				  "Boxes under 0.05% are left out.");

	fprintf(out,
		"<?xml version='1.0' encoding='UTF-8'?>\n"
		"<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%" PRId64
		"' viewBox='0 0 %d %" PRId64 "'>\n"
		"<title>%s</title>\n<style><![CDATA[\n%s]]></style>\n"
		"<rect id='paper' width='100%%' height='100%%'/>\n%s<svg x='1%%' width='98%%'>\n",
		WIDTH, height, WIDTH, height, title, asset_named("svg.css"), lines->str);
	for (guint i = 0; i < layout.boxes->len; i++)
		write_box(out, &g_array_index(layout.boxes, Box, i), flame->samples, tiers, top);
	fprintf(out, "</svg>\n<script><![CDATA[\n%s%s]]></script>\n</svg>\n", asset_named("fit.js"),
		asset_named("svg.js"));
	g_array_unref(layout.boxes);
	return true;
}
