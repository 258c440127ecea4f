#include "text/heading.h"

#include <inttypes.h>

#include "analysis/stalls.h"
#include "print/labels.h"
#include "print/units.h"
#include "text/tasks.h"

enum { FEW_SHOTS = 20, MAX_PARTS = 4, FEW_SAMPLES = 10 };

/* Of the shots: a target that is at work in no more is nearly idle. */
static const double LITTLE_WORK = 0.1;
/* Of the ranked samples */
static const double NOTABLE_IMBALANCE = 0.1;

/* Being runnable for this share of the time that it wanted a CPU is worth a line. */
static const double STARVED = 0.2;
/* Less would be shown as 0.0%. */
static const double NOTABLE_COST = 0.0005;
/* Less than this is only the cost of starting a program. */
static const double MOMENT_SECONDS = 0.05;

typedef struct {
	const char *phrase;
	uint64_t samples;
} Part;

static int larger_part_first(const void *left, const void *right, void *unused)
{
	return COMPARE(((const Part *)right)->samples, ((const Part *)left)->samples);
}

static void name_target(GString *line, const Summary *summary)
{
	g_autofree char *name = command_name(summary->command);
	g_string_append(line, name);
	if (summary->runs > 1)
		g_string_append_printf(line, " (%u runs)", summary->runs);
	else if (summary->exit_code >= 0)
		g_string_append_printf(line, " (exit %d)", summary->exit_code);
	else if (summary->pid > 0)
		g_string_append_printf(line, " (pid %d)", summary->pid);
}

static void state_cost(GString *line, const Summary *summary)
{
	bool has_other_costs =
		summary->cost_fraction - MAX(summary->paused_fraction, 0) >= NOTABLE_COST;
	if (has_other_costs)
		g_string_append_printf(line, "; slowed %.1f%%", 100 * summary->cost_fraction);
	const char *separator = has_other_costs ? "," : ";";
	if (!summary->pauses) {
		g_string_append_printf(line, "%s never paused", separator);
		return;
	}
	if (summary->paused_fraction >= 0)
		g_string_append_printf(line, "%s paused %.1f%%", separator,
				       100 * summary->paused_fraction);
	if (summary->pause_max_us >= 0)
		g_string_append_printf(line, " (longest %s)",
				       duration(summary->pause_max_us / 1e6).text);
}

static void describe_run(GString *line, const Selection *selection, const View *view)
{
	const Profile *profile = selection->profile->whole ?: selection->profile;
	const Summary *summary = &profile->summary;
	name_target(line, summary);
	bool is_core = is_of_core(summary);
	g_string_append_printf(line, ": %s",
			       is_core && summary->shots == 1
				       ? "a core"
				       : counted(summary->shots, is_core ? "core" : "shot").text);
	if (is_core && goes_by_clock(summary))
		g_string_append_printf(line, " of %s",
				       local_time(summary->start_time, "%F %T").text);
	bool is_timed = summary->wall_seconds > 0 && (summary->shots != 1 || summary->launched);
	if (is_timed)
		g_string_append_printf(line, " in %s", duration(summary->wall_seconds).text);
	if (!summary->shots && summary->cost_fraction >= NOTABLE_COST)
		state_cost(line, summary);
	if (!summary->shots)
		return;
	if (profile->processes->len > 1)
		g_string_append_printf(line, ", %s",
				       counted(profile->processes->len, "process").text);
	if (profile->processes->len == 1 || profile->threads->len > profile->processes->len)
		g_string_append_printf(line, ", %s", counted(profile->threads->len, "thread").text);
	if (is_timed && summary->cpu_seconds >= 0 && !summary->is_cut) {
		double cores = summary->cpu_seconds / summary->wall_seconds;
		if (cores < 1.05)
			g_string_append_printf(line, ", %s of a core", percent(MIN(cores, 1)).text);
		else
			g_string_append_printf(line, ", %.1f cores", cores);
	}
	if (!is_core)
		state_cost(line, summary);
}

