#include "format/format.h"

#include <string.h>

#include "export/export.h"
#include "html/html.h"
#include "saved/write.h"
#include "text/text.h"

static const Format formats[] = {
	{ "text", ".txt", write_text },
	{ "json", ".json", write_json },
	{ "html", ".html", write_html },
	{ "svg", ".svg", write_svg },
	{ "folded", ".folded", write_folded },
	{ "pprof", ".pb.gz", write_pprof },
	{ "speedscope", ".speedscope.json", write_speedscope },
};

const Format *format_named(const char *name, GError **error)
{
	g_autoptr(GString) names = g_string_new(NULL);
	for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
		if (g_ascii_strcasecmp(name, formats[i].name) == 0)
			return &formats[i];
		g_string_append_printf(names, "%s%s", i ? ", " : "", formats[i].name);
	}
	g_autofree char *shown = printable(name);
	set_error(error, ERROR_USAGE, 0, "there is no format \"%s\"; use one of %s", shown,
		  names->str);
	return NULL;
}

const Format *format_for_path(const char *path)
{
	g_autofree char *lower = g_ascii_strdown(path, -1);
	const Format *found = NULL;
	for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
		/* The longest wins, since .speedscope.json is also .json. */
		if (g_str_has_suffix(lower, formats[i].ending) &&
		    (!found || strlen(formats[i].ending) > strlen(found->ending)))
			found = &formats[i];
	}
	return found ? found : format_named("json", NULL);
}
