/* stackshot diff: what changed between two saved runs. */
#include "base/open_files.h"
#include "cli/outputs.h"
#include "diff/write.h"
#include "html/html.h"
#include "profile/secrets.h"
#include "saved/read.h"

static const char usage[] = "Compare two saved runs: what got faster, and what got slower.\n"
			    "\n"
			    "  stackshot -o before.json -- ./prog\n"
			    "  stackshot -o after.json -- ./prog     once it has been changed\n"
			    "  stackshot diff before.json after.json\n"
			    "  stackshot diff before.json after.json -o diff.html\n";

static const Format formats[] = {
	{ "text", write_diff_text },
	{ "json", write_diff_json },
	{ "html", write_diff_html },
};

static bool set_view_option(void *target, const char *name, const char *value, GError **error)
{
	View *view = target;
	if (!g_str_equal(name, "by"))
		return view_set(view, name, value, error);
	return (view_set(view, name, value, NULL) &&
		(view->by == RANK_BY_SITE || view->by == RANK_BY_FUNCTION ||
		 view->by == RANK_BY_MODULE)) ||
	       fail_usage(error, "diff matches by name, so --by takes site, function or module");
}

static OptionGroup diff_options(View *view)
{
	static const Option table[] = {
		{ "by", 0, "KEY", "compare by site (default), function or module" },
		{ "idle", 0, NULL, "compare idle samples too" },
		{ "cpu", 0, NULL, "compare only running samples" },
		{ "tasks", 0, NULL, "compare goroutines and asyncio tasks in place of threads" },
		{ "thread", 0, "GLOB", "only threads of that name or id" },
		{ "focus", 0, "GLOB", "only stacks through that function" },
		{ "all", 0, NULL, "every row, nothing folded" },
		UNMASKED_OPTION,
		{ NULL },
	};
	return (OptionGroup){ "Views", table, set_view_option, view };
}

static OptionGroup diff_output_options(Outputs *outputs)
{
	static const Option table[] = {
		JSON_OPTION,
		{ "output", 'o', "FILE",
		  "also write FILE: a page with a flame graph for .html,\ntext for .txt, else JSON; repeats" },
		{ NULL },
	};
	return (OptionGroup){ "Output", table, output_options(outputs).set, outputs };
}

/* Ours of that name, or NULL. */
static const Format *diff_format(const Format *of_runs)
{
	for (size_t i = 0; of_runs && i < G_N_ELEMENTS(formats); i++)
		if (g_str_equal(formats[i].name, of_runs->name))
			return &formats[i];
	return NULL;
}

static bool check_files(const GPtrArray *runs, const Outputs *outputs, GError **error)
{
	if (runs->len != SIDES)
		return fail_usage(
			error, "diff takes two saved runs: stackshot diff BEFORE.json AFTER.json");
	for (guint i = 0; outputs->paths && i < outputs->paths->len; i++) {
		const char *path = outputs->paths->pdata[i];
		if (!diff_format(format_for_path(path, NULL)))
			return fail_usage(
				error,
				"cannot write a diff to %s; end the name with .html, .txt or .json",
				path);
		if (same_regular_file(path, runs->pdata[BEFORE]) ||
		    same_regular_file(path, runs->pdata[AFTER]))
			return fail_usage(
				error, "the diff would replace the run in %s; give -o another name",
				path);
	}
	return outputs_check(outputs, error);
}

static bool write_diff(const Outputs *outputs, DiffReport *whole, GError **error)
{
	Report *report = &whole->report;
	for (guint i = 0; outputs->paths && i < outputs->paths->len; i++) {
		const char *path = outputs->paths->pdata[i];
		if (!write_report_file(path, diff_format(format_for_path(path, NULL)), report,
				       error))
			return false;
	}
	report->colour = wants_colour(stdout);
	report->columns = terminal_columns(stdout);
	return (outputs->json ? write_diff_json : write_diff_text)(report, stdout, error) &&
	       finish_stream(stdout, error);
}

static bool compare_files(const GPtrArray *paths, const View *view, const Outputs *outputs,
			  GError **error)
{
	if (!check_files(paths, outputs, error))
		return false;
	g_autoptr(Profile) before = read_saved_run(paths->pdata[BEFORE], error);
	g_autoptr(Profile) after = before ? read_saved_run(paths->pdata[AFTER], error) : NULL;
	if (!after)
		return false;
	profile_show_secrets(before, view->unmasked);
	profile_show_secrets(after, view->unmasked);
	g_autoptr(Diff) diff = diff_runs(before, after, view, error);
	return diff && write_diff(outputs, &(DiffReport){ { after, view }, diff }, error);
}

int command_diff(int argc, char **argv)
{
	g_auto(View) view = { 0 };
	g_auto(Outputs) outputs = { 0 };
	g_auto(Operands) operands = { 0 };
	g_autoptr(GError) error = NULL;
	const OptionGroup groups[] = { diff_options(&view),
				       diff_output_options(&outputs),
				       { NULL } };
	if (!parse_arguments(argc, argv, usage, groups, &operands, &error))
		return report_error(error, false);
	operands_join(&operands);
	return compare_files(operands.words, &view, &outputs, &error) ? STATUS_OK
								      : report_error(error, false);
}
