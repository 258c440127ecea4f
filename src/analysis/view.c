#include "analysis/view.h"

#include <string.h>

#include "analysis/range.h"
#include "analysis/stalls.h"
#include "base/quantities.h"
#include "profile/cut.h"

const char *const rank_key_names[] = { "site", "line", "function", "module", "thread", "process" };

static bool set_key(void *target, const char *name, const char *value, GError **error)
{
	View *view = target;
	for (RankKey key = 0; key < RANK_KEY_COUNT; key++)
		if (value && g_ascii_strcasecmp(value, rank_key_names[key]) == 0) {
			view->by = key;
			return true;
		}
	return fail_usage(error,
			  "--by takes site, line, function, module, thread or process, not '%s'",
			  value ? value : "");
}

static bool set_glob(void *target, const char *name, const char *value, GError **error)
{
	char **glob = target;
	if (!value || !*value)
		return fail_usage(error, "--%s needs a name, or a glob such as 'pool*'", name);
	g_free(*glob);
	*glob = g_utf8_make_valid(value, -1);
	return true;
}

static bool set_unless_opposite(bool *flag, bool opposite, GError **error)
{
	if (opposite)
		return fail_usage(
			error,
			"--cpu ranks only running samples and --idle adds idle ones; give one of them");
	*flag = true;
	return true;
}

static bool set_idle(void *target, const char *name, const char *value, GError **error)
{
	View *view = target;
	return set_unless_opposite(&view->idle, view->cpu, error);
}

static bool set_cpu(void *target, const char *name, const char *value, GError **error)
{
	View *view = target;
	return set_unless_opposite(&view->cpu, view->idle, error);
}

static bool set_tasks_or_stalls(void *target, const char *name, const char *value, GError **error)
{
	View *view = target;
	bool is_tasks = g_str_equal(name, "tasks");
	if (is_tasks ? view->stalls : view->tasks)
		return fail_usage(error,
				  "only threads have stalls; give --stalls or --tasks, not both");
	view->tasks = is_tasks;
	view->stalls = !is_tasks;
	return true;
}

static bool set_length(void *length_ns, const char *name, const char *value, GError **error)
{
	return parse_duration(name, value ?: "", true, length_ns, error);
}

static bool add_split(void *values, const char *name, const char *value, GError **error)
{
	return wanted_values_add(values, value ?: "", error);
}

const Option view_option_table[] = {
	{ "by", 0, "KEY", "rank by site (default), line, function, module,\nthread or process",
	  set_key },
	{ "idle", 0, NULL, "rank idle samples too", set_idle },
	{ "cpu", 0, NULL, "rank only running samples", set_cpu },
	{ "tasks", 0, NULL, "rank goroutines and asyncio tasks in place of threads",
	  set_tasks_or_stalls },
	{ "stalls", 0, NULL, "rank only the samples inside stalls", set_tasks_or_stalls },
	{ "slower-than", 0, "T", "the least length of a stall (100ms)", set_length,
	  offsetof(View, slower_than_ns) },
	{ "from", 0, "T", "only from then: 2.5 or 10m from the start, or 14:03", set_time_mark,
	  offsetof(View, stretch.from) },
	{ "to", 0, "T", "only until then", set_time_mark, offsetof(View, stretch.to) },
	{ "thread", 0, "GLOB", "only threads of that name or id", set_glob,
	  offsetof(View, thread_glob) },
	{ "focus", 0, "GLOB", "only stacks through that function", set_glob,
	  offsetof(View, focus_glob) },
	{ "stacks", 0, NULL, "whole stacks, commonest first (the default with -n 1)", set_true,
	  offsetof(View, stacks) },
	{ "split", 0, "F:ARG",
	  "rank the values of a function's argument, or of\na path from it, as in 'step:p->sql'; repeats",
	  add_split, offsetof(View, values) },
	{ "args", 0, NULL, "whole stacks with every frame's arguments", set_true,
	  offsetof(View, values.all_arguments) },
	{ "all", 0, NULL, "every row, nothing folded", set_true, offsetof(View, all) },
	UNMASKED_OPTION,
	{ NULL },
};

bool view_set(View *view, const char *name, const char *value, GError **error)
{
	const Option *option = option_named(view_option_table, name);
	if (!option)
		return fail_usage(error, "unknown option --%s", name);
	if (value && !option->value)
		return fail_usage(error, "--%s takes no value", name);
	view->stacks |= g_str_equal(name, "args");
	return option_set(option, view, value, error);
}

