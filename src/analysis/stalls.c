/* Shots that find a thread away one after another could each have met another short absence. So a
 * stall takes proof: the kernel's counters show that it did not wait, or did not run, between those
 * shots; or else there are too many of them for chance. docs/stalls.md has the rules. */
#include "analysis/stalls.h"

#include <math.h>

#include "analysis/keyed.h"
#include "analysis/wait_purpose.h"

/* A usual wait is one that so many shots found anew, and at least this part of its thread's. */
enum { FEWEST_RETURNS = 5, USUAL_ONE_PART_IN = 10 };
enum { RETURNS_FOR_EACH_STALL = 4, TIMES_THE_USUAL = 10 };
/* Keeps a thread that was never seen away from seeming unable to be. */
enum { IMAGINED_ABSENCES = 3 };
static const double FALSE_ALARM_CHANCE = 0.001;
/* Shots that are closer than this count as one towards that. */
static const double INDEPENDENT_SECONDS = 0.01;
/* Of a thread's time away: with more of it spent waiting, its turns on a CPU are not returns. */
static const double LITTLE_WAITING = 0.1;

/* Of one thread */
typedef struct {
	const Profile *profile;
	FutexPurpose *purposes; /* for each stack; 0 until it is needed */
	const Sample **rows;
	bool *is_home; /* for each of those */
	guint count;
	uint64_t samples, away_samples;
	double least_seconds;
} History;

/* Of a history's rows */
typedef struct {
	guint first, end;
	double proven_seconds;
} Absence;

static double last_time_of(const Sample *row)
{
	return MAX(row->time, row->last_time);
}

static double turns_of(const History *history)
{
	return (double)history->rows[0]->thread->turns * history->profile->summary.share_of_turns;
}

/* A mutex that is changing hands has no holder, and is then known only by the stack. */
static bool waits_for_lock(const History *history, const Sample *row)
{
	FutexPurpose *purpose = &history->purposes[row->stack->id];
	if (row->wait != WAIT_FUTEX)
		return row->wait == WAIT_LOCK;
	*purpose = *purpose ?: futex_purpose(row->stack);
	return *purpose == FUTEX_FOR_LOCK;
}

static bool could_be_usual_wait(const History *history, const Sample *row)
{
	return row->state == STATE_BLOCKED && !is_stackless(row->stack) &&
	       !waits_for_lock(history, row) && row->wait != WAIT_FILE &&
	       row->wait != WAIT_PAGE_FAULT &&
	       resource_kind(row->resource) != RESOURCE_INTERPRETER_LOCK;
}

/* A sleep, and a wait for a child or a pipe, are called idle also in the middle of a job. */
static bool waits_for_work(const Sample *row)
{
	return brings_requests(row->resource) ||
	       (row->idle && row->wait != WAIT_SLEEP && row->wait != WAIT_CHILD &&
		row->wait != WAIT_PIPE);
}

/* It is no mere copy of the one before, made to weigh the shots. */
static bool is_new_sighting(const History *history, guint index)
{
	return !index || history->rows[index]->time > last_time_of(history->rows[index - 1]);
}

static bool is_new_wait(const History *history, guint index)
{
	return could_be_usual_wait(history, history->rows[index]) &&
	       is_new_sighting(history, index) &&
	       !(index && continues_wait(history->rows[index - 1], history->rows[index]));
}

static void find_home(History *history)
{
	g_autoptr(KeyedRows) sightings = keyed_rows_new(sizeof(uint64_t));
	uint64_t all = 0;
	for (guint i = 0; i < history->count; i++)
		if (is_new_wait(history, i)) {
			(*(uint64_t *)keyed_row(sightings, KEY(history->rows[i]->stack->id)))++;
			all++;
		}
	for (guint i = 0; i < history->count; i++) {
		const Sample *row = history->rows[i];
		const uint64_t *seen = keyed_row_if_any(sightings, KEY(row->stack->id));
		bool is_usual = seen && *seen >= MAX(FEWEST_RETURNS, all / USUAL_ONE_PART_IN);
		bool could_be = row->state == STATE_BLOCKED && is_stackless(row->stack);
		history->is_home[i] = row->state != STATE_STOPPED &&
				      (is_usual || could_be || waits_for_work(row));
		history->samples += row->count;
		history->away_samples += history->is_home[i] ? 0 : row->count;
	}
}

/* Two rows at one wait show that the thread went away between them, and came back. */
static uint64_t count_quick_returns(const History *history)
{
	uint64_t returns = 0;
	for (guint i = 1; i < history->count; i++) {
		const Sample *before = history->rows[i - 1], *row = history->rows[i];
		returns += history->is_home[i] && history->is_home[i - 1] &&
			   is_new_wait(history, i) && before->stack == row->stack &&
			   row->time - last_time_of(before) < USUAL_LEAST_STALL_NS / 1e9;
	}
	return MIN(returns, (uint64_t)turns_of(history));
}

