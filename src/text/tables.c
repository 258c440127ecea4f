/* Flat rankings: --by, --all, and the commands of a run with several processes. */
#include "text/sections.h"

#include <inttypes.h>

#include "print/labels.h"
#include "print/units.h"

enum { ROWS_SHOWN = 18, COMMANDS_SHOWN = 5, MIN_COUNT_WIDTH = 5, COMMAND_LINE_WIDTH = 100 };

static const double SMALLEST_SHOWN = 0.01;

/* Of tasks, how many there were on average. */
static Phrase count_of(const Subject *subject, uint64_t samples)
{
	if (is_of_tasks(subject->profile))
		return mean_number(per_shot(subject->profile, samples));
	Phrase count;
	g_snprintf(count.text, sizeof count.text, "%" PRIu64, samples);
	return count;
}

static const char *count_title(const Subject *subject)
{
	return is_of_tasks(subject->profile) ? " tasks" : "n";
}

static int count_width(const Subject *subject)
{
	return MAX(text_width(count_of(subject, subject->selection->samples).text),
		   MIN_COUNT_WIDTH + is_of_tasks(subject->profile));
}

void print_share_titles(Page *page, const Subject *subject)
{
	page_end_line(page);
	page_print(page, STYLE_FAINT, "share  95%% range%*s  ", count_width(subject),
		   count_title(subject));
}

void print_share(Page *page, const Subject *subject, uint64_t samples, bool is_of_code)
{
	print_share_within(page, subject, samples,
			   range_of(subject->selection, samples, is_of_code));
}

void print_share_within(Page *page, const Subject *subject, uint64_t samples, Interval range)
{
	double share = share_of(subject->selection, samples);
	page_print(page, STYLE_STRONG, "%5s", percent(share).text);
	page_print(page, STYLE_FAINT, " %8s  %*s  ", percent_range(range.low, range.high).text,
		   count_width(subject), count_of(subject, samples).text);
}

static bool has_self_column(RankKey key)
{
	return key == RANK_BY_LINE || key == RANK_BY_FUNCTION || key == RANK_BY_MODULE;
}

static char *process_label(const Subject *subject, const ProfileThread *thread, RankKey key)
{
	const ProfileProcess *process = thread->process;
	GString *label = g_string_new(NULL);
	if (subject->profile->summary.runs > 1)
		g_string_append_printf(label, "run %u%s%s  ", process->run,
				       process->host ? " on " : "",
				       process->host ? process->host : "");
	if (key == RANK_BY_THREAD) {
		g_autofree char *name = thread_label(thread);
		g_string_append(label, name);
		if (thread->cpu_seconds >= 0 && !subject->profile->summary.is_cut)
			g_string_append_printf(label, "  (%s of CPU)",
					       duration(thread->cpu_seconds).text);
	} else {
		g_autofree char *words = g_strjoinv(" ", process->command);
		g_autofree char *command = shortened(g_strchomp(words), COMMAND_LINE_WIDTH);
		g_string_append_printf(label, "%d %s", process->pid, command);
	}
	return g_string_free(label, FALSE);
}

static char *row_label(const Subject *subject, const RankedRow *row, RankKey key)
{
	const Module *module = row->frame ? row->frame->module : NULL;
	if (key == RANK_BY_SITE)
		return site_label(row->frame, row->callee);
	if (key == RANK_BY_LINE)
		return line_label(row->frame, row->callee);
	if (key == RANK_BY_FUNCTION)
		return function_label(row->frame);
	if (module)
		return g_strjoin("  ", module->name ? module->name : "?", module->path, NULL);
	return process_label(subject, row->thread, key);
}

static int most_self_first(const void *left, const void *right)
{
	return COMPARE((*(RankedRow *const *)right)->self_samples,
		       (*(RankedRow *const *)left)->self_samples);
}

/* The best tier that has a real part in the run. */
static Tier leading_tier(const Subject *subject, const Ranking *ranking)
{
	Tier best = TIER_RUNTIME;
	for_each (RankedRow, row, ranking->rows)
		if (row->fraction >= 0.1)
			best = MIN(best, subject->tiers[row->frame->id]);
	return best;
}

/* Code takes half of the rows by its own time, so that its callers cannot crowd it out, and the
 * other half goes to the user's. A script's own time already holds its interpreter's. */
