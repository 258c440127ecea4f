#include "analysis/idle.h"

#include "analysis/demand.h"
#include "analysis/in_work.h"
#include "analysis/keyed.h"
#include "analysis/wait_purpose.h"

/* A thread does next to nothing else when this much of it is asleep. */
static const double SLEEPER = 0.9;
/* Others work when, between them, they are busy in this share of the shots. */
static const double OTHERS_WORK = 0.05;

typedef enum {
	BUSY,
	AWAITS_TURN, /* at an interpreter's lock: ranked, but no sign of much to do */
	WAITS_FOR_WORK,
	DOZES, /* idle if that is all that its thread does */
} Occupation;

typedef struct {
	uint64_t first, end; /* shots; empty while end is 0 */
} Span;

typedef struct {
	Span life, children;
	uint32_t child_count;
	uint64_t thread_count;
	bool serves; /* a thread of its waits for events */
} ProcessFacts;

typedef struct {
	uint64_t samples, dozing_samples;
	double other_samples; /* less those spent in a queue for a CPU or an interpreter */
	const Sample *last;
	Span wait, longest_wait;
	bool is_timer; /* an interpreter's: no sign that the program has threads, or serves */
} ThreadFacts;

typedef struct {
	Profile *profile;
	KeyedRows *processes; /* of ProcessFacts, with a row for each parent too */
	ProcessFacts **parents; /* for each process */
	ThreadFacts *threads;
	FutexPurpose *purposes; /* for each stack; 0 until it is needed */
	bool *joins; /* for each stack that has a purpose */
	const bool *inside_work; /* for each stack; NULL until that is known */
} Judge;

static void widen(Span *span, uint64_t first, uint64_t end)
{
	span->first = span->end ? MIN(span->first, first) : first;
	span->end = MAX(span->end, end);
}

static uint64_t length_of(Span span)
{
	return span.end - span.first;
}

static bool overlaps(Span span, const Sample *sample)
{
	return sample->shot < span.end && end_shot(sample) > span.first;
}

static ProcessFacts *facts_of(const Judge *judge, const ProfileProcess *process)
{
	return keyed_row(judge->processes, KEY(process->pid, process->reuse));
}

/* Processes are in the order in which they were first seen. */
static void find_parents(const Judge *judge)
{
	g_autoptr(KeyedRows) newest = keyed_rows_new(sizeof(uint32_t));
	for_each (ProfileProcess, process, judge->profile->processes) {
		*(uint32_t *)keyed_row(newest, KEY(process->pid)) = process->reuse;
		uint32_t reuse = *(uint32_t *)keyed_row(newest, KEY(process->ppid));
		judge->parents[process->id] =
			keyed_row(judge->processes, KEY(process->ppid, reuse));
		judge->parents[process->id]->child_count++;
	}
}

static void note_sample(ThreadFacts *facts, const Sample *sample)
{
	facts->samples += sample->count;
	if (!continues_wait(facts->last, sample))
		facts->wait.first = sample->shot;
	facts->wait.end = end_shot(sample);
	if (length_of(facts->wait) > length_of(facts->longest_wait))
		facts->longest_wait = facts->wait;
	facts->last = sample;
}

/* Returns how many threads are the program's own. */
static guint find_timers(const Judge *judge)
{
	guint own = judge->profile->threads->len;
	for_each_sample (sample, judge->profile) {
		ThreadFacts *facts = &judge->threads[sample->thread->id];
		if (!facts->is_timer && sample->wait == WAIT_EVENT &&
		    sample->thread->tid != sample->thread->process->pid &&
		    is_ruby_timer(sample->stack)) {
			facts->is_timer = true;
			own--;
		}
	}
	return own;
}

static void study_processes(const Judge *judge)
{
	find_parents(judge);
	for_each (ProfileThread, thread, judge->profile->threads)
		facts_of(judge, thread->process)->thread_count +=
			!judge->threads[thread->id].is_timer;
	for_each_sample (sample, judge->profile) {
		const ProfileProcess *process = sample->thread->process;
		ProcessFacts *facts = facts_of(judge, process);
		note_sample(&judge->threads[sample->thread->id], sample);
		if (!judge->threads[sample->thread->id].is_timer)
			facts->serves |=
				sample->wait == WAIT_EVENT || brings_requests(sample->resource);
		widen(&facts->life, sample->shot, end_shot(sample));
		widen(&judge->parents[process->id]->children, sample->shot, end_shot(sample));
	}
}

