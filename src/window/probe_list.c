#include "window/probe_list.h"

#include <fnmatch.h>

#include "image/near_names.h"
#include "image/probes.h"
#include "image/symbols.h"
#include "print/json_warnings.h"
#include "print/page.h"
#include "print/units.h"
#include "runtime/runtime.h"

enum { COLUMN_GAP = 2, WIDEST_FUNCTION = 40 };
typedef enum { COLUMN_PROBE, COLUMN_MODULE, COLUMN_FUNCTION, COLUMN_ARGUMENTS, COLUMNS } Column;

typedef struct {
	const Probe *probe;
	Image *image;
	const char *function;
} Row;

ProbeList probe_list_new(const DebugOptions *debug)
{
	return (ProbeList){ debug,
			    .images = g_ptr_array_new_with_free_func((GDestroyNotify)image_unref),
			    .missing = g_ptr_array_new_with_free_func(g_free) };
}

void probe_list_clear(ProbeList *list)
{
	g_ptr_array_unref(list->images);
	g_ptr_array_unref(list->missing);
}

void probe_list_add(ProbeList *list, Image *image)
{
	if (!g_ptr_array_find(list->images, image, NULL))
		g_ptr_array_add(list->images, image_ref(image));
}

static bool matches(const char *glob, const Probe *probe)
{
	g_autofree char *pattern = probe_spelling(glob ? glob : "*");
	g_autofree char *full_name = probe_full_name(probe);
	const char *names[] = { full_name, probe->name, probe->provider };
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		g_autofree char *name = probe_spelling(names[i]);
		if (fnmatch(pattern, name, 0) == 0)
			return true;
	}
	return false;
}

static int compare_rows(const void *left, const void *right)
{
	const Probe *a = ((const Row *)left)->probe, *b = ((const Row *)right)->probe;
	return strcmp(a->provider, b->provider) ?: strcmp(a->name, b->name);
}

static GArray *find_rows(const ProbeList *list)
{
	GArray *rows = g_array_new(FALSE, FALSE, sizeof(Row));
	for_each (Image, image, list->images) {
		size_t count;
		const Probe *probes = image_probes(image, &count);
		for (size_t i = 0; i < count; i++) {
			if (!matches(list->glob, &probes[i]))
				continue;
			image_load_debug_info(image, list->debug);
			Row row = { &probes[i], image,
				    image_source_at(image, probes[i].address)->frames[0].function };
			g_array_append_val(rows, row);
		}
	}
	g_array_sort(rows, compare_rows);
	return rows;
}

static Warnings *warn_of_missing(const ProbeList *list)
{
	Warnings *warnings = warnings_new();
	for_each (const char, library, list->missing)
		warnings_add(warnings, WARNING_LIBRARY_NOT_FOUND,
			     "%s is needed but was not found, so it was not searched; check "
			     "LD_LIBRARY_PATH",
			     library);
	return warnings;
}

static void write_probe(JsonWriter *writer, const Row *row)
{
	const Probe *probe = row->probe;
	table_row(writer,
		  json_pack("{so so so so so so so}", "provider", text_value(probe->provider),
			    "name", text_value(probe->name), "module",
			    text_value(image_name(row->image)), "function",
			    text_value(row->function), "address", address_value(probe->address),
			    "arguments", text_value(probe->arguments), "semaphore",
			    address_value(probe->semaphore ?: UINT64_MAX)));
}

void probe_list_write_json(const ProbeList *list, FILE *out)
{
	JsonWriter writer = document_begin(out, "stackshot-probes", 1);
	g_autoptr(Warnings) warnings = warn_of_missing(list);
	write_warning_table(&writer, warnings);

	g_autoptr(GArray) rows = find_rows(list);
	table_begin(&writer, "probes");
	for (size_t i = 0; i < rows->len; i++)
		write_probe(&writer, &g_array_index(rows, Row, i));
	table_end(&writer);

	table_begin(&writer, "modules");
	for_each (Image, image, list->images)
		table_row(&writer, json_pack("{so so}", "module", text_value(image_name(image)),
					     "path", text_value(image_path(image))));
	table_end(&writer);
	document_end(&writer);
}