static void choose_code(const Subject *subject, const Ranking *ranking, bool *shown)
{
	g_autoptr(GPtrArray) by_self = g_ptr_array_copy(ranking->rows, NULL, NULL);
	g_ptr_array_sort(by_self, most_self_first);
	Tier leading = leading_tier(subject, ranking);
	int count = 0;
	for (int pass = 0; pass < 2; pass++)
		for_each (RankedRow, row, pass == 0 ? by_self : ranking->rows) {
			bool is_folded = is_interpreter_frame(row->frame) && leading < TIER_RUNTIME;
			bool is_own = pass == 1 && subject->tiers[row->frame->id] <= leading;
			double share = is_own ? row->fraction : row->self_fraction;
			if (count < (pass == 0 ? ROWS_SHOWN / 2 : ROWS_SHOWN) && !shown[row->id] &&
			    !is_folded && share >= SMALLEST_SHOWN) {
				shown[row->id] = true;
				count++;
			}
		}
}

static bool *choose_rows(const Subject *subject, const Ranking *ranking)
{
	bool *shown = g_new0(bool, ranking->rows->len);
	if (!subject->view->all &&
	    (ranking->key == RANK_BY_LINE || ranking->key == RANK_BY_FUNCTION))
		choose_code(subject, ranking, shown);
	else
		for_each (RankedRow, row, ranking->rows)
			shown[row->id] = subject->view->all || row->id < ROWS_SHOWN;
	return shown;
}

void print_ranking(Page *page, const Subject *subject)
{
	RankKey key = subject->view->by;
	g_autoptr(Ranking) ranking = rank(subject->selection, key);
	g_autofree bool *shown = choose_rows(subject, ranking);
	print_share_titles(page, subject);
	if (has_self_column(key))
		page_print(page, STYLE_FAINT, " self %*s  ", count_width(subject),
			   count_title(subject));
	page_say(page, STYLE_FAINT, "%s",
		 key == RANK_BY_SITE					  ? "call site"
		 : key == RANK_BY_THREAD && is_of_tasks(subject->profile) ? "where they began"
									  : rank_key_names[key]);

	uint32_t left_out = 0;
	for_each (RankedRow, row, ranking->rows) {
		if (!shown[row->id]) {
			left_out++;
			continue;
		}
		print_share(page, subject, row->samples, row->frame && !is_miss(row->frame));
		if (has_self_column(key)) {
			page_print(page, STYLE_STRONG, "%5s", percent(row->self_fraction).text);
			page_print(page, STYLE_FAINT, " %*s  ", count_width(subject),
				   count_of(subject, row->self_samples).text);
		}
		g_autofree char *label = row_label(subject, row, key);
		page_print(page, STYLE_PLAIN, "%s", label);
		page_end_line(page);
	}
	if (has_self_column(key))
		page_print(page, STYLE_FAINT, "Share includes what it calls; self does not.%s",
			   left_out ? " " : "");
	if (left_out)
		page_say(page, STYLE_FAINT, "%s %s left out (--all).",
			 counted(left_out, "row").text, left_out == 1 ? "is" : "are");
	else if (page->column)
		page_end_line(page);
}

typedef struct {
	const char *name;
	uint64_t samples;
	uint32_t processes;
} CommandShare;

static int larger_command_first(const void *left, const void *right)
{
	return COMPARE((*(CommandShare *const *)right)->samples,
		       (*(CommandShare *const *)left)->samples);
}

void print_commands(Page *page, const Subject *subject)
{
	if (subject->profile->processes->len <= subject->profile->summary.runs)
		return;
	g_autoptr(Ranking) processes = rank(subject->selection, RANK_BY_PROCESS);
	g_autoptr(GStringChunk) names = g_string_chunk_new(256);
	g_autoptr(KeyedRows) commands = keyed_rows_new(sizeof(CommandShare));
	for_each (RankedRow, row, processes->rows) {
		g_autofree char *name = command_name(row->thread->process->command);
		const char *interned = g_string_chunk_insert_const(names, name);
		CommandShare *command = keyed_row(commands, KEY(WORD(interned)));
		*command = (CommandShare){ interned, command->samples + row->samples,
					   command->processes + 1 };
	}
	g_ptr_array_sort(commands->rows, larger_command_first);
	g_autofree char *target = command_name(subject->profile->summary.command);
	if (commands->rows->len == 1 &&
	    g_str_equal(((CommandShare *)commands->rows->pdata[0])->name, target))
		return;

	print_share_titles(page, subject);
	page_say(page, STYLE_FAINT, "command (--by process)");
	uint32_t shown = 0;
	for_each (CommandShare, command, commands->rows) {
		if (!subject->view->all && shown > 0 &&
		    (shown == COMMANDS_SHOWN ||
		     share_of(subject->selection, command->samples) < SMALLEST_SHOWN))
			break;
		print_share(page, subject, command->samples, false);
		page_print(page, STYLE_STRONG, "%s", command->name);
		if (command->processes > 1)
			page_print(page, STYLE_PLAIN, "  %s",
				   counted(command->processes, "process").text);
		page_end_line(page);
		shown++;
	}
	if (shown < commands->rows->len)
		page_say(page, STYLE_FAINT, "and %u more", commands->rows->len - shown);
}
