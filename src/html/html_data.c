#include "html/html_data.h"

#include "export/export.h"
#include "print/json_writer.h"
#include "print/labels.h"
#include "print/source_text.h"
#include "print/units.h"
#include "text/chain_lines.h"
#include "text/heading.h"
#include "text/sections.h"

/* In the order of STATES in assets/run.js. */
typedef enum { LANE_RUNNING, LANE_LOCK, LANE_FILE, LANE_PEER, LANE_OTHER, LANE_STOPPED } LaneState;

typedef struct {
	JsonWriter writer;
	const Subject *subject; /* as the text report has it */
	/* With the idle and the blocked too, so that the page can switch between them. */
	const Selection *included;
	const Ranking *sites, *lines, *functions;
} Data;

static json_t *shown_value(const char *text)
{
	g_autofree char *shown = text ? printable(text) : NULL;
	return text_value(shown);
}

static json_t *taken_value(char *text)
{
	g_autofree char *owned = text;
	return text_value(owned);
}

static json_t *section_value(void (*print)(Page *, const Subject *), const Subject *subject)
{
	g_auto(Page) page = page_new(false, 0);
	print(&page, subject);
	return text_value(g_strstrip(page.text->str));
}

static json_t *view_value(const View *view)
{
	const char *scope = view->cpu ? "cpu" : view->idle ? "idle" : "active";
	return json_pack("{ss ss sb}", "by", rank_key_names[view->by], "scope", scope, "all",
			 view->all);
}

static void write_summary(Data *data)
{
	const Subject *subject = data->subject;
	const Profile *profile = subject->profile;
	JsonWriter *writer = &data->writer;
	document_member(writer, "title", taken_value(run_title(profile)));
	document_member(writer, "shots", json_integer(profile->summary.shots));
	document_member(writer, "seconds", real_value(MAX(profile->summary.wall_seconds, 0)));
	const Selection *ranked = subject->selection;
	document_member(writer, "drawsPerShot",
			real_value(ranked->shots ? ranked->draws / ranked->shots : 1));
	document_member(writer, "unseenShare", real_value(unseen_share_of_run(&profile->summary)));
	document_member(writer, "unseenRunning",
			real_value(unseen_running_threads(&profile->summary)));
	document_member(writer, "hasWindows", json_boolean(profile->window_summary.description));
	document_member(writer, "view", view_value(subject->view));
	document_member(writer, "deadlocks", section_value(print_wait_cycles, subject));
	document_member(writer, "findings",
			json_pack("[oooo]", section_value(print_stalls, subject),
				  section_value(print_lock_holders, subject),
				  section_value(print_slowest_windows, subject),
				  section_value(print_idle, subject)));

	g_auto(GStrv) heading = heading_lines(subject->selection, subject->view);
	table_begin(writer, "heading");
	for (char **line = heading; *line; line++)
		table_row(writer, shown_value(*line));
	table_end(writer);
	table_begin(writer, "warnings");
	for_each (const Warning, warning, profile->warnings->all)
		table_row(writer, shown_value(warning->message));
	table_end(writer);
}

static void write_functions(Data *data)
{
	table_begin(&data->writer, "modules");
	for_each (Module, module, data->subject->profile->modules)
		table_row(&data->writer, json_pack("{so so}", "name", shown_value(module->name),
						   "path", shown_value(module->path)));
	table_end(&data->writer);

	table_begin(&data->writer, "functions");
	for_each (RankedRow, row, data->functions->rows) {
		const Frame *frame = row->frame;
		table_row(&data->writer,
			  json_pack("{so sb so so so ss}", "name", shown_value(frame->function),
				    "isMiss", is_miss(frame), "fullName",
				    shown_value(frame->full_name), "file", shown_value(frame->file),
				    "module",
				    shown_value(frame->module ? frame->module->name : NULL),
				    "origin", frame_origin(frame, data->subject->tiers)));
	}
	table_end(&data->writer);
}

