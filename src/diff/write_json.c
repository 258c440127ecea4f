#include "diff/write.h"
#include "print/json_warnings.h"

static json_t *run_value(const DiffRun *run)
{
	const Summary *summary = &run->profile->summary;
	return json_pack(
		"{so so sb so sI so so sI sI so}", "command", words_value(summary->command),
		"started", text_value(summary->started), "launched", summary->launched, "exit_code",
		count_value(summary->exit_code), "runs", (json_int_t)summary->runs, "wall_seconds",
		real_value(run->wall_seconds), "cpu_seconds", real_value(run->cpu_seconds), "shots",
		(json_int_t)summary->shots, "ranked_samples", (json_int_t)run->selection->samples,
		"ranked_seconds", real_value(run->ranked_seconds));
}

static json_t *line_value(const DiffSide *side)
{
	return positive_value(side->frame ? side->frame->line : 0);
}

static json_t *names_of(const DiffRow *row, RankKey key)
{
	const Frame *frame = diff_row_frame(row);
	if (key == RANK_BY_MODULE)
		return json_pack("{ss}", "module", row->name);
	json_t *names = json_pack("{ss ss? ss?}", "function", row->name, "file", frame->file,
				  "module", module_name_of(frame));
	if (key == RANK_BY_SITE)
		json_object_update_new(names,
				       json_pack("{ss? so so}", "callee", row->callee,
						 "before_line", line_value(&row->sides[BEFORE]),
						 "after_line", line_value(&row->sides[AFTER])));
	return names;
}

static json_t *row_value(const DiffRow *row, RankKey key)
{
	const DiffSide *before = &row->sides[BEFORE], *after = &row->sides[AFTER];
	const char *status = !before->samples ? "new" : !after->samples ? "gone" : "both";
	json_t *value = names_of(row, key);
	json_object_update_new(
		value,
		json_pack("{sI sI sf sf sf sf sf sf sb ss sb}", "before_samples",
			  (json_int_t)before->samples, "after_samples", (json_int_t)after->samples,
			  "before_fraction", before->fraction, "after_fraction", after->fraction,
			  "before_seconds", before->seconds, "after_seconds", after->seconds,
			  "change", row->change, "noise", row->noise, "significant",
			  row->significant, "status", status, "notable", row->notable));
	return value;
}

static void write_table(JsonWriter *writer, const char *name, const Diff *diff, RankKey key)
{
	table_begin(writer, name);
	for_each (DiffRow, row, diff->tables[key]->rows)
		table_row(writer, row_value(row, key));
	table_end(writer);
}

bool write_diff_json(const Report *report, FILE *out, GError **error)
{
	const Diff *diff = diff_of(report);
	JsonWriter writer = document_begin(out, "stackshot-diff", 1);
	document_member(&writer, "before", run_value(&diff->runs[BEFORE]));
	document_member(&writer, "after", run_value(&diff->runs[AFTER]));
	document_member(&writer, "unit",
			json_string(diff->seconds_compare ? "seconds" : "fraction"));
	write_warning_table(&writer, diff->warnings);
	write_table(&writer, "sites", diff, RANK_BY_SITE);
	write_table(&writer, "functions", diff, RANK_BY_FUNCTION);
	write_table(&writer, "modules", diff, RANK_BY_MODULE);
	document_end(&writer);
	return true;
}
