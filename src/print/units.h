/* Numbers in words, with no more digits than a sample can support. Each result is a value, so
 * that it can be used in place: printf("%s", percent(0.4).text). */
#pragma once

#include "profile/profile.h"

typedef struct {
	char text[64];
} Phrase;

/* "40%". Only nothing is "0%" and only everything is "100%": "<1%" and ">99%" lie between. */
Phrase percent(double fraction);
/* "31-50%" */
Phrase percent_range(double low, double high);
/* "81 us", "0.2 ms", "250 ms", "2.5 s", "95 s", "12 min", "3.1 h" */
Phrase duration(double seconds);
/* So many seconds into a run: "2.0 s", or in a recording "14:03:20.4", in local time. */
Phrase moment_label(const Summary *summary, double seconds);
/* The format is g_date_time_format's. */
Phrase local_time(double unix_time, const char *format);
/* "3,012" */
Phrase grouped(uint64_t count);
/* "0.4", "15.0", "3,012" */
Phrase mean_number(double mean);
/* "1 thread", "65 threads", "2 processes" */
Phrase counted(uint64_t count, const char *noun);
