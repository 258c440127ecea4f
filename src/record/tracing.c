#include "record/tracing.h"

#include <pthread.h>

#include "mend/mend.h"

#define WATCH_INTERVAL_NS (2 * NS_PER_MS)
#define OVERTIME_NS (20 * NS_PER_MS)

typedef struct {
	pthread_t thread;
	Tracer tracer;
	Placement *placement;
	StepFunction step;
	void *context;
	bool has_mends;
	_Atomic bool must_end;
} StepThread;

static void step_thread_free(StepThread *step)
{
	tracer_clear(&step->tracer);
	g_free(step);
}

void tracing_init(Tracing *tracing)
{
	*tracing = (Tracing){ .lingering = g_ptr_array_new() };
}

/* Suspended in the middle of a pause or a mend, we would leave the target frozen. */
static void hold_off_suspension(Tracing *tracing)
{
	static const int numbers[] = { SIGTSTP, SIGTTIN, SIGTTOU };
	if (tracing->holds_off_suspension)
		return;
	sigset_t blocked;
	pthread_sigmask(SIG_BLOCK, NULL, &blocked);
	sigemptyset(&tracing->suspensions);
	for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
		if (!sigismember(&blocked, numbers[i]))
			sigaddset(&tracing->suspensions, numbers[i]);
	pthread_sigmask(SIG_BLOCK, &tracing->suspensions, NULL);
	tracing->holds_off_suspension = true;
}

bool tracing_lingers(Tracing *tracing)
{
	for (guint i = tracing->lingering->len; i-- > 0;) {
		StepThread *step = tracing->lingering->pdata[i];
		if (step->must_end ? pthread_join(step->thread, NULL)
				   : pthread_tryjoin_np(step->thread, NULL))
			continue;
		step_thread_free(g_ptr_array_steal_index_fast(tracing->lingering, i));
	}
	if (!tracing->lingering->len && tracing->holds_off_suspension) {
		tracing->holds_off_suspension = false;
		pthread_sigmask(SIG_UNBLOCK, &tracing->suspensions, NULL);
	}
	return tracing->lingering->len;
}

void tracing_clear(Tracing *tracing)
{
	for_each (StepThread, step, tracing->lingering)
		step->must_end = true;
	tracing_lingers(tracing);
	g_ptr_array_unref(tracing->lingering);
}

static void *run_step_thread(void *data)
{
	StepThread *step = data;
	sigset_t all;
	sigfillset(&all);
	/* Each stop sends us one. Blocked, it would be queued and wake another thread. */
	sigdelset(&all, SIGCHLD);
	pthread_sigmask(SIG_SETMASK, &all, NULL);
	become_punctual();
	g_autoptr(GPtrArray) mends = step->step(step->context);
	step->has_mends = mends->len;
	if (step->has_mends)
		placement_roam(step->placement);
	tracer_dismiss_watchdog(&step->tracer);
	mends_finish(mends, &step->must_end);
	return NULL;
}

static bool start(StepThread *step)
{
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	placement_avoid_from_start(step->placement, &attributes);
	int failure = pthread_create(&step->thread, &attributes, run_step_thread, step);
	pthread_attr_destroy(&attributes);
	if (failure) { /* a sandbox may not let us choose a CPU */
		placement_note_unpinned(step->placement);
		failure = pthread_create(&step->thread, NULL, run_step_thread, step);
	}
	errno = failure;
	return !failure;
}

/* The step's thread can be stuck behind an exec, or on a CPU that a real-time thread has taken. */
static void watch_over(StepThread *step, const CpuSet *cpus, int64_t end_ns)
{
	while (tracer_await_stall(&step->tracer, WATCH_INTERVAL_NS, end_ns + OVERTIME_NS)) {
		tracer_reap(&step->tracer);
		pthread_setaffinity_np(step->thread, sizeof *cpus, cpus->parts);
	}
}

bool tracing_run(Tracing *tracing, Placement *placement, StepFunction function, void *context,
		 int64_t end_ns)
{
	StepThread *step = g_new(StepThread, 1);
	*step = (StepThread){ .placement = placement, .step = function, .context = context };
	tracer_init(&step->tracer);
	tracing->tracer = &step->tracer;
	hold_off_suspension(tracing);
	/* On busy CPUs, the new thread and then this one would each wait for all the others. */
	int64_t slice_ns = ask_for_slice(SHORTEST_SLICE_NS);
	bool started = start(step);
	int reason = errno;
	if (started) {
		watch_over(step, &placement->allowed, end_ns);
		step->must_end = !step->has_mends;
		g_ptr_array_add(tracing->lingering, step);
	} else {
		step_thread_free(step);
	}
	tracing->tracer = NULL;
	tracing_lingers(tracing);
	ask_for_slice(slice_ns);
	errno = reason;
	return started;
}
