/* Whole stacks, identical ones grouped. For one shot, it is a dump of every thread. */
#include "text/sections.h"

#include <inttypes.h>

#include "analysis/kernel_waits.h"
#include "analysis/stack_groups.h"
#include "print/labels.h"
#include "print/units.h"
#include "text/parties.h"
#include "text/tasks.h"
#include "text/values.h"

enum {
	THREADS_NAMED = 4,
	WAITS_NAMED = 3,
	LONGEST_CYCLE = 8, /* of frames, in a recursion that is folded */
	MIN_REPEATS = 3,
	LEAF_LINES = 60,
	LINES_WITH_ARGUMENTS = 20,
	ROOT_FRAMES = 20,
	LIST_COLUMNS = 100,
};

static bool is_dump(const Subject *subject)
{
	return subject->profile->summary.shots == 1;
}

static void add_resource(GString *text, const Resource *resource)
{
	const PollCounts *counts = &resource->counts;
	if (resource->kind == RESOURCE_REPLY)
		g_string_append_printf(text, ", awaiting %u repl%s from %s", counts->replies,
				       counts->replies == 1 ? "y" : "ies", resource->label);
	else if (resource->kind == RESOURCE_POLL_SET)
		g_string_append_printf(text, ", %s (%s, %s, %u outgoing)", resource->label,
				       counted(counts->listeners, "listener").text,
				       counted(counts->clients, "client").text, counts->outgoing);
	else
		g_string_append_printf(text, " on %s", resource->label);
}

static void add_party(GString *text, const Profile *profile, const Party *party, int waiter_pid)
{
	const char *role = party ? role_phrase(party->role) : NULL;
	g_autofree char *name = role ? party_label(profile, party, NULL, waiter_pid) : NULL;
	if (role)
		g_string_append_printf(text, ", %s %s", role, name);
}

static char *describe_wait(const Profile *profile, const Sample *sample)
{
	GString *text = g_string_new(thread_state_names[sample->state]);
	if (sample->syscall)
		g_string_append_printf(text, " in %s", sample->syscall);
	if (sample->wait == WAIT_PAGE_FAULT || (sample->wait == WAIT_LOCK && !sample->resource))
		g_string_append_printf(text, " %s", wait_phrases[sample->wait]);
	if (sample->resource)
		add_resource(text, sample->resource);
	add_party(text, profile, sample->awaited, sample->thread->process->pid);
	if (is_kernels_own_wait(sample->wait) && kernel_wait_phrase(sample))
		g_string_append_printf(text, ", for %s", kernel_wait_phrase(sample));
	return g_string_free(text, FALSE);
}

/* They have no stacks of their own in the list. */
static void print_outsiders(Page *page, const Profile *profile, const Party *party)
{
	for (int i = 0; i < MAX_CHAIN && is_outsider(party); i++, party = party->awaited) {
		g_autofree char *name = party_label(profile, party, NULL, 0);
		g_autofree char *state = outsider_state(party), *remedy = outsider_remedy(party);
		g_autoptr(GString) text = g_string_new(state ?: "outside the run");
		if (party->resource)
			add_resource(text, party->resource);
		add_party(text, profile, party->awaited, party->pid);
		page_say(page, STYLE_NOTE, "  %s is %s; %s", name, text->str, remedy);
	}
}

/* The threads of a group that wait in the same way. */
typedef struct {
	Sample wait;
	GPtrArray *threads;
} Company;

static void print_company(Page *page, const Profile *profile, const Company *company, guint most)
{
	guint count = company->threads->len, named = MIN(count, most);
	g_autofree char *wait = describe_wait(profile, &company->wait);
	if (count == 1) {
		g_autofree char *label = thread_label(company->threads->pdata[0]);
		page_say(page, STYLE_STRONG, "thread %s: %s", label, wait);
		return;
	}
	g_autoptr(GString) names = g_string_new(NULL);
	for (guint i = 0; i < named; i++) {
		const ProfileThread *thread = company->threads->pdata[i];
		if (thread->name && *thread->name)
			g_string_append_printf(names, " %s[%d]", thread->name, thread->tid);
		else
			g_string_append_printf(names, " %d", thread->tid);
	}
	if (named < count)
		g_string_append_printf(names, " and %u more", count - named);
	g_auto(Page) list = page_new(page->colour, page->columns ? page->columns : LIST_COLUMNS);
	page_say(&list, STYLE_STRONG, "%u threads %s:%s", count, wait, names->str);
	page_append(page, &list);
}

