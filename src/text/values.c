#include "text/values.h"

#include "print/units.h"

enum { VALUES_SHOWN = 8 };

static void append_value(GString *line, const char *text, bool is_string)
{
	if (!is_string) {
		g_string_append(line, text);
		return;
	}
	g_string_append_c(line, '"');
	for (; *text; text++)
		if (*text == '"' || *text == '\n')
			g_string_append(line, *text == '"' ? "\\\"" : "\\n");
		else
			g_string_append_c(line, *text);
	g_string_append_c(line, '"');
}

char *value_label(const ValueRow *row)
{
	GString *label = g_string_new(NULL);
	append_value(label, row->text, row->is_string);
	return g_string_free(label, FALSE);
}

char *explain_lack_of_values(const SplitRanking *ranking)
{
	const Split *split = ranking->split;
	if (!ranking->samples)
		return g_strdup_printf(
			"No ranked sample goes through %s, so there is nothing to split; "
			"--by function --all --idle lists the functions.",
			split->function);
	return ranking->was_recorded
		       ? NULL
		       : g_strdup_printf(
				 "This run did not read %s of %s; record it with that --split.",
				 split->path, split->function);
}

static void explain_unknown(Page *page, const Subject *subject, const SplitRanking *ranking)
{
	Language language = ranking->frame->language;
	if (is_of_tasks(subject->profile))
		page_say(page, STYLE_NOTE, "Arguments are read in threads, not in tasks.");
	else if (!language_traits[language].shows_arguments)
		page_say(page, STYLE_NOTE,
			 "Arguments are read in native code, Python and PHP, not in %s.",
			 language_traits[language].title);
	else if (!g_strcmp0(subject->profile->summary.method, "no-pause"))
		page_say(page, STYLE_NOTE,
			 "Most values can be read only in a pause; leave out --no-pause.");
	else
		page_say(page, STYLE_NOTE,
			 "The value is mostly unknown here. Try a caller's or a "
			 "callee's argument; --stacks --args shows them all.");
}

static void print_values(Page *page, const Subject *subject, const SplitRanking *ranking)
{
	const GPtrArray *rows = ranking->values->rows;
	guint shown =
		subject->view->all || rows->len <= VALUES_SHOWN + 1 ? rows->len : VALUES_SHOWN;
	uint64_t rest = ranking->samples;
	print_share_titles(page, subject);
	page_say(page, STYLE_FAINT, "%s of %s, which is in %s of the samples", ranking->split->path,
		 ranking->split->function,
		 percent(share_of(subject->selection, ranking->samples)).text);
	for (guint i = 0; i < shown; i++) {
		const ValueRow *row = rows->pdata[i];
		g_autofree char *label = value_label(row);
		print_share_within(page, subject, row->samples, row->range);
		page_print(page, row->state ? STYLE_NOTE : STYLE_PLAIN, "%s", label);
		page_end_line(page);
		rest -= row->samples;
	}
	if (rest)
		page_say(page, STYLE_FAINT, "and %s with %s (--all)",
			 counted(rows->len - shown, "rarer value").text,
			 percent(share_of(subject->selection, rest)).text);
	if (ranking->entry_samples)
		page_say(page, STYLE_FAINT,
			 "In %s it is the value that was passed, as the current one was gone.",
			 counted(ranking->entry_samples, "sample").text);
	if (2 * ranking->unknown_samples > ranking->samples)
		explain_unknown(page, subject, ranking);
}

void print_splits(Page *page, const Subject *subject)
{
	g_autoptr(SplitRankings) rankings = rank_splits(subject->selection, subject->view);
	for_each (SplitRanking, ranking, rankings->all) {
		g_autofree char *lack = explain_lack_of_values(ranking);
		if (lack) {
			page_end_line(page);
			page_say(page, STYLE_NOTE, "%s", lack);
		} else {
			print_values(page, subject, ranking);
		}
	}
	if (subject->view->values.all_arguments && !subject->profile->summary.has_arguments) {
		page_end_line(page);
		page_say(page, STYLE_NOTE,
			 "This run did not read arguments; record it with --args.");
	}
}

bool shows_arguments(const Subject *subject)
{
	return subject->view->values.all_arguments && subject->profile->readings->len;
}

/* The samples of one stack that have one list. */
typedef struct {
	const Sample *first;
	uint64_t samples;
} ListTally;

typedef struct {
	guint line;
	const Reading *reading;
	uint64_t samples, all_samples; /* with that value, and with any */
} Commonest;

/* The stacks of a group are alike only in the frames that are listed. */
static void count_list(const Subject *subject, const ListTally *tally, KeyedRows *values,
		       KeyedRows *commonest)
{
	const ReadingList *list = tally->first->readings;
	g_autofree guint *lines = number_listed_frames(subject, tally->first);
	for (uint32_t i = 0; i < list->count; i++) {
		const Reading *reading = list->readings[i];
		guint line = reading->depth < tally->first->stack->depth ? lines[reading->depth]
									 : NOT_LISTED;
		uint64_t *count =
			keyed_row(values, KEY(line, WORD(reading->path), WORD(reading->text)));
		*count += tally->samples;
		Commonest *best = keyed_row(commonest, KEY(line, WORD(reading->path)));
		best->all_samples += tally->samples;
		if (*count > best->samples)
			*best = (Commonest){ line, reading, *count, best->all_samples };
	}
}

static void append_argument(GString *line, const Commonest *value)
{
	uint64_t samples = value->all_samples;
	const Reading *reading = value->reading;
	g_string_append_printf(line, "%s%s%s=", line->len ? ", " : "", reading->path,
			       reading->state == VALUE_AT_ENTRY ? "@entry" : "");
	if (value->samples == 1 && samples > 1) {
		g_string_append(line, "(varies)");
		return;
	}
	append_value(line, reading->text, reading->is_string);
	if (value->samples < samples)
		g_string_append_printf(line, " (%s)",
				       percent((double)value->samples / (double)samples).text);
}

static void string_free(void *string)
{
	g_string_free(string, TRUE);
}

GPtrArray *describe_arguments(const Subject *subject, const GPtrArray *samples)
{
	g_autoptr(KeyedRows) lists = keyed_rows_new(sizeof(ListTally));
	g_autoptr(KeyedRows) values = keyed_rows_new(sizeof(uint64_t));
	g_autoptr(KeyedRows) commonest = keyed_rows_new(sizeof(Commonest));
	for_each (Sample, sample, samples) {
		ListTally *tally =
			sample->readings
				? keyed_row(lists, KEY(sample->readings->id, sample->stack->id))
				: NULL;
		if (tally)
			*tally = (ListTally){ sample, tally->samples + sample->count };
	}
	for_each (ListTally, tally, lists->rows)
		count_list(subject, tally, values, commonest);
	GPtrArray *lines = g_ptr_array_new_with_free_func(string_free);
	for_each (Commonest, value, commonest->rows) {
		if (value->line == NOT_LISTED)
			continue;
		while (lines->len <= value->line)
			g_ptr_array_add(lines, g_string_new(NULL));
		append_argument(lines->pdata[value->line], value);
	}
	return lines;
}
