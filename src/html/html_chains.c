/* Every wait followed to its end, shot by shot, so that the page has the chains of any part of the
 * run. The steps form a tree, and a stretch of a wait names its last. */
#include "html/html_data.h"

#include <inttypes.h>

#include "text/chain_lines.h"

typedef struct Step {
	uint32_t id;
	const struct Step *before;
	Link link;
} Step;

typedef struct {
	const Sample *waiter;
	uint64_t shot, count;
	const Step *last;
} FollowedWait;

typedef struct {
	const Subject *subject;
	KeyedRows *steps, *places;
	GArray *stretches;
	guint *latest; /* for each row of samples, the index of its last stretch plus one */
} Follower;

static const Step *add_step(Follower *follower, const Step *before, Key key, Link link)
{
	Step *step = keyed_row(follower->steps, key);
	if (!step->link.party && !step->link.row)
		*step = (Step){ follower->steps->rows->len - 1, before, link };
	return step;
}

static const Step *add_party(Follower *follower, const Step *before, Link link)
{
	const Sample *row = link.row;
	uint64_t how = 2 * link.is_elsewhere + link.has_come_round;
	if (!row)
		return add_step(follower, before, KEY(WORD(before), WORD(link.party), how), link);
	how = ((how * 2 + row->idle) * STATE_COUNT + row->state) * WAIT_COUNT + row->wait;
	const Place *place = count_at_place(follower->places, WORD(row->thread),
					    &follower->subject->places[row->stack->id], 0);
	return add_step(follower, before,
			KEY(WORD(before), WORD(link.party), how, WORD(place), WORD(row->resource)),
			link);
}

static void add_stretch(Follower *follower, FollowedWait next)
{
	guint *latest = &follower->latest[row_index(follower->subject->profile, next.waiter)];
	FollowedWait *last =
		*latest ? &g_array_index(follower->stretches, FollowedWait, *latest - 1) : NULL;
	if (last && last->last == next.last && last->shot + last->count == next.shot)
		last->count += next.count;
	else if (next.last)
		*latest = g_array_append_val(follower->stretches, next)->len;
}

static void follow_waits(Follower *follower)
{
	const Selection *included = follower->subject->selection;
	g_autoptr(Moments) moments = moments_new(included->profile);
	while (moments_next(moments))
		for_each (Sample, waiter, moments->waiters) {
			const Step *step = NULL;
			for (Chain chain = { waiter };
			     is_ranked(included, waiter) && chain_next(&chain, moments);)
				step = add_party(follower, step, link_of_step(&chain));
			add_stretch(follower,
				    (FollowedWait){ waiter, moments->shot, moments->weight, step });
		}
	for_each_sample (sample, included->profile) {
		const char *what = is_ranked(included, sample) ? kernel_link_name(sample) : NULL;
		if (what)
			add_stretch(follower,
				    (FollowedWait){ sample, sample->shot, sample->count,
						    add_step(follower, NULL, KEY(0, 0, WORD(what)),
							     (Link){ .row = sample }) });
	}
}

/* Steps that differ only in their threads or processes have the same "textOfSeveral". */
static json_t *step_value(const RunData *data, const Step *step)
{
	const Subject *subject = data->included;
	const Link *link = &step->link;
	Link several = *link;
	several.has_several_threads = true;
	several.has_several_processes = link->is_elsewhere;
	const Sample *row = link->party ? link->row : NULL;
	bool is_in_page = row && is_ranked(subject->selection, row);
	const RankedRow *function =
		is_in_page ? ranking_row_of(data->rankings[RANK_BY_FUNCTION],
					    subject->places[row->stack->id].frame, NULL)
			   : NULL;
	return json_pack("{so so so so so so sb}", "before",
			 count_value(step->before ? (int64_t)step->before->id : -1), "text",
			 taken_value(link_text(subject, link, NULL)), "textOfSeveral",
			 taken_value(link_text(subject, &several, NULL)), "remark",
			 taken_value(link_remark(link, row && row->awaited)), "thread",
			 count_value(is_in_page ? (int64_t)row->thread->id : -1), "fn",
			 count_value(function ? (int64_t)function->id : -1), "isIdle",
			 row && row->idle);
}

void write_chains(RunData *data)
{
	const Profile *profile = data->included->profile;
	g_autoptr(KeyedRows) steps = keyed_rows_new(sizeof(Step));
	g_autoptr(KeyedRows) places = keyed_rows_new(sizeof(Place));
	g_autoptr(GArray) stretches = g_array_new(FALSE, FALSE, sizeof(FollowedWait));
	g_autofree guint *latest = g_new0(guint, profile->samples->len);
	follow_waits(&(Follower){ data->included, steps, places, stretches, latest });

	table_begin(&data->writer, "steps");
	for_each (Step, step, steps->rows)
		table_row(&data->writer, step_value(data, step));
	table_end(&data->writer);
	table_begin(&data->writer, "followedWaits");
	for (guint i = 0; i < stretches->len; i++) {
		const FollowedWait *wait = &g_array_index(stretches, FollowedWait, i);
		fprintf(data->writer.out, "%s[%zu,%" PRIu64 ",%" PRIu64 ",%u]", i ? "," : "",
			row_index(profile, wait->waiter), wait->shot, wait->count, wait->last->id);
	}
	table_end(&data->writer);
}
