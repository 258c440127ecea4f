/* Writes the document that docs/schema/stackshot.schema.json describes. */
#include "saved/write.h"

#include "analysis/deadlocks.h"
#include "analysis/outline.h"
#include "analysis/split_ranking.h"
#include "analysis/stalls.h"
#include "print/json_warnings.h"
#include "saved/document.h"

static void add_to_totals(Document *document, const Sample *sample, Totals added)
{
	Totals *totals[] = { &document->all, &document->stacks[sample->stack->id],
			     &document->processes[sample->thread->process->id] };
	for (size_t i = 0; i < G_N_ELEMENTS(totals); i++) {
		totals[i]->samples += added.samples;
		totals[i]->ranked += added.ranked;
	}
}

/* Only a stretch of what was recorded may be ranked. */
static void add_up(Document *document, bool of_tasks)
{
	const Profile *recorded =
		of_tasks ? profile_of_tasks(document->profile) : document->profile;
	for_each_sample (sample, recorded) {
		add_to_totals(document, sample, (Totals){ samples_in(sample) });
		if (sample->stack->end != END_ROOT)
			document->incomplete_samples += samples_in(sample);
	}
	for_each_sample (sample, document->profile)
		document->threads[sample->thread->id].samples += sample->count;
	for_each_sample (sample, document->selection->profile) {
		if (!is_ranked(document->selection, sample))
			continue;
		add_to_totals(document, sample, (Totals){ .ranked = samples_in(sample) });
		if (!of_tasks)
			document->threads[sample->thread->id].ranked += sample->count;
	}
}

static json_t *counter_value(const Summary *summary, double seconds)
{
	return real_value(summary->is_cut ? -1 : seconds);
}

static json_t *summary_record(const Document *document)
{
	const Summary *summary = &document->profile->summary;
	return RECORD({ "command", words_value(summary->command) },
		      { "pid", count_value(summary->pid) }, { "host", text_value(summary->host) },
		      { "architecture", text_value(summary->architecture) },
		      { "started", text_value(summary->started) },
		      { "started_unix", real_value(summary->start_time) },
		      { "recording", text_value(summary->recording) },
		      { "part", count_value(summary->recording ? (int64_t)summary->part : -1) },
		      { "parts", count_value(summary->recording ? (int64_t)summary->parts : -1) },
		      { "method", text_value(summary->method) },
		      { "splits", words_value(summary->splits) },
		      { "args", json_boolean(summary->has_arguments) },
		      { "launched", json_boolean(summary->launched) },
		      { "runs", json_integer(summary->runs) },
		      { "wall_seconds", real_value(summary->wall_seconds) },
		      { "cpu_seconds", counter_value(summary, summary->cpu_seconds) },
		      { "runnable_seconds", counter_value(summary, summary->runnable_seconds) },
		      { "unseen_seconds", real_value(summary->unseen_seconds) },
		      { "unseen_running_seconds", real_value(summary->unseen_running_seconds) },
		      { "independent_shots", real_value(summary->independent_shots) },
		      { "ranked_draws", real_value(document->selection->draws) },
		      { "shots", json_integer(summary->shots) },
		      { "samples", json_integer(document->all.samples) },
		      { "ranked_shots", json_integer(document->selection->shots) },
		      { "ranked_samples", json_integer(document->all.ranked) },
		      { "incomplete_samples", json_integer(document->incomplete_samples) },
		      { "pauses", json_integer(summary->pauses) },
		      { "pause_median_us", real_value(summary->pause_median_us) },
		      { "pause_max_us", real_value(summary->pause_max_us) },
		      { "paused_fraction", real_value(summary->paused_fraction) },
		      { "ticks", json_integer(summary->ticks) },
		      { "cost_fraction", real_value(summary->cost_fraction) },
		      { "mended_calls", json_integer(summary->mended_calls) },
		      { "shortened_transfers", json_integer(summary->shortened_transfers) },
		      { "exit_code", count_value(summary->exit_code) },
		      { "seed", count_value(summary->seed) });
}