static void print_threads(Page *page, const Subject *subject, const StackGroup *group)
{
	bool in_full = is_dump(subject) || subject->view->all;
	g_autoptr(KeyedRows) ways = keyed_rows_new(sizeof(bool));
	g_autoptr(KeyedRows) companies = keyed_rows_new(sizeof(Company));
	g_autoptr(KeyedRows) members = keyed_rows_new(sizeof(bool));
	for_each (Sample, sample, group->rows) {
		Sample wait = *sample;
		wait.awaited = is_dump(subject) ? sample->awaited : NULL;
		wait.wchan = is_dump(subject) ? sample->wchan : NULL;
		wait.title = is_dump(subject) ? sample->title : NULL;
		const char *cause =
			is_kernels_own_wait(wait.wait) ? kernel_wait_phrase(&wait) : NULL;
		const void *way =
			keyed_row(ways, KEY(wait.state, WORD(wait.syscall),
					    WORD(resource_label(wait.resource)), WORD(cause)));
		Company *company =
			keyed_row(companies, KEY(WORD(way), WORD(wait.awaited), WORD(wait.title)));
		if (!company->threads)
			*company = (Company){ wait, g_ptr_array_new() };
		bool *is_member = keyed_row(members, KEY(WORD(company), sample->thread->id));
		if (!*is_member)
			g_ptr_array_add(company->threads, (void *)sample->thread);
		*is_member = true;
	}
	guint count = 0;
	for_each (Company, company, companies->rows) {
		if (in_full || count++ < WAITS_NAMED)
			print_company(page, subject->profile, company,
				      in_full ? G_MAXUINT : THREADS_NAMED);
		if (company->wait.title)
			page_say(page, STYLE_NOTE, "  title: %s", company->wait.title->text);
		print_outsiders(page, subject->profile, company->wait.awaited);
		g_ptr_array_unref(company->threads);
	}
	if (count > WAITS_NAMED)
		page_say(page, STYLE_FAINT, "and %s (--all)",
			 counted(count - WAITS_NAMED, "other wait").text);
}

typedef struct {
	const Sample *first;
	uint64_t samples;
} TaskCompany;

static void print_tasks(Page *page, const Subject *subject, const StackGroup *group)
{
	g_autoptr(KeyedRows) companies = keyed_rows_new(sizeof(TaskCompany));
	for_each (Sample, sample, group->rows) {
		TaskCompany *company = keyed_row(companies, KEY(sample->state, WORD(sample->reason),
								WORD(sample->created_by),
								sample->thread->process->id));
		*company = (TaskCompany){ company->first ?: sample,
					  company->samples + samples_in(sample) };
	}
	const char *noun = task_noun(group->stack);
	for_each (TaskCompany, company, companies->rows) {
		const Sample *sample = company->first;
		g_autoptr(GString) line = g_string_new(NULL);
		if (is_dump(subject))
			g_string_append(line, counted(company->samples, noun).text);
		else
			g_string_printf(
				line, "%s %ss on average",
				mean_number(per_shot(subject->profile, company->samples)).text,
				noun);
		if (subject->profile->processes->len > 1)
			g_string_append_printf(line, " of pid %d", sample->thread->process->pid);
		g_string_append_printf(line, ": %s%s",
				       sample->reason ?: thread_state_names[sample->state],
				       is_dump(subject) && sample->idle ? " (idle)" : "");
		g_autofree char *creator =
			sample->created_by ? line_label(sample->created_by, NULL) : NULL;
		page_say(page, STYLE_STRONG, "%s%s%s", line->str, creator ? "; created by " : "",
			 creator ?: "");
	}
}

guint *number_listed_frames(const Subject *subject, const Sample *sample)
{
	const Stack *stack = sample->stack;
	uint32_t first_script = 0;
	while (first_script < stack->depth && !is_script_frame(stack->frames[first_script]))
		first_script++;
	/* A crash may be in what the interpreter was doing for the script. */
	uint32_t whole_up_to = subject->view->all || first_script == stack->depth ? stack->depth
			       : sample->thread->signal				  ? first_script
										  : 0;
	guint *numbers = g_new(guint, stack->depth), next = 0;
	for (uint32_t i = 0; i < stack->depth; i++)
		numbers[i] = i < whole_up_to || !is_interpreter_frame(stack->frames[i])
				     ? next++
				     : NOT_LISTED;
	return numbers;
}

/* Leaf first. */
static GPtrArray *frames_to_list(const Subject *subject, const Sample *sample)
{
	const Stack *stack = sample->stack;
	g_autofree guint *numbers = number_listed_frames(subject, sample);
	GPtrArray *frames = g_ptr_array_new();
	for (uint32_t i = 0; i < stack->depth; i++)
		if (numbers[i] != NOT_LISTED)
			g_ptr_array_add(frames, (void *)stack->frames[i]);
	return frames;
}

/* How many frames from `at` on merely repeat the few before it; their number goes in *period. */
static guint repeated_frames(const GPtrArray *frames, guint at, guint *period)
{
	for (*period = 1; *period <= MIN(at, LONGEST_CYCLE); ++*period) {
		guint end = at;
		while (end < frames->len &&
		       frames_read_alike(frames->pdata[end], frames->pdata[end - *period]))
			end++;
		guint repeats = (end - at) / *period;
		if (repeats >= MIN_REPEATS)
			return repeats * *period;
	}
	return 0;
}

