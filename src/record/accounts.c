#include "record/sampler.h"

#include <math.h>
#include <time.h>
#include <unistd.h>

#define CHANCE_SIGMAS 2.0
/* The accounts begin and end a little apart from the shots. */
#define SLACK_SECONDS 0.02
#define SLACK_SHARE 0.01
/* A thread's shares of running time that differ by this much are worth a warning. */
#define THREAD_SLACK_SHARE 0.1
#define THREAD_SIGMAS 4

int64_t own_cpu_ns(pid_t pid)
{
	clockid_t clock;
	struct timespec own;
	if (clock_getcpuclockid(pid, &clock) || clock_gettime(clock, &own))
		return 0;
	return own.tv_sec * NS_PER_S + own.tv_nsec;
}

int64_t reaped_cpu_ns(pid_t pid)
{
	TaskStat stat;
	if (!read_process_stat(pid, &stat))
		return 0;
	return (int64_t)stat.children_clock_ticks * (NS_PER_S / sysconf(_SC_CLK_TCK));
}

static int64_t cpu_ns_of(const Sampler *sampler, pid_t pid)
{
	return own_cpu_ns(pid) + (sampler->follows_children ? reaped_cpu_ns(pid) : 0);
}

static int64_t total_cpu_ns(const Sampler *sampler)
{
	int64_t total_ns = 0;
	for_each (const WatchedProcess, process, sampler->processes)
		total_ns += cpu_ns_of(sampler, process->record->pid);
	return total_ns;
}

void accounts_open(Sampler *sampler)
{
	if (!sampler->accounts.is_open)
		sampler->accounts = (Accounts){ true, total_cpu_ns(sampler) };
}

void accounts_admit(Sampler *sampler, pid_t pid)
{
	sampler->accounts.opening_ns += cpu_ns_of(sampler, pid);
}

void accounts_update(Sampler *sampler)
{
	Accounts *accounts = &sampler->accounts;
	if (accounts->is_open)
		accounts->cpu_ns =
			MAX(accounts->cpu_ns, total_cpu_ns(sampler) - accounts->opening_ns);
}

double accounts_cpu_seconds(const Sampler *sampler)
{
	return (double)MAX((int64_t)sampler->roster.run_ns, sampler->accounts.cpu_ns) / 1e9;
}

double unseen_running_seconds(const Profile *profile)
{
	const Summary *summary = &profile->summary;
	if (summary->cpu_seconds < 0 || summary->independent_shots < 2 ||
	    profile->window_summary.description)
		return 0;
	g_autofree uint32_t *running = g_new0(uint32_t, summary->shots);
	for_each_sample (sample, profile)
		for (uint32_t i = 0; sample->state == STATE_RUNNING && i < sample->count; i++)
			running[sample->shot + i]++;
	double mean = 0, squares = 0;
	for (uint32_t shot = 0; shot < summary->shots; shot++) {
		mean += (double)running[shot] / summary->shots;
		squares += pow(running[shot], 2) / summary->shots;
	}
	double counted = (summary->cpu_seconds + summary->runnable_seconds) / summary->wall_seconds;
	/* Whole numbers with that mean vary at least so much, even if the shots happen to agree. */
	double part = counted - floor(counted);
	double variance = MAX(squares - mean * mean, part * (1 - part));
	double chance = CHANCE_SIGMAS * sqrt(variance / summary->independent_shots);
	double slack = SLACK_SHARE * counted + SLACK_SECONDS / summary->wall_seconds;
	return counted - mean > MAX(chance, slack)
		       ? round((counted - mean) * summary->wall_seconds * 1000) / 1000
		       : 0;
}

void check_running_share(const ThreadRecord *record, uint64_t running_samples, uint64_t samples,
			 Warnings *warnings)
{
	double span_ns = (double)(record->last_seen_ns - record->first_seen_ns);
	if (!record->first_seen_ns || span_ns < 250 * NS_PER_MS)
		return;
	double sampled = (double)running_samples / (double)samples;
	double least = (double)record->run_ns / span_ns,
	       most = least + (double)record->runnable_ns / span_ns;
	double margin = THREAD_SLACK_SHARE + THREAD_SIGMAS * 0.5 / sqrt((double)samples);
	if (sampled < least - margin || sampled > most + margin)
		warnings_add(
			warnings, WARNING_RUNNING_SHARE,
			"thread %d (%s) was running in %.0f%% of its samples, but the kernel counts "
			"%.0f%% of its time; trust its split between running and waiting less",
			record->tid, record->name, 100 * sampled,
			100 * (sampled < least ? least : most));
}