static json_t *view_record(const View *view, const Summary *summary)
{
	Period period = stretch_in(&view->stretch, summary, 0);
	return RECORD(
		{ "by", json_string(rank_key_names[view->by]) },
		{ "idle", json_boolean(view->idle) }, { "cpu", json_boolean(view->cpu) },
		{ "tasks", json_boolean(view->tasks) }, { "thread", text_value(view->thread_glob) },
		{ "focus", text_value(view->focus_glob) },
		{ "from", real_value(view->stretch.from.kind ? period.from : -1) },
		{ "to", real_value(view->stretch.to.kind ? period.to : -1) },
		{ "stalls", json_boolean(view->stalls) },
		{ "slower_than",
		  real_value(view->slower_than_ns ? (double)view->slower_than_ns / 1e9 : -1) });
}

static json_t *ranked_record(const RankedRow *row, RankKey key)
{
	const Frame *frame = row->frame;
	json_t *record = RECORD({ "function", text_value(frame->function) },
				{ "file", text_value(frame->file) });
	if (key != RANK_BY_FUNCTION)
		EXTEND(record, { "line", positive_value(frame->line) },
		       { "offset", address_value(ranked_offset(frame, row->callee)) });
	if (key == RANK_BY_SITE)
		EXTEND(record,
		       { "callee", text_value(row->callee ? row->callee->function : NULL) });
	EXTEND(record, { "module", module_name(frame) }, { "samples", json_integer(row->samples) },
	       { "fraction", json_real(row->fraction) });
	if (key != RANK_BY_SITE)
		EXTEND(record, { "self_samples", json_integer(row->self_samples) },
		       { "self_fraction", json_real(row->self_fraction) });
	return EXTEND(record, { "low", json_real(row->interval.low) },
		      { "high", json_real(row->interval.high) });
}

static void write_sites(Document *document)
{
	g_autofree Tier *tiers = judge_frames(document->selection->profile);
	g_autoptr(Outline) outline = outline_new(document->selection, tiers);
	g_autofree bool *notable = g_new0(bool, outline->sites->rows->len);
	for (guint i = 0; i < outline->rows->len; i++)
		notable[outline_row(outline, i)->site->id] = true;
	table_begin(&document->writer, "sites");
	for_each (RankedRow, row, outline->sites->rows)
		table_row(&document->writer, EXTEND(ranked_record(row, RANK_BY_SITE),
						    { "notable", json_boolean(notable[row->id]) }));
	table_end(&document->writer);
}

static void write_ranking(Document *document, const char *name, RankKey key)
{
	g_autoptr(Ranking) ranking = rank(document->selection, key);
	table_begin(&document->writer, name);
	for_each (RankedRow, row, ranking->rows)
		table_row(&document->writer, ranked_record(row, key));
	table_end(&document->writer);
}

static void write_module(Document *document, const Module *module, const RankedRow *row)
{
	document->module_rows[module->id] = document->writer.rows;
	table_row(&document->writer, RECORD({ "id", json_integer(document->writer.rows) },
					    { "module", text_value(module->name) },
					    { "path", text_value(module->path) },
					    { "build_id", text_value(module->build_id) },
					    { "interpreter", json_boolean(module->is_interpreter) },
					    { "samples", json_integer(row->samples) },
					    { "self_samples", json_integer(row->self_samples) },
					    { "fraction", json_real(row->fraction) },
					    { "self_fraction", json_real(row->self_fraction) }));
}

static void write_modules(Document *document)
{
	g_autoptr(Ranking) ranking = rank(document->selection, RANK_BY_MODULE);
	g_autofree bool *written = g_new0(bool, document->profile->modules->len);
	table_begin(&document->writer, "modules");
	for_each (RankedRow, row, ranking->rows) {
		write_module(document, row->frame->module, row);
		written[row->frame->module->id] = true;
	}
	for_each (Module, module, document->profile->modules)
		if (!written[module->id])
			write_module(document, module, &(RankedRow){ 0 });
	table_end(&document->writer);
}

