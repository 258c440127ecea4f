/* The kernel's accounts of time, as a check on what the shots saw. */
#pragma once

#include "profile/profile.h"
#include "record/parts.h"

/* Of a run. Unlike the roster's sums, these include threads and children that no shot has found. */
typedef struct {
	bool is_open;
	int64_t opening_ns, cpu_ns;
} Accounts;

/* Of a process, or 0. When a child is waited for, its time moves into its parent's second sum. */
int64_t own_cpu_ns(pid_t pid);
int64_t reaped_cpu_ns(pid_t pid);

/* After a shot, when all that existed beforehand is being watched. Only the first call counts. */
void accounts_open(Sampler *sampler);
/* For a process that is watched only from now on, however old it is. */
void accounts_admit(Sampler *sampler, pid_t pid);
void accounts_update(Sampler *sampler);
/* Or the roster's sum if that is more, as when a process took its time with it. */
double accounts_cpu_seconds(const Sampler *sampler);

/* How long the target ran or waited for a CPU that the samples do not show; 0 if chance explains
 * the difference. */
double unseen_running_seconds(const Profile *profile);
/* Warns if a thread's own counters and its samples are far apart. */
void check_running_share(const ThreadRecord *record, uint64_t running_samples, uint64_t samples,
			 Warnings *warnings);
