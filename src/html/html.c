/* One page that needs no other file: one of the assets, with what it refers to put in place. */
#include <stdlib.h>
#include <string.h>

#include "html/html.h"
#include "html/html_data.h"
#include "print/assets.h"

typedef void (*DataWriter)(const Report *report, FILE *out);

/* Inside a script element, "</script" and "<!--" mean something even in a string. JSON has "<"
 * only in strings, where it can be spelt as an escape. */
static bool write_data(DataWriter write, const Report *report, FILE *out, GError **error)
{
	char *json = NULL;
	size_t size;
	FILE *memory = open_memstream(&json, &size);
	if (memory)
		write(report, memory);
	bool written = memory && fclose(memory) == 0;
	for (const char *at = json; written && *at;) {
		size_t plain = strcspn(at, "<");
		fwrite(at, 1, plain, out);
		fputs(at[plain] ? "\\u003c" : "", out);
		at += plain + (at[plain] == '<');
	}
	free(json);
	return written || fail_with_errno(error, "cannot make the page");
}

static bool write_page(const char *template, DataWriter write, const Report *report, FILE *out,
		       GError **error)
{
	g_auto(GStrv) lines = g_strsplit(asset_named(template), "\n", -1);
	for (char **line = lines; *line; line++) {
		char name[64];
		if (sscanf(*line, "<link rel=\"stylesheet\" href=\"%63[^\"]", name) == 1) {
			fprintf(out, "<style>\n%s</style>\n", asset_named(name));
		} else if (sscanf(*line, "<script src=\"%63[^\"]", name) == 1) {
			fprintf(out, "<script>\n%s</script>\n", asset_named(name));
		} else if (g_str_has_prefix(*line, "<script type=\"application/json\"")) {
			fwrite(*line, 1, strlen(*line) - strlen("</script>"), out);
			if (!write_data(write, report, out, error))
				return false;
			fputs("</script>\n", out);
		} else {
			fprintf(out, "%s\n", *line);
		}
	}
	return true;
}

bool write_html(const Report *report, FILE *out, GError **error)
{
	return write_page("page.html", write_run_data, report, out, error);
}

bool write_diff_html(const Report *report, FILE *out, GError **error)
{
	return write_page("diff.html", write_diff_data, report, out, error);
}
