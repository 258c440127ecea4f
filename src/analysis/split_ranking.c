#include "analysis/split_ranking.h"

/* For each stack, the depth of its innermost frame that matches, plus 1; or 0. */
static uint32_t *find_depths(const Profile *profile, const Split *split)
{
	g_autofree bool *matches = g_new(bool, profile->frames->len);
	for_each (Frame, frame, profile->frames)
		matches[frame->id] = split_is_of(split, frame->function, frame->full_name);
	uint32_t *depths = g_new0(uint32_t, profile->stacks->len);
	for_each (Stack, stack, profile->stacks)
		for (uint32_t i = 0; i < stack->depth && !depths[stack->id]; i++)
			depths[stack->id] = matches[stack->frames[i]->id] ? i + 1 : 0;
	return depths;
}

/* Of const Reading *, by list and depth. */
static KeyedRows *index_readings(const Profile *profile, const Split *split)
{
	KeyedRows *index = keyed_rows_new(sizeof(Reading *));
	for_each (ReadingList, list, profile->reading_lists)
		for (uint32_t i = 0; i < list->count; i++)
			if (paths_are_equal(list->readings[i]->path, split->path))
				*(const Reading **)keyed_row(
					index, KEY(list->id, list->readings[i]->depth)) =
					list->readings[i];
	return index;
}

static const ValueRow *count_reading(SplitRanking *ranking, const Reading *reading,
				     uint64_t samples)
{
	ValueState state = is_value(reading->state) ? VALUE_CURRENT : reading->state;
	const char *text = is_unknown_value(state) ? lack_of_value(state) : reading->text;
	ValueRow *row = keyed_row(ranking->values, KEY(WORD(text), state, reading->is_string));
	uint64_t at_entry = reading->state == VALUE_AT_ENTRY ? samples : 0;
	*row = (ValueRow){ text, state, reading->is_string, row->samples + samples,
			   row->entry_samples + at_entry };
	ranking->samples += samples;
	ranking->entry_samples += at_entry;
	ranking->unknown_samples += is_unknown_value(state) ? samples : 0;
	return row;
}

static int commonest_first(const void *left, const void *right)
{
	const ValueRow *a = *(ValueRow *const *)left, *b = *(ValueRow *const *)right;
	return COMPARE(b->samples, a->samples) ?: strcmp(a->text, b->text);
}

static SplitRanking *rank_split(const Selection *selection, const Split *split)
{
	static const Reading unread = { .state = VALUE_NOT_READ };
	const Profile *profile = selection->profile;
	g_autofree uint32_t *depths = find_depths(profile, split);
	g_autoptr(KeyedRows) readings = index_readings(profile, split);
	SplitRanking *ranking = g_new(SplitRanking, 1);
	*ranking = (SplitRanking){ split, keyed_rows_new(sizeof(ValueRow)),
				   g_new0(const ValueRow *, profile->samples->len),
				   .was_recorded = readings->rows->len };
	for_each_sample (sample, profile) {
		uint32_t depth = depths[sample->stack->id];
		if (!depth || !is_ranked(selection, sample))
			continue;
		const Reading **found =
			sample->readings
				? keyed_row_if_any(readings, KEY(sample->readings->id, depth - 1))
				: NULL;
		ranking->of_row[row_index(profile, sample)] =
			count_reading(ranking, found ? *found : &unread, samples_in(sample));
		ranking->frame = sample->stack->frames[depth - 1];
	}
	g_ptr_array_sort(ranking->values->rows, commonest_first);
	uint32_t id = 0;
	for_each (ValueRow, row, ranking->values->rows) {
		row->id = id++;
		uint64_t doubtful = is_unknown_value(row->state) ? 0 : ranking->unknown_samples;
		row->range = (Interval){ range_of(selection, row->samples, true).low,
					 range_of(selection, row->samples + doubtful, true).high };
	}
	return ranking;
}

static void split_ranking_free(void *ranking)
{
	keyed_rows_free(((SplitRanking *)ranking)->values);
	g_free(((SplitRanking *)ranking)->of_row);
	g_free(ranking);
}

SplitRankings *rank_splits(const Selection *selection, const View *view)
{
	SplitRankings *rankings = g_new0(SplitRankings, 1);
	rankings->all = g_ptr_array_new_with_free_func(split_ranking_free);
	g_auto(WantedValues) recorded = { 0 };
	wanted_values_add_all(&recorded, selection->profile->summary.splits);
	wanted_values_copy(count_splits(&view->values) ? &view->values : &recorded,
			   &rankings->wanted);
	for (guint i = 0; i < count_splits(&rankings->wanted); i++) {
		SplitRanking *ranking = rank_split(selection, rankings->wanted.splits->pdata[i]);
		ranking->was_recorded |= wanted_values_have(&recorded, ranking->split);
		g_ptr_array_add(rankings->all, ranking);
	}
	return rankings;
}

void split_rankings_free(SplitRankings *rankings)
{
	g_ptr_array_unref(rankings->all);
	wanted_values_clear(&rankings->wanted);
	g_free(rankings);
}
