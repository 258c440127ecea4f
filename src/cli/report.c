/* stackshot report: every view and format, from saved runs. */
#include "analysis/merge.h"
#include "cli/outputs.h"
#include "profile/secrets.h"
#include "saved/read.h"

static const char usage[] =
	"Report on runs that were saved with -o FILE.json. Several are merged; - is standard input.\n"
	"\n"
	"  stackshot report run.json --by function\n"
	"  stackshot report run.json -o run.html\n"
	"  stackshot report run-*.json -o all.json\n";

static Profile *read_and_merge(const GPtrArray *paths, const View *view, GError **error)
{
	g_autoptr(Merger) merger = merger_new();
	for_each (char, path, paths) {
		Profile *run = read_saved_run(path, error);
		if (!run)
			return NULL;
		profile_show_secrets(run, view->unmasked);
		if (!merger_add(merger, run, error)) {
			g_prefix_error(error, "%s: ", saved_run_name(path));
			return NULL;
		}
	}
	return merger_finish(merger);
}

int command_report(int argc, char **argv)
{
	g_auto(View) view = { 0 };
	g_auto(Outputs) outputs = { 0 };
	g_auto(Operands) operands = { 0 };
	g_autoptr(GError) error = NULL;
	const OptionGroup groups[] = { view_options(&view), output_options(&outputs), { 0 } };
	if (!parse_arguments(argc, argv, usage, groups, &operands, &error))
		return report_error(error, false);
	for (char **word = operands.after_dashes; word && *word; word++)
		g_ptr_array_add(operands.words, *word);
	if (!operands.words->len) {
		(void)fail_usage(&error,
				 "report needs a saved run, as in: stackshot report run.json");
		return report_error(error, false);
	}
	if (!outputs_check(&outputs, &error))
		return report_error(error, false);

	g_autoptr(Profile) profile = read_and_merge(operands.words, &view, &error);
	if (!profile)
		return report_error(error, false);
	if (profile->summary.shots == 1 && view.by == RANK_BY_SITE)
		view.stacks = true; /* as it was live, with -n 1 */
	return outputs_write(&outputs, profile, &view, stdout) ? STATUS_OK : STATUS_FAILED;
}
