/* Gathers the facts about a thread for method.c. Nothing is read, so it can be asked at any time.
 */
#pragma once

#include "record/method.h"
#include "record/parts.h"

Way way_for_running_thread(const WatchedThread *thread);
Facts facts_of(const WatchedThread *thread);
