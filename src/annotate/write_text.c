#include <inttypes.h>

#include "annotate/annotation.h"
#include "print/page.h"
#include "print/units.h"

/* Without --all. A longer listing keeps only the rows near those that have samples. */
enum { MOST_FUNCTIONS = 5, MOST_LINES = 30, MOST_INSTRUCTIONS = 60, CONTEXT_ROWS = 3 };

typedef struct {
	const Annotation *annotation;
	Page *page;
	bool all;
	int digits;
} Writer;

static void print_figure(const Writer *writer, uint64_t samples)
{
	const Selection *selection = writer->annotation->selection;
	if (samples)
		page_print(writer->page, STYLE_STRONG, "%*" PRIu64 " %4s  ", writer->digits,
			   samples, percent(share_of(selection, samples)).text);
	else
		page_print(writer->page, STYLE_PLAIN, "%*s %4s  ", writer->digits, "", "");
}

static void print_weight(const Writer *writer, const Weight *weight)
{
	print_figure(writer, weight->self_samples);
	print_figure(writer, weight->samples);
}

static void write_columns(const Writer *writer, const char *title)
{
	int width = writer->digits + 5;
	page_end_line(writer->page);
	page_print(writer->page, STYLE_FAINT, "%*s  %*s  %s", width, "self", width, "total", title);
	page_end_line(writer->page);
}

/* Says which of the rows, given by their weights, are to be shown. */
static bool *choose_rows(const Writer *writer, const GPtrArray *weights, guint most)
{
	bool *is_shown = g_new0(bool, weights->len);
	for (guint i = 0; i < weights->len; i++)
		if (writer->all || weights->len <= most || ((Weight *)weights->pdata[i])->samples)
			for (guint j = i - MIN(i, CONTEXT_ROWS);
			     j <= i + CONTEXT_ROWS && j < weights->len; j++)
				is_shown[j] = true;
	return is_shown;
}

/* For a row that is not shown: the first of each run stands for the run. */
static void write_fold(const Writer *writer, const bool *is_shown, guint index, guint count,
		       const char *noun)
{
	if (index && !is_shown[index - 1])
		return;
	guint end = index;
	while (end < count && !is_shown[end])
		end++;
	print_weight(writer, &(Weight){ 0 });
	page_say(writer->page, STYLE_FAINT, "... %s without samples (--all)",
		 counted(end - index, noun).text);
}

static bool is_listed(const AnnotatedFunction *function, const AnnotatedLine *line)
{
	return line->function == function->frame->function || line->weight.samples;
}

static void write_lines(const Writer *writer, const AnnotatedFunction *function)
{
	g_autoptr(GPtrArray) weights = g_ptr_array_new();
	for_each (AnnotatedLine, line, function->lines)
		if (is_listed(function, line))
			g_ptr_array_add(weights, &line->weight);
	g_autofree bool *is_shown = choose_rows(writer, weights, MOST_LINES);
	const AnnotatedLine *previous = NULL;
	guint index = 0;
	for_each (AnnotatedLine, line, function->lines) {
		if (!is_listed(function, line))
			continue;
		if (!is_shown[index++]) {
			write_fold(writer, is_shown, index - 1, weights->len, "line");
			continue;
		}
		if (!previous || previous->file != line->file ||
		    previous->function != line->function) {
			g_autofree char *name = g_path_get_basename(line->file);
			g_autofree char *title = line->function == function->frame->function
							 ? g_strdup(name)
							 : g_strdup_printf("%s, inlined from %s",
									   line->function, name);
			write_columns(writer, title);
		}
		print_weight(writer, &line->weight);
		page_print(writer->page, STYLE_FAINT, "%5u  ", line->line);
		page_print(writer->page, STYLE_PLAIN, "%s", line->text ? line->text : "");
		page_end_line(writer->page);
		previous = line;
	}
}

static void write_line_above(const Writer *writer, const AnnotatedLine *line, bool has_figures)
{
	g_autofree char *name = g_path_get_basename(line->file);
	const char *text = line->text ? line->text : "";
	print_weight(writer, has_figures ? &line->weight : &(Weight){ 0 });
	page_print(writer->page, STYLE_FAINT, "%s:%u  ", name, line->line);
	page_print(writer->page, STYLE_NOTE, "%s", text + strspn(text, " "));
	page_end_line(writer->page);
}

