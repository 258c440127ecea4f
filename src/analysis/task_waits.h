/* What a task waits for, going by its runtime's reason and its stack. */
#pragma once

#include "profile/profile.h"

/* Sets its wait, and its reason where the runtime gives none. */
void explain_task_wait(Sample *sample);
/* For a lock, or for room to send. */
bool is_held_up_task(const Sample *sample);
/* Whether a call of this function is how a worker waits for work, or a ticker for its time. */
bool awaits_work(const Frame *callee);
bool is_asyncio_frame(const Frame *frame);
