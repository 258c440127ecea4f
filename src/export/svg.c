/* A flame graph as one picture, with the root on top. Positions are percentages, so it fits any
 * width, and it needs its script only for zooming and searching. */
#include <inttypes.h>

#include "export/export.h"
#include "export/flame.h"
#include "print/assets.h"
#include "print/units.h"

enum { ROW_HEIGHT = 20, HEADER_HEIGHT = 60, FOOTER_HEIGHT = 12 };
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

static void write_box(FILE *out, const Box *box, uint64_t total, const Tier *tiers)
{
	enum { SHADES = 3 };
	g_autofree char *name = xml_text(box->label->text);
	char x[G_ASCII_DTOSTR_BUF_SIZE], width[sizeof x];
	double share = (double)box->samples / (double)total;
	g_autofree char *percentage = xml_text(percent(share).text);
	g_ascii_formatd(x, sizeof x, "%.6f", 100.0 * (double)box->start / (double)total);
	g_ascii_formatd(width, sizeof width, "%.6f", 100 * share);
	fprintf(out,
		"<svg class='box %s shade%u' x='%s%%' y='%" PRIu64 "' width='%s%%' height='%d'"
		" data-start='%" PRIu64 "' data-samples='%" PRIu64 "'>"
		"<title>%s: %s, %s</title>"
		"<rect width='100%%' height='100%%'/><text x='5' y='14'>%s</text></svg>\n",
		frame_origin(box->label->frame, tiers), g_str_hash(name) % SHADES, x,
		HEADER_HEIGHT + (uint64_t)box->row * ROW_HEIGHT, width, ROW_HEIGHT, box->start,
		box->samples, name, counted(box->samples, "sample").text, percentage, name);
}

static void write_header(FILE *out, const Profile *profile, const Flame *flame,
			 const Layout *layout)
{
	g_autofree char *command = run_title(profile);
	g_autofree char *title = xml_text(command);
	fprintf(out,
		"<?xml version='1.0' encoding='UTF-8'?>\n"
		"<svg xmlns='http://www.w3.org/2000/svg' width='100%%' height='%" PRIu64 "'>\n"
		"<title>%s</title>\n<style><![CDATA[\n%s]]></style>\n"
		"<rect id='paper' width='100%%' height='100%%'/>\n"
		"<text id='heading' x='12' y='26'>%s</text>\n"
		"<text id='caption' x='12' y='46'>%s in %s."
		" Width is wall-clock time, running or waiting.%s</text>\n",
		HEADER_HEIGHT + (uint64_t)layout->rows * ROW_HEIGHT + FOOTER_HEIGHT, title,
		asset_named("svg.css"), title, counted(flame->samples, "ranked sample").text,
		counted(profile->summary.shots, "shot").text,
		layout->left_some_out ? " Boxes under 0.05% are left out." : "");
}

bool write_svg(const Report *report, FILE *out, GError **error)
{
	g_autoptr(Flame) flame = flame_new(report);
	g_autofree Tier *tiers = judge_frames(as_viewed(report->profile, report->view));
	Layout layout = lay_out(flame);
	write_header(out, report->profile, flame, &layout);
	fputs("<svg x='1%' width='98%'>\n", out);
	for (guint i = 0; i < layout.boxes->len; i++)
		write_box(out, &g_array_index(layout.boxes, Box, i), flame->samples, tiers);
	fprintf(out, "</svg>\n<script><![CDATA[\n%s]]></script>\n</svg>\n", asset_named("svg.js"));
	g_array_unref(layout.boxes);
	return true;
}