static void write_instruction(const Writer *writer, const AnnotatedFunction *function,
			      const AnnotatedInstruction *instruction)
{
	print_weight(writer, &instruction->weight);
	if (function->start == NO_ADDRESS)
		page_print(writer->page, STYLE_FAINT, "  0x%" PRIx64 "  ", instruction->address);
	else
		page_print(writer->page, STYLE_FAINT, "  +0x%-4" PRIx64 " ",
			   instruction->address - function->start);
	page_print(writer->page, STYLE_PLAIN, "%s", instruction->text ? instruction->text : "?");
	page_end_line(writer->page);
}

/* Whether any of the instructions in a row that come from one line has samples. */
static bool stretch_has_samples(const GPtrArray *rows, guint first)
{
	AnnotatedInstruction *const *row = (AnnotatedInstruction **)rows->pdata;
	for (guint i = first; i < rows->len && row[i]->line == row[first]->line; i++)
		if (row[i]->weight.samples)
			return true;
	return false;
}

static void write_instructions(const Writer *writer, const AnnotatedFunction *function)
{
	const GPtrArray *rows = function->instructions;
	g_autoptr(GPtrArray) weights = g_ptr_array_new();
	for_each (AnnotatedInstruction, instruction, rows)
		g_ptr_array_add(weights, &instruction->weight);
	if (!rows->len)
		return;
	write_columns(writer, "instructions");
	g_autofree bool *is_shown = choose_rows(writer, weights, MOST_INSTRUCTIONS);
	const AnnotatedLine *line = NULL;
	for (guint i = 0; i < rows->len; i++) {
		const AnnotatedInstruction *instruction = rows->pdata[i];
		if (!is_shown[i]) {
			write_fold(writer, is_shown, i, rows->len, "instruction");
			line = NULL;
			continue;
		}
		if (instruction->line && instruction->line != line)
			write_line_above(writer, instruction->line, stretch_has_samples(rows, i));
		line = instruction->line;
		write_instruction(writer, function, instruction);
	}
}

static void write_function(const Writer *writer, const AnnotatedFunction *function)
{
	const Frame *frame = function->frame;
	Page *page = writer->page;
	page_end_line(page);
	page_print(page, STYLE_STRONG, "%s", frame->full_name ? frame->full_name : frame->function);
	if (function->host)
		page_print(page, STYLE_PLAIN, ", inlined into %s", function->host->function);
	if (frame->module)
		page_print(page, STYLE_PLAIN, "  in %s", frame->module->name);
	else
		page_print(page, STYLE_PLAIN, "  (%s)", language_names[frame->language]);
	if (function->start != NO_ADDRESS)
		page_print(page, STYLE_PLAIN, " at 0x%" PRIx64, function->start);
	if (writer->annotation->functions->len > 1)
		page_print(page, STYLE_PLAIN, ": %s",
			   counted(function->weight.samples, "sample").text);
	page_end_line(page);
	write_lines(writer, function);
	write_instructions(writer, function);
}

static void write_heading(const Writer *writer)
{
	const Annotation *annotation = writer->annotation;
	const Selection *selection = annotation->selection;
	page_say(writer->page, STYLE_STRONG,
		 "%s: in %" PRIu64 " of %s (%s), %" PRIu64 " of them in its own code",
		 annotation->glob, annotation->weight.samples,
		 counted(selection->samples, "ranked sample").text,
		 percent(share_of(selection, annotation->weight.samples)).text,
		 annotation->weight.self_samples);
	page_say(writer->page, STYLE_PLAIN,
		 "Total includes what is called. Percentages are of all ranked samples.");
	for_each (const Warning, warning, annotation->warnings->all)
		page_say(writer->page, STYLE_NOTE, "%s", warning->message);
}

void write_annotation_text(const Annotation *annotation, bool all, bool colour, int columns,
			   FILE *out)
{
	g_auto(Page) page = page_new(colour, columns);
	Writer writer = { annotation, &page, all,
			  snprintf(NULL, 0, "%" PRIu64, annotation->weight.samples) };
	write_heading(&writer);
	guint count = annotation->functions->len, shown = all ? count : MIN(count, MOST_FUNCTIONS);
	for (guint i = 0; i < shown; i++)
		write_function(&writer, annotation->functions->pdata[i]);
	if (shown < count) {
		page_end_line(&page);
		page_say(&page, STYLE_FAINT, "%s with fewer samples left out (--all).",
			 counted(count - shown, "more function").text);
	}
	fputs(page.text->str, out);
}
