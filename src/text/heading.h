/* The sentences that open a report. */
#pragma once

#include "analysis/view.h"

/* The first says what was sampled and for how long; any others say what the threads were doing,
 * what the view leaves out and what should be doubted. Not yet `printable`. */
GStrv heading_lines(const Selection *selection, const View *view);

/* Nearly all was idle, and the rest is only a handful of samples. */
bool is_too_idle_to_rank(const Selection *selection, const View *view);
/* For the threads, where the tasks have come first. */
GStrv later_heading_lines(const Selection *selection, const View *view);
bool is_said_in_heading(const Profile *profile, const Warning *warning);