static void print_frame(Page *page, const Subject *subject, const GPtrArray *frames, guint at,
			Tier best, const GPtrArray *arguments)
{
	const Frame *frame = frames->pdata[at];
	g_autofree char *label = line_label(frame, at ? frames->pdata[at - 1] : NULL);
	page_print(page, STYLE_FAINT, "  #%-3u ", at);
	page_print(page, subject->tiers[frame->id] == best ? STYLE_PLAIN : STYLE_FAINT, "%s",
		   label);
	if (frame->inlined)
		page_print(page, STYLE_FAINT, "  (inlined)");
	const GString *values = arguments && at < arguments->len ? arguments->pdata[at] : NULL;
	if (!values || !values->len) {
		page_end_line(page);
		return;
	}
	page_pad(page, 0, 2);
	page_say(page, STYLE_PLAIN, "%s", values->str);
}

/* How Go parks a goroutine is the same in all, and its own dumps leave that out too. */
static guint first_to_list(const Subject *subject, const GPtrArray *frames)
{
	guint first = 0;
	bool is_parked = is_of_tasks(subject->profile) &&
			 g_str_equal(((Frame *)frames->pdata[0])->function, "runtime.gopark");
	while (is_parked && first + 2 < frames->len &&
	       g_str_has_prefix(((Frame *)frames->pdata[first + 1])->function, "runtime."))
		first++;
	return first;
}

void print_stack_of(Page *page, const Subject *subject, const GPtrArray *samples)
{
	const Stack *stack = ((Sample *)samples->pdata[0])->stack;
	g_autoptr(GPtrArray) arguments =
		shows_arguments(subject) ? describe_arguments(subject, samples) : NULL;
	g_autoptr(GPtrArray) frames = frames_to_list(subject, samples->pdata[0]);
	Tier best = subject->tiers[subject->places[stack->id].frame->id];
	bool folds = !subject->view->all;
	guint first = folds ? first_to_list(subject, frames) : 0;
	for (guint at = first, lines = 0, period; at < frames->len; lines++) {
		/* The first calls of a recursion show how its arguments change. */
		bool may_fold = folds && (!arguments || lines >= LINES_WITH_ARGUMENTS);
		guint repeated = may_fold ? repeated_frames(frames, at, &period) : 0;
		if (repeated) {
			page_say(page, STYLE_FAINT, "       the %s above, %u more times",
				 period == 1 ? "frame" : counted(period, "frame").text,
				 repeated / period);
			at += repeated;
		} else if (folds && lines >= LEAF_LINES && frames->len - at > 2 * ROOT_FRAMES) {
			page_say(page, STYLE_FAINT, "       %u more frames (--all)",
				 frames->len - at - ROOT_FRAMES);
			at = frames->len - ROOT_FRAMES;
		} else {
			print_frame(page, subject, frames, at++, best, arguments);
		}
	}
	if (stack->end != END_ROOT)
		page_say(page, STYLE_NOTE, "       incomplete: %s", stack_end_phrases[stack->end]);
}

static void print_weight(Page *page, const Subject *subject, const StackGroup *group)
{
	double share = share_of(subject->selection, group->samples);
	Interval range = range_of(subject->selection, group->samples, true);
	if (group->idle)
		page_say(page, STYLE_NOTE, "Idle, not ranked (--idle): %s",
			 counted(group->samples, "sample").text);
	else
		page_say(page, STYLE_NOTE, "%s (%s): %s", percent(share).text,
			 percent_range(range.low, range.high).text,
			 counted(group->samples, "sample").text);
}

void print_stacks(Page *page, const Subject *subject, uint32_t most)
{
	g_autoptr(GPtrArray) groups = group_stacks(subject->selection, !subject->view->all,
						   is_dump(subject) && shows_arguments(subject));
	uint32_t shown[2] = { 0 }, left_out = 0;
	uint64_t samples_left_out = 0;
	for_each (StackGroup, group, groups) {
		if (is_shown_as_crash(subject, group->rows->pdata[0]))
			continue;
		if (shown[group->idle]++ >= most && !is_dump(subject) && !subject->view->all) {
			left_out++;
			samples_left_out += group->idle ? 0 : group->samples;
			continue;
		}
		page_end_line(page);
		if (!is_dump(subject))
			print_weight(page, subject, group);
		if (is_of_tasks(subject->profile))
			print_tasks(page, subject, group);
		else
			print_threads(page, subject, group);
		print_stack_of(page, subject, group->rows);
	}
	if (!left_out)
		return;
	page_end_line(page);
	page_say(page, STYLE_FAINT, "Left out (--all): %s with %s of the ranked samples.",
		 counted(left_out, "rarer stack").text,
		 percent(share_of(subject->selection, samples_left_out)).text);
}
