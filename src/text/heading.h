/* The sentences that open a report. */
#pragma once

#include "analysis/view.h"

/* The first says what was sampled and for how long; any others say what the threads were doing,
 * what the view leaves out and what should be doubted. Not yet `printable`. */
GStrv heading_lines(const Selection *selection, const View *view);
