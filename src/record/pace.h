/* Lowers the rate when the target or stackshot cannot bear it, and raises it when they can again.
 */
#pragma once

#include "record/recorder.h"

/* Whether we keep up, over the last half second or so */
typedef struct {
	int64_t since_ns, idle_ns, cpu_ns;
	int shots, late_shots;
	bool was_strained; /* in the interval before */
} Load;

typedef struct {
	Load load;
	int slowings; /* that have not been taken back */
	int64_t calm_since_ns, lost_before_calm_ns, calm_needed_ns;
	double first_rate_hz, lowest_rate_hz;
	bool slowed_for_pauses, slowed_for_load, hit_limit;
} Pace;

Pace pace_from(double rate_hz, int64_t start_ns);
/* For a new part, whose costs begin at 0: what no longer holds is not reported again. */
void pace_forget_past(Pace *pace, double rate_hz);
/* After each shot. */
void adjust_pace(Recorder *recorder, bool was_late);
