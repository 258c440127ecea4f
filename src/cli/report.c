/* stackshot report: every view and format, from saved runs. */
#include <math.h>

#include "analysis/merge.h"
#include "cli/outputs.h"
#include "print/units.h"
#include "profile/cut.h"
#include "profile/secrets.h"
#include "saved/read.h"

static const char usage[] =
	"Report on runs that were saved with -o FILE.json. Several are merged; - is standard input.\n"
	"\n"
	"  stackshot report run.json --by function\n"
	"  stackshot report run.json -o run.html\n"
	"  stackshot report run-*.json -o all.json\n"
	"  stackshot report part-*.json.gz --from 03:10 --to 03:15\n";

/* Of several files, only a stretch is kept, so that days of parts need not fit in memory. */
typedef struct {
	Stretch stretch;
	double earlier_seconds; /* in the files so far */
	double first_time, last_time; /* of those that go by the clock */
} Cropping;

static bool lies_in_stretch(void *context, const Summary *run)
{
	Cropping *cropping = context;
	if (goes_by_clock(run))
		cropping->stretch = stretch_on_date(cropping->stretch, run->start_time);
	Period period = stretch_in(&cropping->stretch, run, cropping->earlier_seconds);
	return period.to > period.from;
}

static void note_run(Cropping *cropping, const Summary *run)
{
	cropping->earlier_seconds += run->wall_seconds;
	if (!goes_by_clock(run))
		return;
	cropping->first_time = MIN(cropping->first_time ?: INFINITY, run->start_time);
	cropping->last_time = MAX(cropping->last_time, run->start_time + run->wall_seconds);
}

static bool explain_empty_stretch(const Cropping *cropping, GError **error)
{
	const char *cause = "nothing that was recorded lies between --from and --to";
	if (!stretch_needs_clock(&cropping->stretch))
		return fail(error, "%s; it lasts %.1f s", cause, cropping->earlier_seconds);
	if (!cropping->first_time)
		return fail(error,
			    "merged runs, and those with no start, have no clock; give --from "
			    "and --to in seconds from the start");
	return fail(error, "%s; it lasts from %s to %s", cause,
		    local_time(cropping->first_time, "%F %T").text,
		    local_time(cropping->last_time, "%F %T").text);
}

static bool add_run(Merger *merger, const char *path, const View *view, Cropping *cropping,
		    bool crops, GError **error)
{
	bool has_stretch = is_given(&cropping->stretch);
	g_autoptr(Profile) run = read_saved_run_if(
		path, has_stretch ? &(RunFilter){ lies_in_stretch, cropping } : NULL, error);
	if (!run)
		return false;
	bool is_wanted = !has_stretch || lies_in_stretch(cropping, &run->summary);
	double earlier_seconds = cropping->earlier_seconds;
	note_run(cropping, &run->summary);
	if (!is_wanted)
		return true;
	if (has_stretch && crops) {
		double whole_seconds = run->summary.wall_seconds;
		profile_cut(run, stretch_in(&cropping->stretch, &run->summary, earlier_seconds));
		if (run->summary.launched && run->summary.wall_seconds < whole_seconds)
			warnings_add(run->warnings, WARNING_PARTIAL_RUN, PARTIAL_RUN_MESSAGE);
		run->summary.cut_seconds += earlier_seconds;
		run->summary.is_cut = true;
	}
	profile_show_secrets(run, view->unmasked);
	if (merger_add(merger, g_steal_pointer(&run), error))
		return true;
	g_prefix_error(error, "%s: ", saved_run_name(path));
	return false;
}

static Profile *read_and_merge(const GPtrArray *paths, View *view, GError **error)
{
	g_autoptr(Merger) merger = merger_new();
	Cropping cropping = { view->stretch };
	bool crops = paths->len > 1;
	for_each (char, path, paths)
		if (!add_run(merger, path, view, &cropping, crops, error))
			return NULL;
	if (crops)
		view->stretch = (Stretch){ 0 };
	Profile *total = merger_finish(merger);
	if (!total)
		explain_empty_stretch(&cropping, error);
	return total;
}

static bool check_outputs(const Outputs *outputs, const GPtrArray *runs, const View *view,
			  GError **error)
{
	const char *lost =
		outputs_find_lost_run(outputs, runs, runs->len > 1 && is_given(&view->stretch));
	if (lost)
		return fail_usage(error,
				  "the report would replace the run in %s; give -o another name",
				  lost);
	return outputs_check(outputs, error);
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
	operands_join(&operands);
	if (!operands.words->len) {
		(void)fail_usage(&error,
				 "report needs a saved run, as in: stackshot report run.json");
		return report_error(error, false);
	}
	if (!check_outputs(&outputs, operands.words, &view, &error))
		return report_error(error, false);

	g_autoptr(Profile) profile = read_and_merge(operands.words, &view, &error);
	if (!profile)
		return report_error(error, false);
	if (profile->summary.shots == 1 && !profile->summary.recording && view.by == RANK_BY_SITE)
		view.stacks = true; /* as it was live, with -n 1 */
	return outputs_write(&outputs, profile, &view, stdout) ? STATUS_OK : STATUS_FAILED;
}
