/* When each shot was taken. A row has the times of its first and last shots only, and the others
 * are taken to lie evenly in between. */
#pragma once

#include "profile/profile.h"

typedef struct {
	uint64_t shot;
	double time;
} TimedShot;

/* Of TimedShot, in order of both, from shot 0 to the end of the run. */
GArray *find_timed_shots(const Profile *profile);
double time_of_shot(const GArray *timed_shots, uint64_t shot);
