#pragma once

#include "profile/profile.h"

/* For a fresh recording: settles the waits that only a named stack can identify. */
void identify_waits_by_stack(Profile *profile);