static void describe_stretch(GString *line, const Selection *selection, const View *view)
{
	const Summary *summary = &selection->profile->summary;
	if ((!summary->is_cut && !summary->recording) || summary->wall_seconds <= 0 ||
	    (!summary->is_cut && !goes_by_clock(summary)))
		return;
	g_string_append_printf(line, "%s %s to %s", summary->is_cut ? "Only from" : "From",
			       moment_label(summary, 0).text,
			       moment_label(summary, summary->wall_seconds).text);
	if (summary->recording && goes_by_clock(summary))
		g_string_append_printf(line, " on %s, in %s of a recording",
				       local_time(summary->start_time, "%F").text,
				       counted(summary->parts, "part").text);
	g_string_append_c(line, '.');
}

static void describe_windows(GString *line, const Selection *selection, const View *view)
{
	static const char *const outcomes[] = { "kept", "cancelled", "too fast", "unfinished" };
	const WindowSummary *windows = &selection->profile->window_summary;
	if (!windows->description)
		return;
	g_string_append_printf(line, "Windows (%s): ", windows->description);
	for (WindowOutcome i = 0; i < WINDOW_OUTCOME_COUNT; i++)
		if (i == WINDOW_KEPT || windows->counts[i])
			g_string_append_printf(line, "%s%" PRIu64 " %s", i ? ", " : "",
					       windows->counts[i], outcomes[i]);
	if (windows->counts[WINDOW_KEPT] && windows->median_seconds >= 0)
		g_string_append_printf(line, "; median %s, p99 %s, longest %s",
				       duration(windows->median_seconds).text,
				       duration(windows->p99_seconds).text,
				       duration(windows->longest_seconds).text);
	if (windows->watched_fraction < 1)
		g_string_append_printf(line, "; %s of the time watched",
				       percent(windows->watched_fraction).text);
	if (windows->lost_events)
		g_string_append_printf(line, "; %s lost",
				       counted(windows->lost_events, "event").text);
	g_string_append_c(line, '.');
}

static uint64_t count_samples(const Profile *profile, bool idle_only)
{
	uint64_t samples = 0;
	for_each_sample (sample, profile)
		samples += sample->idle || !idle_only ? samples_in(sample) : 0;
	return samples;
}

static bool is_plain(const View *view)
{
	return !view->cpu && !view->idle && !view->stalls && !view->thread_glob &&
	       !view->focus_glob;
}

static bool is_nearly_idle(const Selection *selection, const View *view)
{
	const Profile *profile = selection->profile;
	return is_plain(view) && !is_of_tasks(profile) && selection->samples &&
	       !selection->includes_idle &&
	       selection->shots <= LITTLE_WORK * profile->summary.shots &&
	       count_samples(profile, true);
}

bool is_too_idle_to_rank(const Selection *selection, const View *view)
{
	return is_nearly_idle(selection, view) && selection->samples < FEW_SAMPLES;
}

/* A run's only thread is never marked as idle. */
static double share_awaiting_requests(const Selection *selection)
{
	uint64_t samples = 0;
	for_each_sample (sample, selection->profile)
		samples += is_ranked(selection, sample) && brings_requests(sample->resource)
				   ? sample->count
				   : 0;
	return share_of(selection, samples);
}

static void describe_idleness(GString *line, const Selection *selection, const View *view)
{
	const Profile *profile = selection->profile;
	if (!is_plain(view) || is_of_tasks(profile) || profile->summary.shots < 2 ||
	    !selection->samples)
		return;
	if (selection->includes_idle)
		g_string_append(line, "Every thread was idle, so all are ranked.");
	else if (is_nearly_idle(selection, view))
		g_string_append_printf(line, "Nearly idle: only %u of %s found a thread at work.",
				       selection->shots,
				       counted(profile->summary.shots, "shot").text);
	else if (share_awaiting_requests(selection) >= 1 - LITTLE_WORK)
		g_string_append_printf(line,
				       "Nearly idle: it waited for requests in %s of the shots.",
				       percent(share_awaiting_requests(selection)).text);
	if (!line->len || warnings_count_of(profile->warnings, WARNING_CHILDREN_LEFT_OUT))
		return;
	g_autoptr(Stalls) stalls = find_stalls(profile, view->slower_than_ns);
	g_string_append(line, stalls->all->len ? " But it stalled."
					       : " If it is slow, sample it while it is.");
}