/* Whether its thread has spent its life in this one wait, starting and exiting aside. */
static bool is_lifelong(const Judge *judge, const Sample *sample)
{
	const ThreadFacts *facts = &judge->threads[sample->thread->id];
	return overlaps(facts->longest_wait, sample) &&
	       (double)length_of(facts->longest_wait) >= SLEEPER * (double)facts->samples;
}

static Occupation futex_occupation(const Judge *judge, const Sample *sample)
{
	FutexPurpose *purpose = &judge->purposes[sample->stack->id];
	if (!*purpose) {
		*purpose = futex_purpose(sample->stack);
		judge->joins[sample->stack->id] = is_join(sample->stack);
	}
	if (*purpose == FUTEX_FOR_INTERPRETER)
		return AWAITS_TURN;
	if (*purpose == FUTEX_FOR_WORK)
		return WAITS_FOR_WORK;
	if (*purpose == FUTEX_FOR_TIME ||
	    (*purpose == FUTEX_FOR_UNKNOWN && is_lifelong(judge, sample)))
		return DOZES;
	return BUSY;
}

static bool is_held_up(const Sample *sample)
{
	ResourceKind kind = resource_kind(sample->resource);
	return sample->wait == WAIT_LOCK || kind == RESOURCE_LOCK || kind == RESOURCE_REPLY ||
	       (kind == RESOURCE_BARRIER && sample->awaited) ||
	       (sample->resource && sample->resource->counts.ignores_client);
}

/* Node's main thread waits for work only in its event loop, with no JavaScript on its stack. */
static bool blocks_event_loop(const Sample *sample)
{
	for (uint32_t i = 0;
	     sample->thread->tid == sample->thread->process->pid && i < sample->stack->depth; i++)
		if (sample->stack->frames[i]->language == LANGUAGE_JAVASCRIPT)
			return sample->wait == WAIT_FUTEX || sample->wait == WAIT_EVENT;
	return false;
}

static Occupation occupation_of(const Judge *judge, const Sample *sample)
{
	if (sample->state != STATE_BLOCKED || is_held_up(sample) || blocks_event_loop(sample))
		return BUSY;
	if (brings_requests(sample->resource) ||
	    resource_kind(sample->resource) == RESOURCE_BARRIER)
		return WAITS_FOR_WORK;
	JvmWait in_jvm = sample->wait == WAIT_FUTEX ? jvm_wait(sample->stack) : JVM_WAIT_OTHER;
	if (in_jvm != JVM_WAIT_OTHER)
		return in_jvm == JVM_WAIT_OF_SERVICE ? WAITS_FOR_WORK : BUSY;
	if (judge->inside_work && judge->inside_work[sample->stack->id])
		return BUSY;
	const ProfileProcess *process = sample->thread->process;
	const ProcessFacts *facts = facts_of(judge, process);
	const ProcessFacts *parent = judge->parents[process->id];
	bool has_child = overlaps(facts->children, sample);
	bool is_alone = facts->thread_count == 1;
	if ((sample->wait == WAIT_POLL || sample->wait == WAIT_SLEEP) &&
	    is_runtime_at_rest(sample->stack))
		return WAITS_FOR_WORK;
	switch (sample->wait) {
	case WAIT_EVENT:
	case WAIT_TERMINAL:
		return WAITS_FOR_WORK;
	case WAIT_FUTEX:
		return futex_occupation(judge, sample);
	case WAIT_CHILD:
		return has_child ? WAITS_FOR_WORK : BUSY;
	case WAIT_PIPE:
		/* The other end is most likely a child, or a neighbour in a pipeline. */
		if (!is_outsider(sample->awaited) &&
		    (has_child || (is_alone && parent->life.end && parent->child_count > 1)))
			return WAITS_FOR_WORK;
		return !is_alone && is_lifelong(judge, sample) ? DOZES : BUSY;
	case WAIT_POLL:
		return is_alone && has_child ? WAITS_FOR_WORK : DOZES;
	case WAIT_SLEEP:
		/* A process whose one thread sleeps is holding up whoever waits for it. */
		return is_alone && !has_child ? BUSY : DOZES;
	default:
		return BUSY;
	}
}