static GStrv cells_of(const Row *row)
{
	GStrv cells = g_new0(char *, COLUMNS + 1);
	g_autofree char *name = probe_full_name(row->probe);
	g_autofree char *marked = g_strconcat(name, row->probe->semaphore ? " *" : "", NULL);
	cells[COLUMN_PROBE] = printable(marked);
	cells[COLUMN_MODULE] = printable(image_name(row->image));
	cells[COLUMN_FUNCTION] = shortened(row->function, WIDEST_FUNCTION);
	cells[COLUMN_ARGUMENTS] = printable(row->probe->arguments);
	return cells;
}

static void print_cells(Page *page, Style style, char *const *cells, const int *widths)
{
	for (int i = 0, column = 0; i < COLUMNS; column += widths[i++] + COLUMN_GAP) {
		if (*cells[i]) {
			page_pad(page, column, 0);
			page_print(page, style, "%s", cells[i]);
		}
	}
	page_end_line(page);
}

static void print_table(Page *page, const GArray *rows, size_t files)
{
	static char *headings[COLUMNS + 1] = { "probe", "module", "function", "arguments" };
	g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
	g_ptr_array_add(lines, g_strdupv(headings));
	size_t names = 0;
	bool has_semaphores = false;
	for (size_t i = 0; i < rows->len; i++) {
		const Row *row = &g_array_index(rows, Row, i);
		g_ptr_array_add(lines, cells_of(row));
		names += !i || compare_rows(row - 1, row);
		has_semaphores |= row->probe->semaphore != 0;
	}
	int widths[COLUMNS] = { 0 };
	for (size_t line = 0; line < lines->len; line++)
		for (size_t i = 0; i < COLUMNS; i++)
			widths[i] = MAX(widths[i], text_width(((char **)lines->pdata[line])[i]));
	for (size_t i = 0; i < lines->len; i++)
		print_cells(page, i ? STYLE_PLAIN : STYLE_STRONG, lines->pdata[i], widths);
	page_say(page, STYLE_FAINT, "%s at %s; %s searched.%s", counted(names, "probe").text,
		 counted(rows->len, "site").text, counted(files, "file").text,
		 has_semaphores ? " * has a semaphore, so a window may need root." : "");
}

/* The language whose frames we can sample, if one of the files is its interpreter. */
static const char *find_interpreter(const ProbeList *list)
{
	for_each (Image, image, list->images) {
		Language language = image_language(image);
		/* A virtual machine's frames are not read on every machine. */
		if (language != LANGUAGE_NATIVE && language != LANGUAGE_JAVA &&
		    language != LANGUAGE_JAVASCRIPT)
			return language_traits[language].title;
	}
	return NULL;
}

static void explain_none(Page *page, const ProbeList *list)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
	for_each (Image, image, list->images)
		image_list_probe_names(image, false, names);
	g_autofree char *near = names->len ? near_names(list->glob, names) : NULL;
	if (!names->len)
		page_say(page, STYLE_STRONG, "No probes. These files were searched:");
	else
		page_say(page, STYLE_STRONG,
			 "No probe matches %s%s%s%s These files were searched:", list->glob,
			 near ? "; did you mean " : "; leave it out to list them all.",
			 near ? near : "", near ? "?" : "");
	for_each (Image, image, list->images)
		page_say(page, STYLE_PLAIN, "  %s", image_path(image));

	const char *language = find_interpreter(list);
	if (language)
		page_say(page, STYLE_NOTE,
			 "Probes are not needed to profile %s: stackshot -p PID and stackshot -c "
			 "COMMAND show its functions and lines.",
			 language);
	else if (!names->len)
		page_say(page, STYLE_NOTE, "--begin, --end and --during take function names too.");
	if (list->may_load_more)
		page_say(
			page, STYLE_NOTE,
			"It may load more code as it runs; stackshot probes -p PID searches that too.");
}

void probe_list_write_text(const ProbeList *list, FILE *out, bool colour)
{
	g_auto(Page) page = page_new(colour, 0); /* so that no argument is cut off */
	g_autoptr(GArray) rows = find_rows(list);
	if (rows->len)
		print_table(&page, rows, list->images->len);
	else
		explain_none(&page, list);
	g_autoptr(Warnings) warnings = warn_of_missing(list);
	for_each (const Warning, warning, warnings->all)
		page_say(&page, STYLE_NOTE, "%s.", warning->message);
	fputs(page.text->str, out);
}