static void describe_children(GString *line, const Selection *selection, const View *view)
{
	for_each (const Warning, warning, selection->profile->warnings->all)
		if (warning_is(warning, WARNING_CHILDREN_LEFT_OUT) && !line->len)
			g_string_append(line, warning->message);
}

static void describe_unseen_waits(GString *line, const Selection *selection, const View *view)
{
	for_each (const Warning, warning, selection->profile->warnings->all)
		if (warning_is(warning, WARNING_UNSEEN_WAITS))
			g_string_append_printf(line, "%s%s", line->len ? " " : "",
					       warning->message);
}

enum { MOST_LACKS_IN_HEADING = 3 };

/* Whether it is one of the first warnings of what a core lacks, which may explain all the rest. */
static bool is_leading_lack(const Profile *profile, const Warning *wanted)
{
	int left = is_of_core(&profile->summary) ? MOST_LACKS_IN_HEADING : 0;
	for_each (const Warning, warning, profile->warnings->all) {
		bool is_lack = warning_is(warning, WARNING_CORE_DAMAGED) ||
			       warning_is(warning, WARNING_BINARY_MISSING) ||
			       warning_is(warning, WARNING_BINARY_CHANGED);
		if (warning == wanted || !left)
			return is_lack && left;
		left -= is_lack;
	}
	return false;
}

static void describe_lacks(GString *line, const Selection *selection, const View *view)
{
	for_each (const Warning, warning, selection->profile->warnings->all)
		if (is_leading_lack(selection->profile, warning))
			g_string_append_printf(line, "%s%s", line->len ? " " : "",
					       warning->message);
}

bool is_said_in_heading(const Profile *profile, const Warning *warning)
{
	return warning_is(warning, WARNING_TOO_SHORT) ||
	       warning_is(warning, WARNING_CHILDREN_LEFT_OUT) ||
	       warning_is(warning, WARNING_UNSEEN_WAITS) || is_leading_lack(profile, warning);
}

static void describe_task_counts(GString *line, const Selection *selection, const View *view)
{
	const Profile *profile = selection->profile;
	if (!profile->task_samples->len)
		return;
	describe_tasks(line, profile_of_tasks(profile));
	if (!is_of_tasks(profile))
		g_string_append(line, profile->summary.shots > 1 ? " --tasks ranks them." : "");
	else if (selection->includes_idle && is_plain(view) && profile->summary.shots > 1)
		g_string_append(line, " So all are ranked.");
}

static void describe_view(GString *line, const Selection *selection, const View *view)
{
	const Profile *profile = selection->profile;
	if (!view->cpu && !view->stalls && !view->thread_glob && !view->focus_glob) {
		if (view->idle && count_samples(profile, true) && profile->summary.shots > 1)
			g_string_append(line, "Idle samples are ranked too.");
		return;
	}
	g_string_append_printf(line, "Only %ssamples", view->cpu ? "running " : "");
	if (view->stalls)
		g_string_append(line, " inside stalls");
	if (view->thread_glob)
		g_string_append_printf(line, " of thread '%s'", view->thread_glob);
	if (view->focus_glob)
		g_string_append_printf(line, " through '%s'", view->focus_glob);
	g_string_append_printf(line, " are ranked: %" PRIu64 " of %" PRIu64 ".", selection->samples,
			       count_samples(profile, false));
}

/* As a share where there is one thread, and otherwise as a mean number of threads. */
static void add_part(GString *line, const Selection *selection, Part part, bool is_first)
{
	const Profile *profile = selection->profile;
	double threads = per_shot(profile, part.samples);
	g_string_append(line, is_first ? "" : ", ");
	if (profile->threads->len == 1)
		g_string_append(line, percent(share_of(selection, part.samples)).text);
	else
		g_string_append_printf(line, is_first ? "on average %.*f threads" : "%.*f",
				       threads < 9.95, threads);
	g_string_append_printf(line, " %s", part.phrase);
}

