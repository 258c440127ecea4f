#include "html/html_data.h"

#include <math.h>
#include <string.h>

#include "analysis/leading_tasks.h"
#include "analysis/shot_times.h"
#include "analysis/stall_work.h"
#include "export/export.h"
#include "print/labels.h"
#include "print/units.h"
#include "text/heading.h"
#include "text/study.h"
#include "text/tasks.h"
#include "text/values.h"

enum { COMMAND_LINE_WIDTH = 1000 };

json_t *shown_value(const char *text)
{
	g_autofree char *shown = text ? printable(text) : NULL;
	return text_value(shown);
}

json_t *taken_value(char *text)
{
	g_autofree char *owned = text;
	return shown_value(owned);
}

json_t *section_value(void (*print)(Page *, const Subject *), const Subject *subject)
{
	g_auto(Page) page = page_new(false, 0);
	print(&page, subject);
	const char *text = g_strchomp(page.text->str);
	return text_value(text + strspn(text, "\n"));
}

static void write_summary(RunData *data, const Subject *threads)
{
	const Profile *profile = data->included->profile;
	const Summary *summary = &profile->summary;
	JsonWriter *writer = &data->writer;
	document_member(writer, "title", taken_value(run_title(profile)));
	document_member(writer, "of", json_string(is_of_tasks(profile) ? "tasks" : "threads"));
	document_member(writer, "shots", json_integer(summary->shots));
	document_member(writer, "cutSeconds", real_value(summary->cut_seconds));
	document_member(writer, "unseenShare", real_value(unseen_share_of_run(summary)));
	document_member(writer, "unseenRunning", real_value(unseen_running_threads(summary)));
	document_member(writer, "hasWindows", json_boolean(profile->window_summary.description));
	document_member(writer, "alarms",
			json_pack("[oo]", section_value(print_wait_cycles, threads),
				  section_value(print_crashes, threads)));
	table_begin(writer, "warnings");
	for_each (const Warning, warning, profile->warnings->all)
		if (!is_said_in_heading(profile, warning))
			table_row(writer, shown_value(warning->message));
	table_end(writer);

	g_autoptr(GArray) timed = find_timed_shots(profile);
	table_begin(writer, "timedShots");
	for (const TimedShot *at = (TimedShot *)timed->data;
	     at < (TimedShot *)timed->data + timed->len; at++)
		table_row(writer,
			  json_pack("[If]", (json_int_t)at->shot, round(at->time * 1e6) / 1e6));
	table_end(writer);
}

static void write_threads(RunData *data)
{
	const Profile *profile = data->included->profile;
	g_autofree bool *is_included = g_new0(bool, profile->processes->len);
	for_each_sample (sample, profile)
		is_included[sample->thread->process->id] |=
			is_ranked(data->included->selection, sample);
	table_begin(&data->writer, "processes");
	for_each (ProfileProcess, process, profile->processes) {
		g_autofree char *words =
			is_included[process->id] ? g_strjoinv(" ", process->command) : g_strdup("");
		table_row(&data->writer,
			  json_pack("{so so so}", "title", taken_value(process_title(process)),
				    "command", taken_value(command_name(process->command)), "line",
				    taken_value(shortened(g_strchomp(words), COMMAND_LINE_WIDTH))));
	}
	table_end(&data->writer);
	table_begin(&data->writer, "threads");
	for_each (ProfileThread, thread, profile->threads)
		table_row(&data->writer,
			  json_pack("{so si sb}", "title", taken_value(thread_title(thread)),
				    "process", thread->process->id, "isMain",
				    thread->tid == thread->process->pid));
	table_end(&data->writer);
}

static int longest_first(const void *left, const void *right)
{
	return COMPARE(((const StallWork *)right)->stall->seconds,
		       ((const StallWork *)left)->stall->seconds);
}

typedef struct {
	uint64_t first, end;
} Shots;

static void write_stalls(RunData *data)
{
	const Subject *subject = data->included;
	const Profile *profile = subject->profile;
	g_autoptr(Stalls) stalls = find_stalls(profile, data->view->slower_than_ns);
	g_autofree Shots *shots = g_new0(Shots, stalls->all->len);
	for_each_sample (sample, profile) {
		int index = stalls->of_row[row_index(profile, sample)];
		if (index != NO_STALL)
			shots[index] =
				(Shots){ shots[index].end ? shots[index].first : sample->shot,
					 end_shot(sample) };
	}
	g_autoptr(GArray) works = find_stall_work(stalls, subject->selection, subject->places);
	g_array_sort(works, longest_first);
	table_begin(&data->writer, "stalls");
	for (guint i = 0; i < works->len; i++) {
		const StallWork *work = &g_array_index(works, StallWork, i);
		const Stall *stall = work->stall;
		Shots of_stall = shots[stall - (Stall *)stalls->all->data];
		table_row(
			&data->writer,
			json_pack("{si sI sI so so}", "thread", stall->thread->id, "first",
				  (json_int_t)of_stall.first, "end", (json_int_t)of_stall.end,
				  "when",
				  json_sprintf("%s %s %s", duration(stall->seconds).text,
					       stall->is_unfinished ? "so far, from" : "at",
					       moment_label(&profile->summary, stall->start).text),
				  "place", taken_value(place_label(&work->commonest))));
	}
	table_end(&data->writer);
}

