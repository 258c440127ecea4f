/* What assets/diff.js reads. */
#include "diff/write.h"
#include "export/export.h"
#include "html/html_data.h"

static json_t *side_value(const Diff *diff, const DiffSide *side)
{
	return json_pack("{sI sf so}", "samples", (json_int_t)side->samples, "share",
			 side->fraction, "time",
			 text_value(diff->seconds_compare ? duration(side->seconds).text : NULL));
}

static json_t *row_value(const Diff *diff, const DiffRow *row, json_t *name)
{
	const char *trend = !row->significant ? "noise" : row->change > 0 ? "slower" : "faster";
	return json_pack("{so ss ss ss ss? sb so so}", "name", name, "change",
			 diff_change(diff, row).text, "noise", diff_noise(diff, row).text, "trend",
			 trend, "fate", diff_row_fate(row), "notable", row->notable, "before",
			 side_value(diff, &row->sides[BEFORE]), "after",
			 side_value(diff, &row->sides[AFTER]));
}

static void write_table(JsonWriter *writer, const Diff *diff, RankKey key)
{
	table_begin(writer, rank_key_names[key]);
	for_each (DiffRow, row, diff->tables[key]->rows) {
		json_t *value = row_value(diff, row, taken_value(diff_row_label(row, key)));
		json_object_set_new(value, "fn",
				    shown_value(key == RANK_BY_MODULE ? NULL : row->name));
		table_row(writer, value);
	}
	table_end(writer);
}

static void write_boxes(JsonWriter *writer, const Diff *diff)
{
	g_autoptr(GArray) boxes = diff_boxes(diff);
	table_begin(writer, "boxes");
	for (guint i = 0; i < boxes->len; i++) {
		const DiffBox *box = &g_array_index(boxes, DiffBox, i);
		json_t *name = box->thin_boxes
				       ? text_value(counted(box->thin_boxes, "rare call").text)
				       : shown_value(box->row.name ?: "all");
		json_t *value = row_value(diff, &box->row, name);
		json_object_set_new(value, "parent", i ? json_integer(box->parent) : json_null());
		table_row(writer, value);
	}
	table_end(writer);
}

void write_diff_data(const Report *report, FILE *out)
{
	static const RankKey keys[] = { RANK_BY_SITE, RANK_BY_FUNCTION, RANK_BY_MODULE };
	const Diff *diff = diff_of(report);
	const View *view = report->view;
	g_auto(Page) heading = page_new(false, 0);
	print_diff_heading(&heading, diff, view);
	JsonWriter writer = document_begin(out, "stackshot-diff-page", 1);
	document_member(&writer, "title", taken_value(run_title(report->profile)));
	document_member(&writer, "heading", text_value(g_strchomp(heading.text->str)));
	document_member(&writer, "verdict", text_value(diff_verdict(diff, view)));
	document_member(&writer, "view",
			json_pack("{ss sb}", "by", rank_key_names[view->by], "all", view->all));
	document_member(&writer, "inSeconds", json_boolean(diff->seconds_compare));
	/* What each run is worth in the unit of the changes. */
	document_member(&writer, "wholes",
			json_pack("{sf sf}", "before",
				  diff->seconds_compare ? diff->runs[BEFORE].ranked_seconds : 1,
				  "after",
				  diff->seconds_compare ? diff->runs[AFTER].ranked_seconds : 1));
	for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
		write_table(&writer, diff, keys[i]);
	write_boxes(&writer, diff);
	document_end(&writer);
}