static void describe_waits(GString *line, const Selection *selection, const View *view)
{
	Part waits[WAIT_COUNT + 1] = { [WAIT_COUNT] = { "stopped" } };
	Part running = { "running" }, idle = { "idle" };
	for (WaitKind kind = 0; kind < WAIT_COUNT; kind++)
		waits[kind].phrase = wait_phrases[kind];
	for_each_sample (sample, selection->profile) {
		Part *part = sample->state == STATE_RUNNING   ? &running
			     : sample->state == STATE_STOPPED ? &waits[WAIT_COUNT]
							      : &waits[sample->wait];
		part->samples += is_ranked(selection, sample) ? sample->count : 0;
		idle.samples += is_left_idle(selection, sample) ? sample->count : 0;
	}
	if (selection->profile->summary.shots < 2 || is_of_tasks(selection->profile) ||
	    is_too_idle_to_rank(selection, view) || 2 * running.samples >= selection->samples)
		return;
	g_qsort_with_data(waits, G_N_ELEMENTS(waits), sizeof *waits, larger_part_first, NULL);
	g_string_append(line, "Mostly waiting: ");
	for (int i = 0; i < MAX_PARTS && share_of(selection, waits[i].samples) >= 0.02; i++)
		add_part(line, selection, waits[i], i == 0);
	add_part(line, selection, running, false);
	if (idle.samples)
		add_part(line, selection, idle, false);
	g_string_append_c(line, '.');
}

static void describe_imbalance(GString *line, const Selection *selection, const View *view)
{
	uint64_t held_up = 0;
	for_each_sample (sample, selection->profile)
		if (is_ranked(selection, sample) && sample->awaited &&
		    sample->awaited->role == PARTY_TEAM)
			held_up += sample->count;
	if (share_of(selection, held_up) >= NOTABLE_IMBALANCE &&
	    selection->profile->summary.shots > 1)
		g_string_append_printf(
			line,
			"OpenMP imbalance: on average %.1f of %.1f threads are at a barrier, waiting for the rest.",
			(double)held_up / selection->shots,
			(double)selection->samples / selection->shots);
}

static void describe_starving(GString *line, const Selection *selection, const View *view)
{
	const Summary *summary = &selection->profile->summary;
	double wanted = summary->cpu_seconds + summary->runnable_seconds;
	if (summary->cpu_seconds < 0 || summary->shots < 2 || summary->is_cut ||
	    summary->runnable_seconds < MOMENT_SECONDS ||
	    summary->runnable_seconds < STARVED * wanted ||
	    summary->runnable_seconds < 0.05 * summary->wall_seconds)
		return;
	g_string_append_printf(
		line, "Short of CPUs: %s of its running time (%s) was spent waiting for a CPU.",
		percent(summary->runnable_seconds / wanted).text,
		duration(summary->runnable_seconds).text);
}

static void describe_incomplete(GString *line, const Selection *selection, const View *view)
{
	Part ends[END_COUNT] = { 0 };
	uint64_t incomplete = 0, without_root = 0;
	for_each (Stack, stack, selection->profile->stacks) {
		uint64_t samples = stack->end == END_ROOT ? 0 : selection->stack_samples[stack->id];
		ends[stack->end].phrase = stack_end_phrases[stack->end];
		ends[stack->end].samples += samples;
		incomplete += samples;
		without_root +=
			stack->frames[stack->depth - 1]->language == LANGUAGE_SHELL ? 0 : samples;
	}
	if (!incomplete)
		return;
	g_qsort_with_data(ends, END_COUNT, sizeof *ends, larger_part_first, NULL);
	g_string_append_printf(line, "%s of the stacks are incomplete (",
			       percent(share_of(selection, incomplete)).text);
	for (int i = 0; i < END_COUNT && ends[i].samples; i++) {
		g_string_append_printf(line, "%s%s", i ? ", " : "", ends[i].phrase);
		if (ends[1].samples)
			g_string_append_printf(line, " %s",
					       percent(share_of(selection, ends[i].samples)).text);
	}
	g_string_append(line, share_of(selection, without_root) < 0.05 ||
					      selection->profile->summary.shots == 1
				      ? ")."
				      : "), so their callers' shares are too low.");
}

