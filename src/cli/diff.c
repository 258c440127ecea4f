/* stackshot diff: what changed between two saved runs. */
#include "cli/outputs.h"
#include "diff/write.h"
#include "profile/secrets.h"
#include "saved/read.h"

static const char usage[] = "Compare two saved runs: what got faster, and what got slower.\n"
			    "\n"
			    "  stackshot -o before.json -- ./prog\n"
			    "  stackshot -o after.json -- ./prog     once it has been changed\n"
			    "  stackshot diff before.json after.json\n";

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

static bool compare_files(const GPtrArray *paths, const View *view, bool json, GError **error)
{
	if (paths->len != SIDES)
		return fail_usage(
			error, "diff takes two saved runs: stackshot diff BEFORE.json AFTER.json");
	g_autoptr(Profile) before = read_saved_run(paths->pdata[BEFORE], error);
	g_autoptr(Profile) after = before ? read_saved_run(paths->pdata[AFTER], error) : NULL;
	if (!after)
		return false;
	profile_show_secrets(before, view->unmasked);
	profile_show_secrets(after, view->unmasked);
	g_autoptr(Diff) diff = diff_runs(before, after, view, error);
	if (!diff)
		return false;
	if (json)
		write_diff_json(diff, stdout);
	else
		write_diff_text(diff, view, wants_colour(stdout), terminal_columns(stdout), stdout);
	return finish_stream(stdout, error);
}

int command_diff(int argc, char **argv)
{
	g_auto(View) view = { 0 };
	g_auto(Operands) operands = { 0 };
	g_autoptr(GError) error = NULL;
	bool json = false;
	const OptionGroup groups[] = { diff_options(&view), json_option(&json), { NULL } };
	if (!parse_arguments(argc, argv, usage, groups, &operands, &error))
		return report_error(error, false);
	for (char **word = operands.after_dashes; word && *word; word++)
		g_ptr_array_add(operands.words, *word);
	return compare_files(operands.words, &view, json, &error) ? STATUS_OK
								  : report_error(error, false);
}
