#include "format/format.h"

#include <string.h>

#include "export/export.h"
#include "html/html.h"
#include "saved/write.h"
#include "text/text.h"

static const Format formats[] = {
	{ "text", write_text },
	{ "json", write_json },
	{ "html", write_html },
	{ "svg", write_svg },
	{ "folded", write_folded },
	{ "pprof", write_pprof, .is_compressed = true },
	{ "speedscope", write_speedscope },
	{ "gecko", write_gecko },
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

bool path_asks_for_gzip(const char *path)
{
	return !g_ascii_strcasecmp(strrchr(path, '.') ?: "", ".gz");
}

const Format *format_for_path(const char *path, GError **error)
{
	static const char *const foreign[] = { "*.png", "*.jpg", "*.jpeg", "*.gif",
					       "*.pdf", "*.csv", "*.tsv",  "*.zst",
					       "*.xz",	"*.bz2", "*.zip",  NULL };
	static const struct {
		const char *ending, *format;
	} endings[] = {
		{ ".txt", "text" },	    { ".html", "html" },
		{ ".htm", "html" },	    { ".svg", "svg" },
		{ ".folded", "folded" },    { ".pb", "pprof" },
		{ ".pprof", "pprof" },	    { ".speedscope.json", "speedscope" },
		{ ".gecko.json", "gecko" },
	};
	g_autofree char *lower = g_ascii_strdown(path, -1);
	if (path_asks_for_gzip(lower))
		*strrchr(lower, '.') = '\0';
	if (matches_any(foreign, lower)) {
		(void)fail_usage(
			error,
			"cannot write %s: stackshot makes no %s files; end the name with "
			".json, .json.gz, .html, .svg, .txt, .folded or .pb.gz, or add --format",
			path, strrchr(lower, '.'));
		return NULL;
	}
	for (size_t i = 0; i < G_N_ELEMENTS(endings); i++)
		if (g_str_has_suffix(lower, endings[i].ending))
			return format_named(endings[i].format, NULL);
	return format_named("json", NULL);
}
