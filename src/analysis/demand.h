#pragma once

#include "analysis/own.h"

/* Whoever a thread at work waits for is not idle, whatever it does, and nor is whoever that one
 * waits for. The exception is a pool whose workers take turns, under a lock, to wait for requests.
 */
void follow_demand(Profile *profile, const Tier *tiers);
