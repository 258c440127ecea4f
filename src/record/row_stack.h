/* A row's whole stack: the kernel's frames, the thread's own, and the lines of shell scripts. */
#pragma once

#include "record/recording.h"
#include "symbolize/symbolize.h"

/* NULL but for the waits in which they say something. */
const RawStack *kernel_frames_of(const Row *row);
/* With only so many of the thread's own locations, from the leaf. Appends a Reading for each of
 * their values, unless `readings` is NULL. */
const Stack *symbolize_row(Symbolizer *symbolizer, const Row *row, uint32_t own, GArray *readings);
