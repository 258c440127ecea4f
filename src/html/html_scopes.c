/* For each choice of samples, what the text report would say of the whole run. */
#include "html/html_data.h"

#include "print/labels.h"
#include "text/chain_lines.h"
#include "text/heading.h"
#include "text/study.h"
#include "text/tasks.h"

static const char *const scope_names[SCOPE_COUNT] = { "active", "idle", "cpu", "stalls" };

static json_t *details_value(const OutlineRow *row)
{
	json_t *details = json_array();
	if (row->named_caller)
		json_array_append_new(
			details,
			taken_value(g_strconcat("under ", row->named_caller->function, NULL)));
	if (row->mostly.title)
		json_array_append_new(details, taken_value(title_label(&row->mostly)));
	return details;
}

static json_t *outline_value(const RunData *data, const Subject *subject)
{
	const Outline *outline = subject->outline;
	g_autoptr(ChainLines) lines = chain_lines_new(subject, outline, subject->chains);
	json_t *rows = json_array();
	for (guint i = 0; i < outline->rows->len; i++) {
		const OutlineRow *row = outline_row(outline, i);
		const RankedRow *site = ranking_row_of(data->rankings[RANK_BY_SITE],
						       row->site->frame, row->site->callee);
		json_array_append_new(rows,
				      json_pack("{si sI si sb so so}", "key", site->id, "samples",
						(json_int_t)row->site->samples, "indent",
						row->indent, "hasChildren", row->has_children,
						"remark", shown_value(lines->remarks[i]), "details",
						details_value(row)));
	}
	return rows;
}

static json_t *heading_value(const Subject *subject)
{
	g_auto(GStrv) lines = heading_lines(subject->selection, subject->view);
	json_t *heading = json_array();
	for (char **line = lines; *line; line++)
		json_array_append_new(heading, shown_value(*line));
	return heading;
}

static json_t *scope_value(const RunData *data, const Subject *subject, Scope scope)
{
	const Selection *ranked = subject->selection;
	/* The holders are told above the timeline, whatever the rows further down tell. */
	Subject without_chains = *subject;
	without_chains.chains = NULL;
	return json_pack(
		"{ss si sf so so so s[ooo]}", "name", scope_names[scope], "bit", 1 << scope,
		"drawsPerShot", ranked->shots ? ranked->draws / ranked->shots : 1, "heading",
		heading_value(subject), "holders",
		section_value(print_lock_holders, &without_chains), "outline",
		outline_value(data, subject), "findings",
		section_value(print_slowest_windows, subject),
		section_value(print_unbroken_waits, subject), section_value(print_idle, subject));
}

static View view_of_scope(View view, Scope scope)
{
	view.by = RANK_BY_SITE;
	view.all = view.stacks = false;
	view.idle = scope == SCOPE_IDLE;
	view.cpu = scope == SCOPE_CPU;
	view.stalls |= scope == SCOPE_STALLS;
	return view;
}

uint8_t *write_scopes(RunData *data)
{
	const View *view = data->view;
	uint8_t *bits = g_new0(uint8_t, data->included->profile->samples->len);
	Scope first = view->cpu ? SCOPE_CPU : view->idle ? SCOPE_IDLE : SCOPE_ACTIVE;
	document_member(&data->writer, "view",
			json_pack("{ss ss sb}", "by", rank_key_names[view->by], "scope",
				  scope_names[first], "all", view->all));
	table_begin(&data->writer, "scopes");
	for (Scope scope = 0; scope < (view->tasks || view->stalls ? SCOPE_STALLS : SCOPE_COUNT);
	     scope++) {
		g_autoptr(Study) study = study_new(data->run, view_of_scope(*view, scope));
		const Selection *selection = study->subject.selection;
		for (guint i = 0; i < selection->profile->samples->len; i++)
			bits[i] |= selection->is_ranked[i] << scope;
		if (scope != SCOPE_STALLS || selection->samples)
			table_row(&data->writer, scope_value(data, &study->subject, scope));
	}
	table_end(&data->writer);
	return bits;
}
