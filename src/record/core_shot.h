/* The one shot that a core file holds. */
#pragma once

#include "core/core.h"
#include "record/parts.h"

/* Watches the core's process, which it returns, and takes that shot. */
WatchedProcess *shoot_core(Sampler *sampler, Core *core);
