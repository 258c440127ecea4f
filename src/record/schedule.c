#include "record/schedule.h"

#include <math.h>

enum { ATTACH_SHOTS = 200, ATTACH_HZ = 20, LAUNCH_SHOTS = 1000, LAUNCH_HZ = 500, WINDOW_HZ = 1000 };
enum { LIVE_SHOTS = 1000, LIVE_HZ = 50, MOST_LATE_GAPS = 5 };
#define WINDOW_PATIENCE_NS (60 * NS_PER_S)
#define MOST_LATENESS_NS (100 * NS_PER_MS)

static void draw_gap(Schedule *schedule)
{
	double uniform = 1 - g_rand_double(schedule->random);
	/* The first of k uniform times: a memoryless process, given that it has k events left. */
	if (schedule->left_to_spread)
		schedule->next_ns += llround((double)(schedule->end_ns - schedule->next_ns) *
					     (1 - pow(uniform, 1.0 / schedule->left_to_spread)));
	else
		schedule->next_ns += llround(-log(uniform) / schedule->rate_hz * 1e9);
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
	schedule->wanted_shots = options->duration_ns ? MAX_SHOTS : ATTACH_SHOTS;
	schedule->thins = options->duration_ns && !options->shots;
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
		.next_ns = start_ns,
		.end_ns = options->duration_ns ? start_ns + options->duration_ns : INT64_MAX,
	};
	double asked_hz =
		options->duration_ns ? options->shots * 1e9 / (double)options->duration_ns : 0;
	if (options->launch.argv || options->endless)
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

void schedule_advance(Schedule *schedule, int64_t current_ns)
{
	if (schedule->left_to_spread && --schedule->left_to_spread == 0) {
		schedule->end_ns = schedule->next_ns++;
		return;
	}
	if (current_ns - schedule->next_ns >
	    MOST_LATENESS_NS + llround(MOST_LATE_GAPS * 1e9 / schedule->rate_hz)) {
		int64_t resumed_ns = MIN(current_ns, schedule->end_ns);
		schedule->skipped_ns += resumed_ns - schedule->next_ns;
		schedule->next_ns = resumed_ns + (resumed_ns == schedule->end_ns);
	}
	draw_gap(schedule);
}

void schedule_halve(Schedule *schedule)
{
	schedule->rate_hz /= 2;
	schedule->left_to_spread -= schedule->left_to_spread / 2;
}
