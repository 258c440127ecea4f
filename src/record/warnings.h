/* Warnings that come up while sampling. */
#pragma once

#include "record/parts.h"

/* Says a thing once for each process, and for no more than a few. */
void sampler_warn(Sampler *sampler, WarningCode code, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* Says nothing unless that is what this errno means. */
void warn_of_lack_of_descriptors(Sampler *sampler, int reason);
/* For a thread that could not be looked at, with this errno. Says nothing of passing causes. */
void warn_of_failed_look(WatchedThread *thread, int reason);