static void write_lines(Data *data)
{
	g_autoptr(SourceCache) sources = source_cache_new(data->subject->profile);
	table_begin(&data->writer, "lines");
	for_each (RankedRow, row, data->lines->rows) {
		Frame nameless = *row->frame;
		nameless.function = "";
		char *place = line_label(&nameless, row->callee);
		char *source = frame_source_line(sources, row->frame);
		table_row(&data->writer,
			  json_pack("{so so}", "place", taken_value(g_strchug(place)), "source",
				    taken_value(source ? g_strchug(source) : NULL)));
	}
	table_end(&data->writer);
}

/* Where a site occurs, which is how its rows in other rankings are found. */
typedef struct {
	const Stack *stack;
	uint32_t index;
} Occurrence;

/* These are most of a large page, so they go without spaces. Stacks that the page does not include
 * are empty, so that the others keep their ids. */
static void write_stacks(Data *data, Occurrence *occurrences)
{
	FILE *out = data->writer.out;
	table_begin(&data->writer, "stacks");
	for_each (Stack, stack, data->subject->profile->stacks) {
		uint32_t depth = data->included->stack_samples[stack->id] ? stack->depth : 0;
		fprintf(out, "%s[%d,%d,[", stack->id ? "," : "", stack->end == END_ROOT,
			is_stackless(stack));
		for (uint32_t i = 0; i < depth; i++) {
			uint32_t site = ranking_row_at(data->sites, stack, i)->id;
			occurrences[site] = (Occurrence){ stack, i };
			fprintf(out, "%s%u", i ? "," : "", site);
		}
		fputs("]]", out);
	}
	table_end(&data->writer);
}

static void write_sites(Data *data, const Occurrence *occurrences)
{
	table_begin(&data->writer, "sites");
	for_each (RankedRow, site, data->sites->rows) {
		Occurrence at = occurrences[site->id];
		const Module *module = site->frame->module;
		table_row(&data->writer,
			  json_pack("{si si so so si}", "fn",
				    ranking_row_at(data->functions, at.stack, at.index)->id, "line",
				    ranking_row_at(data->lines, at.stack, at.index)->id, "module",
				    module ? json_integer(module->id) : json_null(), "callee",
				    shown_value(site->callee ? site->callee->function : NULL),
				    "tier", data->subject->tiers[site->frame->id]));
	}
	table_end(&data->writer);
}

/* The page's id for a site of a narrower ranking. */
static uint32_t included_site(const Data *data, const Ranking *narrower, const RankedRow *site)
{
	const Selection *selection = data->subject->selection;
	for_each (Stack, stack, selection->profile->stacks)
		for (uint32_t i = 0; selection->stack_samples[stack->id] && i < stack->depth; i++)
			if (stack->frames[i] == site->frame &&
			    ranking_row_at(narrower, stack, i) == site)
				return ranking_row_at(data->sites, stack, i)->id;
	g_assert_not_reached();
}

/* The lines that the text has under a row. */
static json_t *details_value(const Subject *subject, const OutlineRow *row, const GArray *chain)
{
	json_t *details = json_array();
	g_autofree char *caller =
		row->named_caller ? g_strconcat("under ", row->named_caller->function, NULL) : NULL;
	if (caller)
		json_array_append_new(details, shown_value(caller));
	if (row->mostly.title)
		json_array_append_new(details, taken_value(title_label(&row->mostly)));
	for (guint i = 0; i < chain->len; i++) {
		const ChainLine *line = &g_array_index(chain, ChainLine, i);
		g_autofree char *text =
			g_strdup_printf("%*s%s %s  %s", 2 * (line->depth - 1), "",
					percent(share_of(subject->selection, line->samples)).text,
					line->text, line->remark ?: "");
		json_array_append_new(details, shown_value(g_strchomp(text)));
	}
	return details;
}

