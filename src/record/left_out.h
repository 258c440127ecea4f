/* Notices that the work of an attached process is done by children that are not sampled. */
#pragma once

#include "profile/profile.h"
#include "record/parts.h"

/* The CPU time so far of the watched processes' other descendants, reaped ones too. */
int64_t cpu_ns_of_left_out(const Sampler *sampler);
/* Once idle samples are marked. `before_ns` is that time at the start of the run. */
void warn_of_left_out_children(const Sampler *sampler, int64_t before_ns, Profile *profile);