static double span_of(const History *history, guint first, guint end)
{
	return last_time_of(history->rows[end - 1]) - history->rows[first]->time;
}

static uint64_t samples_between(const History *history, guint first, guint end)
{
	uint64_t samples = 0;
	for (guint i = first; i < end; i++)
		samples += history->rows[i]->count;
	return samples;
}

static bool is_beyond_chance(const History *history, guint first, guint end)
{
	double samples = (double)samples_between(history, first, end), sightings = 0;
	for (guint i = first; i < end; i++) {
		const Sample *row = history->rows[i];
		sightings += row->last_time > row->time ? row->count : is_new_sighting(history, i);
	}
	sightings = MIN(sightings, 1 + span_of(history, first, end) / INDEPENDENT_SECONDS);
	double away = ((double)history->away_samples - samples + IMAGINED_ABSENCES) /
		      ((double)history->samples - samples + IMAGINED_ABSENCES);
	return pow(away, sightings) * (double)history->samples < FALSE_ALARM_CHANCE;
}

/* The end of the rows, from this one on, between which the thread did not run, or did not
 * wait. */
static guint end_of_unbroken(const History *history, guint first, guint end)
{
	uint32_t waits = history->rows[first]->waits;
	guint unbroken = first + 1;
	while (unbroken < end &&
	       continues_wait(history->rows[unbroken - 1], history->rows[unbroken]))
		unbroken++;
	for (guint i = first + 1; waits && i < end && history->rows[i]->state == STATE_RUNNING;
	     i++) {
		if (history->rows[i]->waits == waits)
			unbroken = i + 1;
		else if (history->rows[i]->waits)
			break;
	}
	return unbroken;
}

/* Whether the outermost row could as well be of the ordinary request before or after. */
static bool is_stray(const Sample *edge, const Sample *inner)
{
	return edge->count == 1 && (edge->state != inner->state ||
				    (edge->waits && inner->waits && edge->waits != inner->waits));
}

/* Chance rules out the whole row of shots, but not one at either end of it. */
static Absence without_strays(const History *history, guint first, guint end)
{
	const Sample **rows = history->rows;
	if (history->away_samples > samples_between(history, first, end)) {
		first += end - first > 1 && is_stray(rows[first], rows[first + 1]);
		end -= end - first > 1 && is_stray(rows[end - 1], rows[end - 2]);
	}
	return (Absence){ first, end, span_of(history, first, end) };
}

/* What can be proven of rows that all found the thread away. */
static Absence prove_absence(const History *history, guint first, guint end)
{
	if (is_beyond_chance(history, first, end))
		return without_strays(history, first, end);
	Absence absence = { 0 };
	for (guint from = first, to; from < end; from = to) {
		to = end_of_unbroken(history, from, end);
		double seconds = span_of(history, from, to);
		if (2 * seconds >= history->least_seconds)
			absence = (Absence){ absence.end ? absence.first : from, to,
					     MAX(absence.proven_seconds, seconds) };
	}
	return absence;
}

/* Each edge lies somewhere between two shots. */
static Period period_of(const History *history, Absence absence)
{
	double from = history->rows[absence.first]->time;
	double to = last_time_of(history->rows[absence.end - 1]);
	double before = last_time_of(history->rows[absence.first - 1]);
	double after = absence.end < history->count ? history->rows[absence.end]->time : to;
	return (Period){ from - CLAMP((from - before) / 2, 0, absence.proven_seconds),
			 to + CLAMP((after - to) / 2, 0, absence.proven_seconds) };
}

static double seconds_of(const History *history, Absence absence)
{
	Period period = period_of(history, absence);
	return period.to - period.from;
}

/* What comes before its first wait is its start, and what ends it is its exit. */
static GArray *find_long_absences(const History *history)
{
	const Summary *summary = &history->profile->summary;
	bool outlives_run = summary->exit_code < 0 &&
			    end_shot(history->rows[history->count - 1]) == summary->shots;
	GArray *absences = g_array_new(FALSE, FALSE, sizeof(Absence));
	for (guint first = 0, end; first < history->count; first = end + 1) {
		for (end = first; end < history->count && !history->is_home[end];)
			end++;
		if (!first || end == first || (end == history->count && !outlives_run))
			continue;
		Absence absence = prove_absence(history, first, end);
		if (absence.end && 2 * absence.proven_seconds >= history->least_seconds &&
		    seconds_of(history, absence) >= history->least_seconds)
			g_array_append_val(absences, absence);
	}
	return absences;
}

typedef struct {
	double seconds;
	bool is_certain;
} Usual;