static json_t *with_totals(const Document *document, json_t *record, Totals totals)
{
	return EXTEND(record, { "samples", json_integer(totals.samples) },
		      { "ranked_samples", json_integer(totals.ranked) },
		      { "fraction", json_real(share_of(document->selection, totals.ranked)) });
}

static void write_processes(Document *document)
{
	table_begin(&document->writer, "processes");
	for_each (ProfileProcess, process, document->profile->processes) {
		const char *host = process->host ? process->host : document->profile->summary.host;
		json_t *record =
			RECORD({ "run", json_integer(process->run) }, { "host", text_value(host) },
			       { "pid", json_integer(process->pid) },
			       { "reuse", json_integer(process->reuse) },
			       { "ppid", count_value(process->ppid) },
			       { "start_ticks", if_known(process->start_ticks) },
			       { "command", words_value(process->command) });
		table_row(&document->writer,
			  with_totals(document, record, document->processes[process->id]));
	}
	table_end(&document->writer);
}

static void write_threads(Document *document)
{
	const Summary *summary = &document->profile->summary;
	bool has_crash = false;
	for_each (ProfileThread, thread, document->profile->threads)
		has_crash |= thread->signal != NULL;
	table_begin(&document->writer, "threads");
	for_each (ProfileThread, thread, document->profile->threads) {
		json_t *record = EXTEND(
			with_thread(json_object(), thread), { "name", text_value(thread->name) },
			{ "cpu_seconds", counter_value(summary, thread->cpu_seconds) },
			{ "runnable_seconds", counter_value(summary, thread->runnable_seconds) },
			{ "turns", if_known(thread->turns) });
		if (has_crash)
			EXTEND(record, { "signal", text_value(thread->signal) },
			       { "signal_cause", text_value(thread->signal_cause) });
		table_row(&document->writer,
			  with_totals(document, record, document->threads[thread->id]));
	}
	table_end(&document->writer);
}

static void write_values(Document *document, const View *view)
{
	JsonWriter *writer = &document->writer;
	g_autoptr(SplitRankings) rankings = rank_splits(document->selection, view);
	table_begin(writer, "values");
	for_each (SplitRanking, ranking, rankings->all)
		for_each (ValueRow, row, ranking->values->rows)
			table_row(writer,
				  RECORD({ "function", text_value(ranking->split->function) },
					 { "argument", text_value(ranking->split->path) },
					 { "value", text_value(row->text) },
					 { "state", json_string(value_state_names[row->state]) },
					 { "string", json_boolean(row->is_string) },
					 { "samples", json_integer(row->samples) },
					 { "entry_samples", json_integer(row->entry_samples) },
					 { "fraction",
					   json_real(share_of(document->selection, row->samples)) },
					 { "low", json_real(row->range.low) },
					 { "high", json_real(row->range.high) }));
	table_end(writer);
}

static json_t *deadlock_record(const WaitCycle *cycle)
{
	json_t *pids = json_array(), *tids = json_array(), *locks = json_array();
	for_each (CycleStep, step, cycle->steps) {
		json_array_append_new(pids, json_integer(step->pid));
		json_array_append_new(tids, json_integer(step->tid));
		json_array_append_new(locks, text_value(resource_label(step->resource)));
	}
	const ProfileProcess *process =
		((CycleStep *)cycle->steps->pdata[0])->sample->thread->process;
	return RECORD({ "run", json_integer(process->run) }, { "pid", json_integer(process->pid) },
		      { "pids", pids }, { "tids", tids }, { "locks", locks },
		      { "shots", json_integer(cycle->shots) });
}

