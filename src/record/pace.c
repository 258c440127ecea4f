#include "record/recorder_state.h"

enum { FEWEST_SHOTS_TO_THIN = 64, FEWEST_SHOTS_TO_JUDGE_LOAD = 8 };
#define LOAD_INTERVAL_NS (500 * NS_PER_MS)
#define LEAST_IDLE_SHARE 0.1
/* Below this rate, only a machine that is busy with other things keeps us from resting. */
#define RESTLESS_FLOOR_HZ 200
#define MOST_LATE_SHARE 0.33
/* With less of a CPU than this, it is other programs that make us late, at any rate. */
#define STARVED_SHARE 0.1
/* With these, twice the rate is still well within bounds. */
#define CALM_IDLE_SHARE 0.7
#define CALM_COST 0.0125
#define SHORTEST_CALM_NS NS_PER_S

Pace pace_from(double rate_hz, int64_t start_ns)
{
	return (Pace){ { start_ns },
		       .calm_needed_ns = SHORTEST_CALM_NS,
		       .first_rate_hz = rate_hz,
		       .lowest_rate_hz = rate_hz };
}

void pace_forget_past(Pace *pace, double rate_hz)
{
	pace->slowed_for_pauses &= pace->slowings > 0;
	pace->slowed_for_load &= pace->slowings > 0;
	pace->hit_limit = false;
	pace->lowest_rate_hz = rate_hz;
	pace->lost_before_calm_ns = 0;
}

static void begin_calm(Recorder *recorder)
{
	recorder->pace.calm_since_ns = now_ns();
	recorder->pace.lost_before_calm_ns = recorder->sampler->costs.most_lost_ns;
}

static void note_new_rate(Recorder *recorder)
{
	Pace *pace = &recorder->pace;
	costs_renew_budget(&recorder->sampler->costs);
	recorder->sampler->rate_hz = recorder->schedule.rate_hz;
	pace->load = (Load){ now_ns(), .was_strained = pace->load.was_strained };
	begin_calm(recorder);
}

/* Of the shots so far too, so that all keep their weights. */
static void halve(Recorder *recorder)
{
	schedule_halve(&recorder->schedule);
	recording_halve(recorder->sampler->recording, g_rand_boolean(recorder->sampler->jitter));
	note_new_rate(recorder);
}

static void slow_down(Recorder *recorder)
{
	Pace *pace = &recorder->pace;
	if (recorder->schedule.weight < 1) {
		schedule_scale(&recorder->schedule, 0.5);
		note_new_rate(recorder);
		pace->calm_needed_ns *= 2;
	} else {
		halve(recorder);
	}
	pace->slowings++;
	pace->lowest_rate_hz = MIN(pace->lowest_rate_hz, recorder->schedule.rate_hz);
}

static void speed_up_if_calm(Recorder *recorder)
{
	Pace *pace = &recorder->pace;
	int64_t calm_ns = now_ns() - pace->calm_since_ns;
	if (!pace->slowings || calm_ns < pace->calm_needed_ns || recorder->schedule.left_to_spread)
		return;
	int64_t lost_ns = recorder->sampler->costs.most_lost_ns - pace->lost_before_calm_ns;
	if (!recorder->options->rate_hz && (double)lost_ns > CALM_COST * (double)calm_ns) {
		begin_calm(recorder);
		return;
	}
	pace->slowings--;
	schedule_scale(&recorder->schedule, 2);
	note_new_rate(recorder);
}

static bool is_overloaded(Recorder *recorder)
{
	Load *load = &recorder->pace.load;
	int64_t elapsed_ns = now_ns() - load->since_ns;
	if (elapsed_ns < LOAD_INTERVAL_NS || load->shots < FEWEST_SHOTS_TO_JUDGE_LOAD)
		return false;
	double idle_share = (double)load->idle_ns / (double)elapsed_ns;
	bool is_restless =
		idle_share < LEAST_IDLE_SHARE && recorder->schedule.rate_hz > RESTLESS_FLOOR_HZ;
	bool is_behind = is_restless || load->late_shots > MOST_LATE_SHARE * load->shots;
	bool is_strained = is_behind && (double)load->cpu_ns > STARVED_SHARE * (double)elapsed_ns;
	if (is_behind || idle_share < CALM_IDLE_SHARE)
		begin_calm(recorder);
	/* To slow down costs half of the shots so far, so a passing strain is borne. */
	bool overloaded = is_strained && load->was_strained;
	*load = (Load){ now_ns(), .was_strained = is_strained };
	return overloaded;
}

void adjust_pace(Recorder *recorder, bool was_late)
{
	Pace *pace = &recorder->pace;
	const Schedule *schedule = &recorder->schedule;
	const Recording *recording = recorder->sampler->recording;
	pace->load.shots++;
	pace->load.late_shots += was_late;
	uint32_t most_shots = CLAMP(2 * schedule->wanted_shots, FEWEST_SHOTS_TO_THIN, MAX_SHOTS);
	bool too_many_rows = recording->rows->len + recording->task_rows->len >= MAX_ROWS;
	if (recorder->sampler->costs.over_budget && !recorder->options->rate_hz) {
		pace->slowed_for_pauses = true;
		slow_down(recorder);
	} else if (is_overloaded(recorder)) {
		pace->slowed_for_load = true;
		slow_down(recorder);
	} else if (schedule->thins && (recording->counted_shots >= most_shots || too_many_rows)) {
		pace->hit_limit |= schedule->wanted_shots == MAX_SHOTS || too_many_rows;
		halve(recorder);
	} else if (too_many_rows) {
		pace->hit_limit = true;
		recorder->must_stop = true;
	} else {
		speed_up_if_calm(recorder);
	}
}
