/* Frames that the paths would give a good tier, and that the samples show to say nothing. */
#pragma once

#include "analysis/own.h"

void demote_scaffolding(const Profile *profile, Tier *tiers);
