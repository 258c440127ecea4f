/* The way of pstack: every thread of a process stopped together. */
#pragma once

#include "record/sampler.h"

/* Adds a row for each of the process's threads to the newest shot. */
void shoot_all_at_once(WatchedProcess *process);
