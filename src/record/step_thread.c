/* The thread in which a step runs. */
#include <pthread.h>

#include "record/pausing.h"
#include "record/recorder_state.h"

#define WATCHDOG_INTERVAL_NS (20 * NS_PER_MS)

static void *step_thread(void *recorder)
{
	sigset_t all;
	sigfillset(&all);
	/* Each stop sends us one. Blocked, it would be queued and wake another thread. */
	sigdelset(&all, SIGCHLD);
	pthread_sigmask(SIG_SETMASK, &all, NULL);
	become_punctual();
	run_step(recorder);
	return NULL;
}

static void supervise(pthread_t thread, Sampler *sampler, int64_t step_end_ns)
{
	for (int64_t wake_ns = step_end_ns;; wake_ns = now_ns()) {
		wake_ns += WATCHDOG_INTERVAL_NS;
		struct timespec deadline = { wake_ns / NS_PER_S, wake_ns % NS_PER_S };
		if (pthread_clockjoin_np(thread, NULL, CLOCK_MONOTONIC, &deadline) != ETIMEDOUT)
			return;
		reap_seized_threads(sampler);
	}
}

/* Each step has a thread of its own, because only its end can release a thread that will not stop.
 * It also keeps our changes of CPU and of scheduling away from the caller. */
void run_step_in_thread(Recorder *recorder)
{
	Sampler *sampler = recorder->sampler;
	/* Suspended in the middle of a pause, we would leave the target frozen. */
	sigset_t suspensions, before;
	sigemptyset(&suspensions);
	sigaddset(&suspensions, SIGTSTP);
	sigaddset(&suspensions, SIGTTIN);
	sigaddset(&suspensions, SIGTTOU);
	pthread_sigmask(SIG_BLOCK, &suspensions, &before);

	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	placement_avoid_from_start(&sampler->placement, &sampler->busy_cpus, &attributes);
	pthread_t thread;
	errno = pthread_create(&thread, &attributes, step_thread, recorder);
	if (errno) { /* a sandbox may not let us choose a CPU */
		placement_init(&sampler->placement);
		errno = pthread_create(&thread, NULL, step_thread, recorder);
	}
	pthread_attr_destroy(&attributes);
	if (errno) {
		fail_with_errno(&recorder->failure, "cannot start the sampling thread");
		recorder->end_ns = now_ns();
	} else {
		supervise(thread, sampler, recorder->step_end_ns);
		forget_pauses(sampler);
	}
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}
