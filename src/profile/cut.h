/* A part of a run's time, as a run of its own whose shots and times begin at 0. Its CPU times are
 * only estimates, for the ranges, and are not to be shown. */
#pragma once

#include "profile/profile.h"

void profile_cut(Profile *profile, Period period);
/* The same, leaving the run as it is. The result is borrowed, until another period is asked for. */
const Profile *profile_during(const Profile *profile, Period period);
void excerpt_free(struct Excerpt *excerpt);
struct Excerpt *excerpt_new(void);
