#include "record/schedule.h"

#include <math.h>

enum { ATTACH_SHOTS = 200, ATTACH_HZ = 20, LAUNCH_SHOTS = 1000, LAUNCH_HZ = 500, WINDOW_HZ = 1000 };
enum { LIVE_SHOTS = 1000, LIVE_HZ = 50, LATE_GAPS = 2, MOST_LATE_GAPS = 5 };
#define WINDOW_PATIENCE_NS (60 * NS_PER_S)
#define LATE_NS (8 * NS_PER_MS)
#define MOST_LATENESS_NS (400 * NS_PER_MS)

#define NOTABLE_DELAY_NS (500 * NS_PER_US)
#define WORKING_NS (2 * NS_PER_MS)
#define MOST_WORKING_SHARE 0.6

/* A newborn is dear to sample. If that delayed the next shot, it would often come just after a
 * short life had ended. Otherwise gaps have no least length, as that can beat with periodic work.
 */
static int64_t gap_at_rate(const Schedule *schedule, double uniform)
{
	double mean_ns = 1e9 / schedule->rate_hz;
	double least_ns =
		schedule->leaves_time_to_work ? MIN(WORKING_NS, MOST_WORKING_SHARE * mean_ns) : 0;
	return llround(least_ns - log(uniform) * (mean_ns - least_ns));
}

/* At a low rate, memoryless gaps would now and then step over a whole stall. */
static int64_t gap_to_next_slot(Schedule *schedule, double uniform)
{
	double slots = schedule->rest_of_slot + uniform;
	schedule->rest_of_slot = 1 - uniform;
	return llround(slots * 1e9 / schedule->rate_hz);
}

static void draw_gap(Schedule *schedule)
{
	double uniform = 1 - g_rand_double(schedule->random);
	/* The first of k uniform times: a memoryless process, given that it has k events left. */
	if (schedule->left_to_spread)
		schedule->next_ns += llround((double)(schedule->end_ns - schedule->next_ns) *
					     (1 - pow(uniform, 1.0 / schedule->left_to_spread)));
	else if (schedule->is_in_slots)
		schedule->next_ns += gap_to_next_slot(schedule, uniform);
	else
		schedule->next_ns += gap_at_rate(schedule, uniform);
}

void schedule_note_window(Schedule *schedule, int64_t current_ns)
{
	if (schedule->waits_for_windows)
		schedule->end_ns = current_ns + WINDOW_PATIENCE_NS;
}

static void plan_open_ended(Schedule *schedule, const RecordOptions *options, double asked_hz)
{
	bool launching = options->launch.argv;
	schedule->thins = true;
	schedule->rate_hz = launching ? CLAMP(1.5 * asked_hz, LAUNCH_HZ, MAX_RATE_HZ) : LIVE_HZ;
	schedule->wanted_shots = options->endless   ? LIVE_SHOTS
				 : options->rate_hz ? MAX_SHOTS
						    : LAUNCH_SHOTS;
}

static void plan_attached(Schedule *schedule, const RecordOptions *options, double asked_hz)
{
	schedule->rate_hz = ATTACH_HZ;
	bool goes_by_time = options->duration_ns || options->in_parts;
	schedule->wanted_shots = goes_by_time ? MAX_SHOTS : ATTACH_SHOTS;
	schedule->thins = goes_by_time && !options->shots;
	schedule->is_in_slots = !options->rate_hz && !has_windows(options);
	if (asked_hz && !options->rate_hz && !has_windows(options)) {
		schedule->rate_hz = asked_hz;
		schedule->left_to_spread = options->shots;
	}
	/* Windows may never come, and an attached run ends by itself. */
	schedule->waits_for_windows = has_windows(options) && !options->duration_ns;
	schedule_note_window(schedule, schedule->next_ns);
}

void schedule_init(Schedule *schedule, const RecordOptions *options, int64_t seed, int64_t start_ns)
{
	guint32 words[] = { (guint32)seed, (guint32)(seed >> 32) };
	*schedule = (Schedule){
		.random = g_rand_new_with_seed_array(words, G_N_ELEMENTS(words)),
		.weight = 1,
		.next_ns = start_ns,
		.end_ns = options->duration_ns ? start_ns + options->duration_ns : INT64_MAX,
	};
	double asked_hz =
		options->duration_ns ? options->shots * 1e9 / (double)options->duration_ns : 0;
	if ((options->launch.argv && !options->in_parts) || options->endless)
		plan_open_ended(schedule, options, asked_hz);
	else
		plan_attached(schedule, options, asked_hz);
	if (options->rate_hz || has_windows(options))
		schedule->rate_hz = options->rate_hz ? options->rate_hz : WINDOW_HZ;
	if (options->shots)
		schedule->wanted_shots = options->shots;

	bool at_once = schedule->wanted_shots == 1 && !schedule->thins && !options->duration_ns;
	if (!at_once)
		draw_gap(schedule);
}

void schedule_clear(Schedule *schedule)
{
	g_clear_pointer(&schedule->random, g_rand_free);
}

static bool was_held_up(const Schedule *schedule, int64_t current_ns)
{
	return current_ns - schedule->next_ns >
	       MOST_LATENESS_NS + schedule->busy_ns +
		       llround(MOST_LATE_GAPS * 1e9 / schedule->rate_hz);
}

bool schedule_is_behind(const Schedule *schedule, int64_t current_ns)
{
	return current_ns - schedule->next_ns >
	       MAX(LATE_NS, llround(LATE_GAPS * 1e9 / schedule->rate_hz));
}

Arrears schedule_catch_up(Schedule *schedule, int64_t last_shot_ns, int64_t current_ns)
{
	/* A number of shots that was promised must be taken. */
	if (schedule->left_to_spread || !schedule_is_behind(schedule, current_ns) ||
	    was_held_up(schedule, current_ns))
		return (Arrears){ 0 };
	int64_t from_ns = schedule->next_ns, until_ns = MIN(current_ns, schedule->end_ns);
	int64_t middle_ns =
		CLAMP(last_shot_ns + (current_ns - last_shot_ns) / 2, from_ns, until_ns);
	double weight_per_ns = schedule->weight * schedule->rate_hz / 1e9;
	schedule->next_ns = until_ns;
	return (Arrears){ (double)(middle_ns - from_ns) * weight_per_ns,
			  (double)(until_ns - middle_ns) * weight_per_ns };
}

void schedule_note_lost_moment(Schedule *schedule)
{
	schedule->delayed_ns += llround(1e9 / schedule->rate_hz);
}

void schedule_note_delay(Schedule *schedule, int64_t left_crowd_ns)
{
	if (left_crowd_ns - schedule->next_ns > NOTABLE_DELAY_NS)
		schedule_note_lost_moment(schedule);
}

void schedule_advance(Schedule *schedule, int64_t current_ns)
{
	if (schedule->left_to_spread && --schedule->left_to_spread == 0) {
		schedule->end_ns = schedule->next_ns++;
		return;
	}
	if (was_held_up(schedule, current_ns)) {
		int64_t resumed_ns = MIN(current_ns, schedule->end_ns);
		schedule->skipped_ns += resumed_ns - schedule->next_ns;
		schedule->next_ns = resumed_ns + (resumed_ns == schedule->end_ns);
	}
	draw_gap(schedule);
}

void schedule_scale(Schedule *schedule, double factor)
{
	schedule->rate_hz *= factor;
	schedule->weight /= factor;
}

void schedule_halve(Schedule *schedule)
{
	schedule->rate_hz /= 2;
	schedule->left_to_spread -= schedule->left_to_spread / 2;
}