static void write_splits(RunData *data, const SplitRankings *splits)
{
	table_begin(&data->writer, "splits");
	for_each (SplitRanking, ranking, splits->all) {
		json_t *values = json_array();
		for_each (ValueRow, row, ranking->values->rows)
			json_array_append_new(
				values, json_pack("{so sb}", "title", taken_value(value_label(row)),
						  "isUnknown", is_unknown_value(row->state)));
		table_row(&data->writer,
			  json_pack("{so so so}", "title",
				    taken_value(g_strjoin(" of ", ranking->split->path,
							  ranking->split->function, NULL)),
				    "lack", taken_value(explain_lack_of_values(ranking)), "values",
				    values));
	}
	table_end(&data->writer);
}

/* Its id in the table of waits, to which it is added if it is new; or null. */
static json_t *wait_value(const Sample *sample, KeyedRows *ids, json_t *waits)
{
	if (!sample->wait && !sample->resource && !sample->reason)
		return json_null();
	uint32_t *id =
		keyed_row(ids, KEY(sample->wait, WORD(sample->resource), WORD(sample->reason),
				   sample->wait == WAIT_FUTEX ? WORD(sample->stack) : 0));
	if (!*id) {
		json_array_append_new(
			waits, json_pack("{so so}", "label", taken_value(wait_label(sample)),
					 "name", shown_value(resource_label(sample->resource))));
		*id = json_array_size(waits);
	}
	return json_integer(*id - 1);
}

/* As with stacks, rows that the page does not include are null. */
static void write_samples(RunData *data, const uint8_t *scopes, const SplitRankings *splits)
{
	const Profile *profile = data->included->profile;
	g_autoptr(KeyedRows) wait_ids = keyed_rows_new(sizeof(uint32_t));
	json_t *waits = json_array();
	table_begin(&data->writer, "samples");
	for_each_sample (sample, profile) {
		size_t index = row_index(profile, sample);
		if (!is_ranked(data->included->selection, sample)) {
			table_row(&data->writer, json_null());
			continue;
		}
		json_t *row =
			json_pack("[IIIiiiiio]", (json_int_t)sample->shot,
				  (json_int_t)sample->count, (json_int_t)samples_per_shot(sample),
				  sample->thread->id, sample->stack->id, activity_of(sample),
				  sample->idle, scopes[index], wait_value(sample, wait_ids, waits));
		for_each (SplitRanking, ranking, splits->all)
			json_array_append_new(row,
					      ranking->of_row[index]
						      ? json_integer(ranking->of_row[index]->id)
						      : json_null());
		table_row(&data->writer, row);
	}
	table_end(&data->writer);
	document_member(&data->writer, "waits", waits);
}

static Study *study_widest(const Profile *run, View view, bool of_tasks)
{
	view.tasks = of_tasks;
	view.idle = view.all = true;
	view.cpu = false;
	return study_new(run, view);
}

static void write_population(const Report *report, const Subject *included, const Subject *threads,
			     FILE *out)
{
	View view = *report->view;
	view.tasks = included->view->tasks;
	RunData data = { document_begin(out, "stackshot-page", 1), report->profile, &view,
			 included };
	for (RankKey key = 0; key < G_N_ELEMENTS(data.rankings); key++)
		data.rankings[key] = rank(included->selection, key);
	g_autoptr(SplitRankings) splits = rank_splits(included->selection, &view);
	write_summary(&data, threads);
	g_autofree uint8_t *scopes = write_scopes(&data);
	write_code(&data);
	write_threads(&data);
	write_stalls(&data);
	write_splits(&data, splits);
	write_samples(&data, scopes, splits);
	write_chains(&data);
	document_end(&data.writer);
	for (RankKey key = 0; key < G_N_ELEMENTS(data.rankings); key++)
		ranking_free((Ranking *)data.rankings[key]);
}

void write_run_data(const Report *report, FILE *out)
{
	const View *view = report->view;
	g_autoptr(Selection) asked = select_samples(report->profile, view);
	bool tasks_are_first = view->tasks || are_tasks_first(asked, view);
	g_autoptr(Study) threads = study_widest(report->profile, *view, false);
	g_autoptr(Study) tasks = study_widest(report->profile, *view, true);
	const Subject *first = tasks_are_first ? &tasks->subject : &threads->subject;
	const Subject *second = tasks_are_first ? &threads->subject : &tasks->subject;
	fputc('[', out);
	write_population(report, first, &threads->subject, out);
	if (second->selection->samples) {
		fputc(',', out);
		write_population(report, second, &threads->subject, out);
	}
	fputc(']', out);
}