static Usual usual_absence(const History *history, const GArray *absences)
{
	uint64_t away = 0, waiting = 0;
	const Absence *next = (Absence *)absences->data, *end = next + absences->len;
	for (guint i = 0; i < history->count; i++) {
		next += next < end && i >= next->end;
		if (history->is_home[i] || (next < end && i >= next->first))
			continue;
		away += history->rows[i]->count;
		waiting += history->rows[i]->state == STATE_RUNNING ? 0 : history->rows[i]->count;
	}
	uint64_t most_away = away + (uint64_t)(2 * sqrt((double)away)) + IMAGINED_ABSENCES;
	double seconds =
		per_shot(history->profile, most_away) * history->profile->summary.wall_seconds;
	return (Usual){ seconds / turns_of(history),
			(double)waiting <= LITTLE_WAITING * (double)(away + 1) };
}

static void add_stall(Stalls *stalls, const History *history, Absence absence, Usual usual)
{
	Period period = period_of(history, absence);
	Stall stall = { history->rows[0]->thread, period.from, period.to - period.from,
			.is_unfinished = absence.end == history->count,
			.usual_seconds = usual.is_certain ? usual.seconds : 0 };
	g_autoptr(KeyedRows) stacks = keyed_rows_new(sizeof(uint64_t));
	uint64_t most = 0;
	for (guint i = absence.first; i < absence.end; i++) {
		const Sample *row = history->rows[i];
		stalls->of_row[row_index(history->profile, row)] = (int)stalls->all->len;
		uint64_t *samples = keyed_row(stacks, KEY(row->stack->id));
		*samples += row->count;
		if (*samples > most)
			stall.stack = row->stack;
		most = MAX(most, *samples);
	}
	g_array_append_val(stalls->all, stall);
}

/* Nobody waits for a JIT compiler, and a collector's pause stalls the threads that it holds. */
static bool serves_jvm(const History *history)
{
	guint at_rest = 0, in_service = 0;
	for (guint i = 0; i < history->count; i++) {
		at_rest += history->is_home[i];
		in_service += history->is_home[i] && history->rows[i]->wait == WAIT_FUTEX &&
			      jvm_wait(history->rows[i]->stack) == JVM_WAIT_OF_SERVICE;
	}
	return 2 * in_service > at_rest;
}

static void add_stalls_of_thread(Stalls *stalls, History *history, double wanted_seconds)
{
	g_autofree bool *is_home = history->is_home = g_new(bool, history->count);
	find_home(history);
	g_autoptr(GArray) absences = find_long_absences(history);
	if (!absences->len ||
	    count_quick_returns(history) <
		    MAX(FEWEST_RETURNS, (uint64_t)RETURNS_FOR_EACH_STALL * absences->len))
		return;
	if (serves_jvm(history))
		return;
	Usual usual = usual_absence(history, absences);
	for (guint i = 0; i < absences->len; i++) {
		Absence absence = g_array_index(absences, Absence, i);
		if (absence.proven_seconds >= TIMES_THE_USUAL * usual.seconds &&
		    seconds_of(history, absence) >= wanted_seconds)
			add_stall(stalls, history, absence, usual);
	}
}

Stalls *find_stalls(const Profile *profile, int64_t least_ns)
{
	Stalls *stalls = g_new(Stalls, 1);
	*stalls = (Stalls){ g_array_new(FALSE, FALSE, sizeof(Stall)),
			    g_new(int, profile->samples->len) };
	g_autofree GPtrArray **rows = g_new0(GPtrArray *, profile->threads->len);
	for_each_sample (sample, profile) {
		stalls->of_row[row_index(profile, sample)] = NO_STALL;
		GPtrArray **of_thread = &rows[sample->thread->id];
		if (sample->thread->turns < FEWEST_RETURNS || profile->window_summary.description)
			continue;
		*of_thread = *of_thread ?: g_ptr_array_new();
		g_ptr_array_add(*of_thread, sample);
	}
	g_autofree FutexPurpose *purposes = g_new0(FutexPurpose, profile->stacks->len);
	least_ns = least_ns ?: USUAL_LEAST_STALL_NS;
	for (guint id = 0; id < profile->threads->len; id++) {
		g_autoptr(GPtrArray) of_thread = rows[id];
		if (!of_thread)
			continue;
		/* Shorter ones than are wanted can show that the long ones are nothing rare. */
		History history = { profile, purposes, (const Sample **)of_thread->pdata,
				    .count = of_thread->len,
				    .least_seconds =
					    (double)MIN(least_ns, USUAL_LEAST_STALL_NS) / 1e9 };
		add_stalls_of_thread(stalls, &history, (double)least_ns / 1e9);
	}
	return stalls;
}

void stalls_free(Stalls *stalls)
{
	if (!stalls)
		return;
	g_array_unref(stalls->all);
	g_free(stalls->of_row);
	g_free(stalls);
}