static void write_deadlocks(Document *document)
{
	g_autoptr(GPtrArray) cycles = find_wait_cycles(document->profile);
	table_begin(&document->writer, "deadlocks");
	for_each (WaitCycle, cycle, cycles)
		if (cycle->is_deadlock)
			table_row(&document->writer, deadlock_record(cycle));
	table_end(&document->writer);
}

static void write_stalls(Document *document, const View *view)
{
	g_autoptr(Stalls) stalls = find_stalls(document->profile, view->slower_than_ns);
	table_begin(&document->writer, "stalls");
	for (guint i = 0; i < stalls->all->len; i++) {
		const Stall *stall = &g_array_index(stalls->all, Stall, i);
		table_row(&document->writer,
			  EXTEND(with_thread(json_object(), stall->thread),
				 { "start", json_real(stall->start) },
				 { "seconds", json_real(stall->seconds) },
				 { "stack_id", json_integer(stall->stack->id) },
				 { "unfinished", json_boolean(stall->is_unfinished) }));
	}
	table_end(&document->writer);
}

static json_t *window_summary_record(const WindowSummary *summary)
{
	if (!summary->description)
		return json_null();
	json_t *record = RECORD({ "description", text_value(summary->description) });
	for (WindowOutcome outcome = 0; outcome < WINDOW_OUTCOME_COUNT; outcome++)
		EXTEND(record,
		       { window_outcome_names[outcome], json_integer(summary->counts[outcome]) });
	return EXTEND(record, { "lost_events", json_integer(summary->lost_events) },
		      { "watched_fraction", real_value(summary->watched_fraction) },
		      { "median_seconds", real_value(summary->median_seconds) },
		      { "p99_seconds", real_value(summary->p99_seconds) },
		      { "longest_seconds", real_value(summary->longest_seconds) });
}

static void write_windows(Document *document)
{
	const Profile *profile = document->profile;
	document_member(&document->writer, "window_summary",
			window_summary_record(&profile->window_summary));
	table_begin(&document->writer, "windows");
	for (guint i = 0; i < profile->windows->len; i++) {
		const Window *window = &g_array_index(profile->windows, Window, i);
		table_row(
			&document->writer,
			RECORD({ "id", json_integer(i) }, { "tid", json_integer(window->tid) },
			       { "start", json_real(window->start) },
			       { "seconds", real_value(window->seconds) },
			       { "outcome", json_string(window_outcome_names[window->outcome]) }));
	}
	table_end(&document->writer);
}

bool write_json(const Report *report, FILE *out, GError **error)
{
	const Profile *profile = report->profile;
	g_autoptr(Selection) selection = select_samples(profile, report->view);
	g_autofree Totals *stacks = g_new0(Totals, profile->stacks->len);
	g_autofree Totals *threads = g_new0(Totals, profile->threads->len);
	g_autofree Totals *processes = g_new0(Totals, profile->processes->len);
	g_autofree uint32_t *module_rows = g_new0(uint32_t, profile->modules->len);
	Document document = {
		.writer = document_begin(out, "stackshot", 1),
		.profile = profile,
		.selection = selection,
		.stacks = stacks,
		.threads = threads,
		.processes = processes,
		.module_rows = module_rows,
	};
	add_up(&document, report->view->tasks);

	document_member(&document.writer, "summary", summary_record(&document));
	document_member(&document.writer, "view", view_record(report->view, &profile->summary));
	write_warning_table(&document.writer, document.profile->warnings);
	write_sites(&document);
	if (report->view->by == RANK_BY_LINE)
		write_ranking(&document, "lines", RANK_BY_LINE);
	write_ranking(&document, "functions", RANK_BY_FUNCTION);
	write_values(&document, report->view);
	write_modules(&document);
	write_processes(&document);
	write_threads(&document);
	write_recording(&document);
	write_deadlocks(&document);
	write_stalls(&document, report->view);
	write_windows(&document);
	document_end(&document.writer);
	return true;
}
