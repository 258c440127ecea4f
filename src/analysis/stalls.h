/* A stall is a long absence of a thread that otherwise returns to its wait again and again. */
#pragma once

#include "profile/profile.h"

#define USUAL_LEAST_STALL_NS (100 * NS_PER_MS)
enum { NO_STALL = -1 };

typedef struct {
	const ProfileThread *thread;
	double start, seconds;
	const Stack *stack; /* the commonest */
	bool is_unfinished; /* when the run ended */
	double usual_seconds; /* of its thread's other absences; 0 if that cannot be told */
} Stall;

typedef struct {
	GArray *all; /* of Stall, by thread and then by time */
	int *of_row; /* for each row of samples, an index in that, or NO_STALL */
} Stalls;

/* `least_ns` is 0 for the usual length. */
Stalls *find_stalls(const Profile *profile, int64_t least_ns);
void stalls_free(Stalls *stalls);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stalls, stalls_free)
