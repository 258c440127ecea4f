/* speedscope's own format: a profile for each thread in order of time, after one of them all. */
#include <inttypes.h>

#include "analysis/rank.h"
#include "export/export.h"
#include "print/json_writer.h"
#include "print/labels.h"

/* speedscope's frames are our functions, and then the mark of an incomplete stack. */
typedef struct {
	FILE *out;
	const Ranking *functions;
	unsigned profiles;
} Writer;

typedef struct {
	const Stack *stack;
	uint64_t samples;
} Streak;

static void write_frames(const Writer *writer)
{
	fputs("\"shared\":{\"frames\":[\n", writer->out);
	for_each (RankedRow, row, writer->functions->rows) {
		const Frame *frame = row->frame;
		const char *file =
			frame->file || !frame->module ? frame->file : frame->module->name;
		write_compact(writer->out,
			      json_pack("{ss ss*}", "name", frame->function, "file", file));
		fputs(",\n", writer->out);
	}
	fputs("{\"name\":\"" INCOMPLETE_LABEL "\"}]}", writer->out);
}

static void write_stack(const Writer *writer, const Stack *stack)
{
	fputc('[', writer->out);
	if (stack->end != END_ROOT)
		fprintf(writer->out, "%u,", writer->functions->rows->len);
	for (uint32_t i = stack->depth; i-- > 0;)
		fprintf(writer->out, "%u%c", ranking_row_at(writer->functions, stack, i)->id,
			i ? ',' : ']');
}

static void write_profile(Writer *writer, const char *name, const GArray *streaks)
{
	FILE *out = writer->out;
	fprintf(out, "%s\n{\"type\":\"sampled\",\"unit\":\"none\",\"name\":",
		writer->profiles++ ? "," : "");
	write_compact(out, text_value(name));
	fputs(",\"samples\":[", out);
	for (guint i = 0; i < streaks->len; i++) {
		fputs(i ? ",\n" : "\n", out);
		write_stack(writer, g_array_index(streaks, Streak, i).stack);
	}
	fputs("],\n\"weights\":[", out);
	uint64_t total = 0;
	for (guint i = 0; i < streaks->len; i++) {
		uint64_t samples = g_array_index(streaks, Streak, i).samples;
		fprintf(out, "%s%" PRIu64, i ? "," : "", samples);
		total += samples;
	}
	fprintf(out, "],\"startValue\":0,\"endValue\":%" PRIu64 "}", total);
}

static void extend(GArray *streaks, const Stack *stack, uint64_t samples)
{
	Streak *last = streaks->len ? &g_array_index(streaks, Streak, streaks->len - 1) : NULL;
	if (last && last->stack == stack)
		last->samples += samples;
	else if (samples)
		g_array_append_vals(streaks, &(Streak){ stack, samples }, 1);
}

static void write_all_threads(Writer *writer, const Selection *selection)
{
	g_autoptr(GArray) streaks = g_array_new(FALSE, FALSE, sizeof(Streak));
	for_each (Stack, stack, selection->profile->stacks)
		extend(streaks, stack, selection->stack_samples[stack->id]);
	write_profile(writer, is_of_tasks(selection->profile) ? "All tasks" : "All threads",
		      streaks);
}

static void write_profiles(Writer *writer, const Selection *selection)
{
	g_autoptr(GPtrArray) by_thread = ranked_rows_by_thread(selection);
	g_autoptr(Ranking) threads = rank(selection, RANK_BY_THREAD);
	if (threads->rows->len != 1)
		write_all_threads(writer, selection);
	for_each (RankedRow, row, threads->rows) {
		g_autofree char *name = thread_title(row->thread);
		g_autoptr(GArray) streaks = g_array_new(FALSE, FALSE, sizeof(Streak));
		for_each (Sample, sample, (GPtrArray *)by_thread->pdata[row->thread->id])
			extend(streaks, sample->stack, samples_in(sample));
		write_profile(writer, name, streaks);
	}
}

bool write_speedscope(const Report *report, FILE *out, GError **error)
{
	g_autoptr(Selection) selection = select_samples(report->profile, report->view);
	g_autoptr(Ranking) functions = rank(selection, RANK_BY_FUNCTION);
	g_autofree char *title = run_title(report->profile);
	Writer writer = { out, functions };
	fputs("{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\",\n"
	      "\"exporter\":\"stackshot@" STACKSHOT_VERSION "\",\"name\":",
	      out);
	write_compact(out, text_value(title));
	fputs(",\n", out);
	write_frames(&writer);
	fputs(",\n\"profiles\":[", out);
	write_profiles(&writer, selection);
	fputs("]}\n", out);
	return true;
}
