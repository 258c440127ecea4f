#include <inttypes.h>

#include "count/write.h"
#include "print/labels.h"
#include "print/page.h"
#include "print/units.h"

/* Without --all. */
enum {
	MOST_FUNCTIONS = 15,
	MOST_LISTINGS = 5,
	MOST_BLOCKS = 8,
	MOST_MNEMONICS = 10,
	MOST_UNUSED_IN_A_ROW = 8,
};

enum { NAME_WIDTH = 28 };

typedef struct {
	const Counts *counts;
	Page *page;
	bool all;
} Writer;

static void write_heading(const Writer *writer)
{
	const Counts *counts = writer->counts;
	const Summary *summary = &counts->run->summary;
	g_autofree char *name = command_name(summary->command);
	g_autofree char *ending = summary->exit_code < 0
					  ? g_strdup_printf("pid %d", summary->pid)
					  : g_strdup_printf("exit %d", summary->exit_code);
	page_say(writer->page, STYLE_STRONG, "%s (%s): %s executed in %s; %s in %s", name, ending,
		 counted(counts->executed, "instruction").text,
		 counted(counts->functions->len, "function").text,
		 counted(counts->stops, "stop").text, duration(summary->wall_seconds).text);
	page_say(writer->page, STYLE_PLAIN,
		 "These are counts, not time: a nop, a cache miss and a system call each count 1.");
	if (counts->was_interrupted)
		page_say(writer->page, STYLE_NOTE,
			 "Interrupted: the counts are those up to that moment.");
	for_each (const Warning, warning, counts->run->warnings->all)
		page_say(writer->page, STYLE_NOTE, "%s", warning->message);
}

/* Returns how many of the rows to show. */
static guint begin_table(const Writer *writer, const char *columns, guint rows, guint most)
{
	page_end_line(writer->page);
	page_print(writer->page, STYLE_FAINT, "instructions  share  %s", columns);
	page_end_line(writer->page);
	return writer->all ? rows : MIN(rows, most);
}

static void begin_row(const Writer *writer, uint64_t executed)
{
	double share = (double)executed / (double)MAX(writer->counts->executed, 1);
	page_print(writer->page, STYLE_PLAIN, "%12" PRIu64 "  %5s  ", executed,
		   percent(share).text);
}

static void note_left_out(const Writer *writer, guint count, const char *noun)
{
	if (count)
		page_say(writer->page, STYLE_FAINT, "%s left out (--all).",
			 counted(count, noun).text);
}

static void write_functions(const Writer *writer)
{
	const GPtrArray *functions = writer->counts->functions;
	guint shown = begin_table(writer, "    calls  function", functions->len, MOST_FUNCTIONS);
	for (guint i = 0; i < shown; i++) {
		const FunctionCount *function = functions->pdata[i];
		begin_row(writer, function->executed);
		page_print(writer->page, STYLE_PLAIN, "%9" PRIu64 "  %s", function->calls,
			   function->name);
		page_print(writer->page, STYLE_FAINT, "  in %s%s", function->module,
			   function->was_stepped ? ", single-stepped" : "");
		page_end_line(writer->page);
	}
	note_left_out(writer, functions->len - shown, "function");
}

static char *instruction_label(const FunctionCount *function, const InstructionCount *instruction)
{
	g_autofree char *name = shortened(function->name, NAME_WIDTH);
	return g_strdup_printf("%s+0x%" PRIx64, name, instruction->offset);
}

static void print_line_number(const Writer *writer, const InstructionCount *instruction)
{
	if (!instruction->file || !instruction->line)
		return;
	g_autofree char *name = g_path_get_basename(instruction->file);
	page_print(writer->page, STYLE_FAINT, "%s:%u", name, instruction->line);
}

typedef struct {
	const FunctionCount *function;
	const BlockCount *block;
	uint64_t executed;
} RankedBlock;

static int compare_blocks(const void *a, const void *b)
{
	return COMPARE(((const RankedBlock *)b)->executed, ((const RankedBlock *)a)->executed);
}

static GArray *rank_blocks(const Counts *counts)
{
	GArray *ranked = g_array_new(FALSE, FALSE, sizeof(RankedBlock));
	for_each (FunctionCount, function, counts->functions)
		for (guint i = 0; i < function->blocks->len; i++) {
			const BlockCount *block = &g_array_index(function->blocks, BlockCount, i);
			RankedBlock row = { function, block, block->count * block->length };
			if (row.executed)
				g_array_append_val(ranked, row);
		}
	g_array_sort(ranked, compare_blocks);
	return ranked;
}

