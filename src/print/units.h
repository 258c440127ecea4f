/* Numbers in words, with no more digits than a sample can support. Each result is a value, so
 * that it can be used in place: printf("%s", percent(0.4).text). */
#pragma once

#include <stdint.h>

typedef struct {
	char text[64];
} Phrase;

/* "40%". Only nothing is "0%" and only everything is "100%": "<1%" and ">99%" lie between. */
Phrase percent(double fraction);
/* "31-50%" */
Phrase percent_range(double low, double high);
/* "81 us", "0.2 ms", "250 ms", "2.5 s", "95 s", "12 min", "3.1 h" */
Phrase duration(double seconds);
/* "3,012" */
Phrase grouped(uint64_t count);
/* "0.4", "15.0", "3,012" */
Phrase mean_number(double mean);
/* "1 thread", "65 threads", "2 processes" */
Phrase counted(uint64_t count, const char *noun);