static void count_occupation(ThreadFacts *facts, const Sample *sample, Occupation occupation)
{
	const ProfileThread *thread = sample->thread;
	double weight = 1;
	if (sample->state == STATE_RUNNING && thread->cpu_seconds >= 0 &&
	    thread->runnable_seconds > 0)
		weight = thread->cpu_seconds / (thread->cpu_seconds + thread->runnable_seconds);
	if (occupation == DOZES)
		facts->dozing_samples += sample->count;
	else if (occupation != AWAITS_TURN)
		facts->other_samples += weight * sample->count;
}

/* A thread that lives only to sleep once, as one for each request may, is no housekeeper. */
static bool is_sleeper(const Judge *judge, const ProfileThread *thread)
{
	const ThreadFacts *facts = &judge->threads[thread->id];
	Span life = facts_of(judge, thread->process)->life;
	return facts->dozing_samples > 0 &&
	       facts->dozing_samples >= SLEEPER * (facts->dozing_samples + facts->other_samples) &&
	       2 * facts->samples >= length_of(life);
}

static void mark_sleepers(const Judge *judge)
{
	uint64_t working = 0;
	for_each_sample (sample, judge->profile)
		if (!sample->idle && !is_sleeper(judge, sample->thread))
			working += sample->count;
	bool others_work = working > 0 && working >= OTHERS_WORK * judge->profile->summary.shots;
	for_each_sample (sample, judge->profile)
		if (is_sleeper(judge, sample->thread) && occupation_of(judge, sample) == DOZES)
			sample->idle =
				others_work || facts_of(judge, sample->thread->process)->serves;
}

/* The waits in which a worker could rest between jobs, as a join or a sleep is not. */
static bool could_await_work(const Judge *judge, const Sample *sample)
{
	Occupation occupation = occupation_of(judge, sample);
	if ((occupation != WAITS_FOR_WORK && occupation != DOZES) || sample->wait == WAIT_SLEEP ||
	    sample->wait == WAIT_CHILD || resource_kind(sample->resource) == RESOURCE_BARRIER)
		return false;
	return sample->wait != WAIT_FUTEX ||
	       (judge->purposes[sample->stack->id] != FUTEX_FOR_TIME &&
		!judge->joins[sample->stack->id]);
}

static bool *find_stacks_inside_work(const Judge *judge, const Tier *tiers)
{
	const Profile *profile = judge->profile;
	g_autofree bool *could_be_idle = g_new(bool, profile->samples->len);
	for (guint i = 0; i < profile->samples->len; i++)
		could_be_idle[i] = could_await_work(judge, profile_sample(profile, i));
	return find_waits_inside_work(profile, tiers, could_be_idle);
}

void mark_idle_samples(Profile *profile)
{
	if (profile->threads->len < 2)
		return;
	g_autoptr(KeyedRows) processes = keyed_rows_new(sizeof(ProcessFacts));
	g_autofree ThreadFacts *threads = g_new0(ThreadFacts, profile->threads->len);
	g_autofree FutexPurpose *purposes = g_new0(FutexPurpose, profile->stacks->len);
	g_autofree ProcessFacts **parents = g_new(ProcessFacts *, profile->processes->len);
	g_autofree bool *joins = g_new0(bool, profile->stacks->len);
	Judge judge = { profile, processes, parents, threads, purposes, joins };

	if (find_timers(&judge) < 2) {
		for_each_sample (sample, profile)
			sample->idle = threads[sample->thread->id].is_timer &&
				       sample->state == STATE_BLOCKED;
		return;
	}
	study_processes(&judge);
	g_autofree Tier *tiers = judge_frames_by_path(profile);
	g_autofree bool *inside_work = find_stacks_inside_work(&judge, tiers);
	judge.inside_work = inside_work;
	for_each_sample (sample, profile) {
		Occupation occupation = occupation_of(&judge, sample);
		sample->idle = occupation == WAITS_FOR_WORK;
		count_occupation(&threads[sample->thread->id], sample, occupation);
	}
	mark_sleepers(&judge);
	follow_demand(profile, tiers);
}
