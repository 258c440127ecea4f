/* The page's tables of code: from modules to stacks. */
#include "html/html_data.h"

#include "analysis/mostly.h"
#include "export/export.h"
#include "print/labels.h"
#include "print/source_text.h"

/* A frame as it is used in a stack: its rows, and how it counts in them. */
typedef struct {
	uint32_t id;
	const RankedRow *site, *module, *callee;
	bool is_self, is_own, is_caller;
} FrameUse;

static const RankedRow *row_in(const RunData *data, RankKey key, const Frame *frame,
			       const Frame *callee)
{
	return frame ? ranking_row_of(data->rankings[key], frame, callee) : NULL;
}

static json_t *id_value(const RankedRow *row)
{
	return row ? json_integer(row->id) : json_null();
}

static void write_modules(RunData *data)
{
	table_begin(&data->writer, "modules");
	for_each (RankedRow, row, data->rankings[RANK_BY_MODULE]->rows)
		table_row(&data->writer,
			  json_pack("{so so}", "name", shown_value(row->frame->module->name),
				    "path", shown_value(row->frame->module->path)));
	table_end(&data->writer);
}

static void write_functions(RunData *data)
{
	table_begin(&data->writer, "functions");
	for_each (RankedRow, row, data->rankings[RANK_BY_FUNCTION]->rows) {
		const Frame *frame = row->frame;
		table_row(&data->writer,
			  json_pack("{so sb sb so so so ss}", "name", shown_value(frame->function),
				    "isMiss", is_miss(frame), "isInterpreter",
				    is_interpreter_frame(frame), "fullName",
				    shown_value(frame->full_name), "file", shown_value(frame->file),
				    "module", shown_value(module_name_of(frame)), "origin",
				    frame_origin(frame, data->included->tiers)));
	}
	table_end(&data->writer);
}

static void write_lines(RunData *data)
{
	g_autoptr(SourceCache) sources = source_cache_new(data->included->profile);
	table_begin(&data->writer, "lines");
	for_each (RankedRow, row, data->rankings[RANK_BY_LINE]->rows) {
		Frame nameless = *row->frame;
		nameless.function = "";
		char *place = line_label(&nameless, row->callee);
		char *source = frame_source_line(sources, row->frame);
		table_row(&data->writer,
			  json_pack("{so so so}", "fn",
				    id_value(row_in(data, RANK_BY_FUNCTION, row->frame, NULL)),
				    "place", taken_value(g_strchug(place)), "source",
				    taken_value(source ? g_strchug(source) : NULL)));
	}
	table_end(&data->writer);
}

static void write_sites(RunData *data)
{
	table_begin(&data->writer, "sites");
	for_each (RankedRow, site, data->rankings[RANK_BY_SITE]->rows)
		table_row(&data->writer,
			  json_pack("{so so}", "line",
				    id_value(row_in(data, RANK_BY_LINE, site->frame, site->callee)),
				    "callee",
				    shown_value(site->callee ? site->callee->function : NULL)));
	table_end(&data->writer);
}

static const FrameUse *use_of(const RunData *data, KeyedRows *uses, const Frame *frame,
			      const Frame *callee, FrameUse use)
{
	use.site = row_in(data, RANK_BY_SITE, frame, callee);
	use.module = row_in(data, RANK_BY_MODULE, frame, NULL);
	use.callee = row_in(data, RANK_BY_FUNCTION, callee, NULL);
	use.is_caller = is_caller(frame, callee);
	use.id = uses->rows->len;
	FrameUse *known = keyed_row(uses, KEY(WORD(use.site), WORD(use.module), WORD(use.callee),
					      use.is_self, 2 * use.is_own + use.is_caller));
	if (!known->site)
		*known = use;
	return known;
}

static void write_stack(RunData *data, const Stack *stack, KeyedRows *uses, KeyedRows *by_address)
{
	FILE *out = data->writer.out;
	const Tier *tiers = data->included->tiers;
	uint32_t own = innermost_own_frame(tiers, stack);
	SelfFrames self = find_self_frames(stack);
	fprintf(out, "[%d,%d,", stack->end == END_ROOT, is_stackless(stack));
	write_compact(out, shown_value(work_below(tiers, stack, own)));
	for (uint32_t i = 0; i < stack->depth; i++) {
		const Frame *frame = stack->frames[i], *callee = callee_of(stack, i);
		FrameUse use = { .is_self = has_self_time(self, i),
				 .is_own = is_on_own_path(tiers, stack, own, i) };
		const FrameUse **known = keyed_row(
			by_address, KEY(WORD(frame), WORD(callee), use.is_self, use.is_own));
		*known = *known ?: use_of(data, uses, frame, callee, use);
		fprintf(out, "%s%u", i ? "," : ",[", (*known)->id);
	}
	fputs("]]", out);
}

/* These are most of a large page, so they go without spaces. Stacks that the page does not include
 * are null, so that the others keep their ids. */
static void write_stacks(RunData *data)
{
	g_autoptr(KeyedRows) uses = keyed_rows_new(sizeof(FrameUse));
	g_autoptr(KeyedRows) by_address = keyed_rows_new(sizeof(FrameUse *));
	table_begin(&data->writer, "stacks");
	for_each (Stack, stack, data->included->profile->stacks) {
		fputs(stack->id ? "," : "", data->writer.out);
		if (data->included->selection->stack_samples[stack->id])
			write_stack(data, stack, uses, by_address);
		else
			fputs("null", data->writer.out);
	}
	table_end(&data->writer);

	table_begin(&data->writer, "frames");
	for_each (FrameUse, use, uses->rows)
		table_row(&data->writer, json_pack("[oooiii]", id_value(use->site),
						   id_value(use->module), id_value(use->callee),
						   use->is_self, use->is_own, use->is_caller));
	table_end(&data->writer);
}

void write_code(RunData *data)
{
	write_modules(data);
	write_functions(data);
	write_lines(data);
	write_sites(data);
	write_stacks(data);
}