void view_clear(View *view)
{
	g_clear_pointer(&view->thread_glob, g_free);
	g_clear_pointer(&view->focus_glob, g_free);
	wanted_values_clear(&view->values);
}

const Profile *as_viewed(const Profile *profile, const View *view)
{
	if (is_given(&view->stretch))
		profile = profile_during(profile, stretch_in(&view->stretch, &profile->summary, 0));
	return view->tasks ? profile_of_tasks(profile) : profile;
}

bool function_matches(const char *glob, const Frame *frame)
{
	return matches_wildcards(glob, frame->function) ||
	       (frame->full_name && matches_wildcards(glob, frame->full_name));
}

/* For each thread, whether its name or id matches. */
static bool *match_threads(const Profile *profile, const char *glob)
{
	bool *matches = g_new0(bool, profile->threads->len);
	for_each (ProfileThread, thread, profile->threads) {
		char id[16];
		g_snprintf(id, sizeof id, "%d", thread->tid);
		matches[thread->id] = !glob || matches_wildcards(glob, id) ||
				      (thread->name && matches_wildcards(glob, thread->name));
	}
	return matches;
}

/* For each stack, whether it goes through a function that matches. */
static bool *match_stacks(const Profile *profile, const char *glob)
{
	g_autofree bool *frame_matches = g_new0(bool, profile->frames->len);
	for_each (Frame, frame, profile->frames)
		frame_matches[frame->id] = !glob || function_matches(glob, frame);
	bool *matches = g_new0(bool, profile->stacks->len);
	for_each (Stack, stack, profile->stacks)
		for (uint32_t i = 0; i < stack->depth && !matches[stack->id]; i++)
			matches[stack->id] = frame_matches[stack->frames[i]->id];
	return matches;
}

/* For counting the shots that rows cover, given in order of shot: returns how many of this row's
 * are new. *covered starts at 0. */
static uint32_t cover_shots(uint64_t *covered, const Sample *sample)
{
	uint64_t start = MAX(*covered, sample->shot);
	*covered = MAX(start, end_shot(sample));
	return *covered - start;
}

/* Marks the rows that pass the view's filters as ranked; returns whether all of them are idle. */
static bool apply_filters(Selection *selection, const View *view)
{
	const Profile *profile = selection->profile;
	g_autofree bool *threads = match_threads(profile, view->thread_glob);
	g_autofree bool *stacks = match_stacks(profile, view->focus_glob);
	g_autoptr(Stalls) stalls = view->stalls ? find_stalls(profile, view->slower_than_ns) : NULL;
	bool all_idle = true;
	for (guint i = 0; i < profile->samples->len; i++) {
		const Sample *sample = profile_sample(profile, i);
		selection->is_ranked[i] = threads[sample->thread->id] &&
					  sample->thread != view->left_out &&
					  stacks[sample->stack->id] &&
					  (!view->cpu || sample->state == STATE_RUNNING) &&
					  (!stalls || stalls->of_row[i] != NO_STALL);
		all_idle &= sample->idle || !selection->is_ranked[i];
	}
	return all_idle;
}

Selection *select_samples(const Profile *profile, const View *view)
{
	profile = as_viewed(profile, view);
	Selection *selection = g_new(Selection, 1);
	*selection = (Selection){
		.profile = profile,
		.is_ranked = g_new0(bool, profile->samples->len),
		.is_left_idle = g_new0(bool, profile->samples->len),
		.stack_samples = g_new0(uint64_t, profile->stacks->len),
	};
	selection->includes_idle = apply_filters(selection, view) || view->idle || view->stalls;

	uint64_t covered = 0;
	for (guint i = 0; i < profile->samples->len; i++) {
		const Sample *sample = profile_sample(profile, i);
		if (selection->is_ranked[i] && sample->idle && !selection->includes_idle) {
			selection->is_ranked[i] = false;
			selection->is_left_idle[i] = true;
		}
		if (!selection->is_ranked[i])
			continue;
		selection->stack_samples[sample->stack->id] += samples_in(sample);
		selection->samples += samples_in(sample);
		selection->stackless_samples +=
			is_stackless(sample->stack) ? samples_in(sample) : 0;
		selection->waiting_samples +=
			sample->state == STATE_RUNNING ? 0 : samples_in(sample);
		selection->shots += cover_shots(&covered, sample);
	}
	selection->draws = count_draws(selection);
	return selection;
}

void selection_free(Selection *selection)
{
	if (!selection)
		return;
	g_free(selection->is_ranked);
	g_free(selection->is_left_idle);
	g_free(selection->stack_samples);
	g_free(selection);
}
