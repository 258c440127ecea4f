#pragma once

#include "profile/profile.h"

/* Decides `idle` for every sample of a fresh recording. A saved run carries the decision. */
void mark_idle_samples(Profile *profile);
