/* Scans code, which lies in `place`, for references to an address. One may be seen that is none. */
#pragma once

#include "base/range.h"

/* Whether it may jump to a function from outside, or take its address. */
bool code_refers_to(const uint8_t *code, Range place, Range function);
/* Whether it may read a counter of 16 bits. */
bool code_may_test_counter(const uint8_t *code, Range place, uint64_t counter);