static void write_blocks(const Writer *writer)
{
	g_autoptr(GArray) ranked = rank_blocks(writer->counts);
	guint shown =
		begin_table(writer, "    count  length  basic block", ranked->len, MOST_BLOCKS);
	for (guint i = 0; i < shown; i++) {
		const RankedBlock *row = &g_array_index(ranked, RankedBlock, i);
		const InstructionCount *first = instruction_of(row->function, row->block->first);
		g_autofree char *label = instruction_label(row->function, first);
		begin_row(writer, row->executed);
		page_print(writer->page, STYLE_PLAIN, "%9" PRIu64 "  %6u  %s  ", row->block->count,
			   row->block->length, label);
		print_line_number(writer, first);
		page_end_line(writer->page);
	}
	note_left_out(writer, ranked->len - shown, "block");
}

static void write_mnemonics(const Writer *writer)
{
	const GPtrArray *mnemonics = writer->counts->mnemonics;
	guint shown = begin_table(writer, "mnemonic", mnemonics->len, MOST_MNEMONICS);
	for (guint i = 0; i < shown; i++) {
		const MnemonicCount *row = mnemonics->pdata[i];
		begin_row(writer, row->count);
		page_print(writer->page, STYLE_PLAIN, "%s", row->mnemonic);
		page_end_line(writer->page);
	}
	note_left_out(writer, mnemonics->len - shown, "mnemonic");
}

static void write_source_line(const Writer *writer, const InstructionCount *instruction)
{
	if (!instruction->file || !instruction->line)
		return;
	g_autofree char *text = g_strdup(instruction->source);
	print_line_number(writer, instruction);
	page_print(writer->page, STYLE_STRONG, "  %s", text ? g_strchug(text) : "");
	page_end_line(writer->page);
}

static guint unused_from(const FunctionCount *function, guint first)
{
	guint end = first;
	while (end < function->instructions->len && !instruction_of(function, end)->count)
		end++;
	return end - first;
}

static void write_listing(const Writer *writer, const FunctionCount *function)
{
	Page *page = writer->page;
	page_end_line(page);
	page_print(page, STYLE_STRONG, "%s", function->full_name);
	page_print(page, STYLE_PLAIN, "  in %s: %s", function->module,
		   counted(function->calls, "call").text);
	page_end_line(page);

	guint count = function->instructions->len;
	g_autofree char *widest = instruction_label(function, instruction_of(function, count - 1));
	int digits = snprintf(NULL, 0, "%" PRIu64, function->executed);
	const InstructionCount *previous = NULL;
	for (guint i = 0; i < count; i++) {
		guint unused = writer->all ? 0 : unused_from(function, i);
		if (unused > MOST_UNUSED_IN_A_ROW) {
			page_say(page, STYLE_FAINT, "    ... %u instructions that never ran",
				 unused);
			i += unused - 1;
			previous = NULL;
			continue;
		}
		const InstructionCount *row = instruction_of(function, i);
		if (!previous || previous->file != row->file || previous->line != row->line)
			write_source_line(writer, row);
		g_autofree char *label = instruction_label(function, row);
		Style style = row->count ? STYLE_PLAIN : STYLE_FAINT;
		page_print(page, style, "    %s", label);
		page_pad(page, text_width(widest) + 4, 0);
		page_print(page, style, "  %*" PRIu64 "  %s", digits, row->count, row->text);
		page_end_line(page);
		previous = row;
	}
}

bool write_counts_text(const Report *report, FILE *out, GError **error)
{
	g_auto(Page) page = page_new(report->colour, report->columns);
	Writer writer = { ((const CountsReport *)report)->counts, &page, report->view->all };
	write_heading(&writer);
	write_functions(&writer);
	if (writer.counts->executed) {
		write_blocks(&writer);
		write_mnemonics(&writer);
	}
	guint listings = 0;
	for_each (FunctionCount, function, writer.counts->functions)
		if (function->executed && (++listings <= MOST_LISTINGS || writer.all))
			write_listing(&writer, function);
	if (!writer.all && listings > MOST_LISTINGS) {
		page_end_line(&page);
		note_left_out(&writer, listings - MOST_LISTINGS, "listing");
	}
	fputs(page.text->str, out);
	return true;
}