static void write_outline(Data *data)
{
	const Subject *subject = data->subject;
	g_autoptr(Outline) outline = outline_new(subject->selection, subject->tiers);
	g_autoptr(Chains) chains = chains_new(outline, subject->selection, subject->places);
	g_autoptr(ChainLines) lines = chain_lines_new(subject, outline, chains);
	table_begin(&data->writer, "outline");
	for (guint i = 0; i < outline->rows->len; i++) {
		const OutlineRow *row = outline_row(outline, i);
		table_row(&data->writer,
			  json_pack("{si sI si so so}", "key",
				    included_site(data, outline->sites, row->site), "samples",
				    (json_int_t)row->site->samples, "indent", row->indent, "remark",
				    shown_value(lines->remarks[i]), "details",
				    details_value(subject, row, lines->of_row[i])));
	}
	table_end(&data->writer);
}

static void write_threads(Data *data)
{
	const Profile *profile = data->subject->profile;
	table_begin(&data->writer, "processes");
	for_each (ProfileProcess, process, profile->processes)
		table_row(&data->writer,
			  json_pack("{so}", "title", taken_value(process_title(process))));
	table_end(&data->writer);
	table_begin(&data->writer, "threads");
	for_each (ProfileThread, thread, profile->threads)
		table_row(&data->writer,
			  json_pack("{so si}", "title", taken_value(thread_title(thread)),
				    "process", thread->process->id));
	table_end(&data->writer);
}

static LaneState lane_state(const Sample *sample)
{
	if (sample->state != STATE_BLOCKED)
		return sample->state == STATE_RUNNING ? LANE_RUNNING : LANE_STOPPED;
	switch (sample->wait) {
	case WAIT_LOCK:
		return LANE_LOCK;
	case WAIT_FILE:
	case WAIT_PAGE_FAULT:
		return LANE_FILE;
	case WAIT_SOCKET:
	case WAIT_PIPE:
		return LANE_PEER;
	default:
		return LANE_OTHER;
	}
}

static void write_samples(Data *data)
{
	table_begin(&data->writer, "samples");
	for_each_sample (sample, data->subject->profile) {
		if (!is_ranked(data->included, sample))
			continue;
		char *wait = mostly_label(
			&(Mostly){ sample->wait, sample->resource, .reason = sample->reason });
		table_row(&data->writer,
			  json_pack("[IIoiiiioI]", (json_int_t)sample->shot,
				    (json_int_t)sample->count, real_value(MAX(sample->time, 0)),
				    sample->thread->id, sample->stack->id, lane_state(sample),
				    sample->idle, taken_value(wait),
				    (json_int_t)samples_per_shot(sample)));
	}
	table_end(&data->writer);
}

void write_html_data(const Report *report, FILE *out)
{
	const Profile *profile = as_viewed(report->profile, report->view);
	g_autoptr(Selection) selection = select_samples(profile, report->view);
	g_autofree Tier *tiers = judge_frames(profile);
	g_autofree Place *places = place_stacks(profile, tiers);
	Subject subject = { profile, report->view, selection, tiers, places };

	View widest = { .idle = true,
			.tasks = report->view->tasks,
			.stalls = report->view->stalls,
			.slower_than_ns = report->view->slower_than_ns,
			.thread_glob = report->view->thread_glob,
			.focus_glob = report->view->focus_glob };
	g_autoptr(Selection) included = select_samples(profile, &widest);
	g_autoptr(Ranking) sites = rank(included, RANK_BY_SITE);
	g_autoptr(Ranking) lines = rank(included, RANK_BY_LINE);
	g_autoptr(Ranking) functions = rank(included, RANK_BY_FUNCTION);
	Data data = { document_begin(out, "stackshot-page", 1),
		      &subject,
		      included,
		      sites,
		      lines,
		      functions };
	g_autofree Occurrence *occurrences = g_new0(Occurrence, sites->rows->len);
	write_summary(&data);
	write_functions(&data);
	write_lines(&data);
	write_stacks(&data, occurrences);
	write_sites(&data, occurrences);
	write_outline(&data);
	write_threads(&data);
	write_samples(&data);
	document_end(&data.writer);
}