static bool is_fleeting(const Summary *summary)
{
	return summary->launched && !summary->is_cut && summary->shots < FEW_SHOTS &&
	       summary->wall_seconds < MOMENT_SECONDS;
}

static void explain_lack_of_stalls(GString *line, const Profile *profile, const View *view)
{
	bool has_counters = false;
	for_each (ProfileThread, thread, profile->threads)
		has_counters |= thread->turns > 0;
	if (profile->window_summary.description)
		g_string_append(line,
				"Stalls are not looked for within windows; leave out --stalls.");
	else if (!has_counters)
		g_string_append(line, "No stall can be found: no thread ran, or the run was saved "
				      "without the scheduler's counters.");
	else
		g_string_append_printf(
			line,
			"No stall was found: no thread that keeps returning to a wait was seen "
			"to stay away for %s. A higher -r finds shorter ones.",
			duration((double)(view->slower_than_ns ?: USUAL_LEAST_STALL_NS) / 1e9)
				.text);
}

static void describe_support(GString *line, const Selection *selection, const View *view)
{
	const Profile *profile = selection->profile;
	if (stretch_needs_clock(&view->stretch) && !goes_by_clock(&profile->summary))
		g_string_append(
			line,
			"This run has no clock; give --from and --to in seconds from its start.");
	else if (profile->summary.is_cut && !profile->summary.shots)
		g_string_append(line, "No shot lies between --from and --to.");
	else if (profile->summary.shots && !profile->processes->len && !profile->summary.launched)
		g_string_append(line, "No process was there to sample.");
	else if (is_of_tasks(profile) && !profile->samples->len)
		g_string_append(
			line,
			profile->window_summary.description
				? "Tasks are not sampled within windows; leave out --tasks."
				: "No goroutines or asyncio tasks were seen; leave out --tasks to rank the threads.");
	else if (!profile->samples->len && profile->window_summary.description)
		g_string_append(line,
				"No shot fell inside a kept window, so there is nothing to rank.");
	else if (!profile->samples->len || is_fleeting(&profile->summary))
		g_string_append(
			line,
			"The run was too short to sample. Give the program more to do, or run it in a loop.");
	else if (!selection->samples && view->stalls)
		explain_lack_of_stalls(line, profile, view);
	else if (!selection->samples && view->thread_glob)
		g_string_append(line, "No sample matches; --by thread --idle lists the threads.");
	else if (!selection->samples && view->focus_glob)
		g_string_append(line,
				"No sample matches; --by function --all lists the functions.");
	else if (!selection->samples)
		g_string_append(line,
				"No thread was found running; leave out --cpu to see the waits.");
	else if (selection->shots < FEW_SHOTS && !is_too_idle_to_rank(selection, view) &&
		 !(view->stacks && profile->summary.shots == 1))
		g_string_append_printf(line, "The shares rest on only %s: go by the ranges.",
				       counted(selection->shots, "shot").text);
}

typedef void (*LineWriter)(GString *line, const Selection *selection, const View *view);

static GStrv lines_by(const LineWriter *writers, const Selection *selection, const View *view)
{
	g_autoptr(GStrvBuilder) lines = g_strv_builder_new();
	for (; *writers; writers++) {
		g_autoptr(GString) line = g_string_new(NULL);
		(*writers)(line, selection, view);
		if (line->len)
			g_strv_builder_add(lines, line->str);
	}
	return g_strv_builder_end(lines);
}

GStrv heading_lines(const Selection *selection, const View *view)
{
	static const LineWriter writers[] = {
		describe_run,	      describe_stretch,	     describe_lacks,
		describe_children,    describe_unseen_waits, describe_idleness,
		describe_windows,     describe_view,	     describe_waits,
		describe_task_counts, describe_imbalance,    describe_starving,
		describe_incomplete,  describe_support,	     NULL,
	};
	return lines_by(writers, selection, view);
}

GStrv later_heading_lines(const Selection *selection, const View *view)
{
	static const LineWriter writers[] = { describe_waits, describe_incomplete, NULL };
	return lines_by(writers, selection, view);
}
