#include "cli/interim.h"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/quantities.h"
#include "cli/signals.h"
#include "profile/secrets.h"
#include "record/hand_over.h"

#define UPDATE_GAP_NS (10 * NS_PER_S)
#define SHORTEST_PART_NS (10 * NS_PER_MS)
#define RETRY_NS (5 * NS_PER_MS)
/* Of a core: a run that is dear to write is brought up to date less often. */
enum { UPDATES_ONE_PART_IN = 50 };
enum { WRITER_NICENESS = 10, MOST_KEPT = 1000000 };

typedef enum { WRITE_NOTHING, WRITE_JSON, WRITE_ALL, WRITE_PART } Errand;

static bool set_part_option(void *target, const char *name, const char *value, GError **error)
{
	PartOptions *parts = target;
	if (g_str_equal(name, "keep"))
		return parse_integer(name, value, 1, MOST_KEPT, &parts->keep, error);
	return parse_duration(name, value, false, &parts->every_ns, error) &&
	       (parts->every_ns >= SHORTEST_PART_NS ||
		fail_usage(error, "--every takes at least 10ms, not '%s'", value));
}

OptionGroup part_options(PartOptions *parts)
{
	static const Option table[] = {
		{ "every", 0, "T",
		  "write each -o afresh every T, with %t in its name;\nwithout -d, go on until told to stop" },
		{ "keep", 0, "N", "delete all but this run's newest N parts" },
		{ NULL },
	};
	return (OptionGroup){ "Recording in parts", table, set_part_option, parts };
}

bool part_options_check(const PartOptions *parts, const RecordOptions *options,
			const Outputs *outputs, GError **error)
{
	if (!parts->every_ns)
		return !parts->keep ||
		       fail_usage(error, "--keep counts the parts of --every; add that");
	if (options->core)
		return fail_usage(error, "a core holds one moment, so leave out --every");
	if (!outputs->paths)
		return fail_usage(error,
				  "--every needs files to write, as in -o 'run-%%t.json.gz'");
	if (options->shots)
		return fail_usage(error,
				  "--every takes no -n; -d limits the time, and -r sets the rate");
	if (has_windows(options))
		return fail_usage(error,
				  "--every cannot cut a run that has windows; leave them out, "
				  "and find slow stretches with --stalls");
	const char *fixed = outputs_find_fixed_name(outputs);
	return !fixed || parts->keep == 1 ||
	       fail_usage(error,
			  "each part would replace the last in %s; put %%t in the name, or add "
			  "--keep 1",
			  fixed);
}

static void paths_free(void *paths)
{
	g_queue_free_full(paths, g_free);
}

void interim_begin(Interim *interim, const RecordOptions *options)
{
	int64_t start_ns = now_ns() + options->delay_ns;
	interim->end_ns = options->duration_ns ? start_ns + options->duration_ns : INT64_MAX;
	interim->part_due_ns =
		interim->parts.every_ns ? start_ns + interim->parts.every_ns : INT64_MAX;
	interim->update_due_ns = start_ns + UPDATE_GAP_NS;
	interim->kept_parts = g_ptr_array_new_with_free_func(paths_free);
}

void interim_clear(Interim *interim)
{
	g_clear_pointer(&interim->unfinished_part, g_ptr_array_unref);
	g_clear_pointer(&interim->kept_parts, g_ptr_array_unref);
}

static GPtrArray *paths_of_current_part(const Interim *interim)
{
	Progress progress = recorder_progress(interim->recorder);
	return outputs_list_timed_paths(interim->outputs,
					&(Summary){ .pid = progress.pid,
						    .host = g_get_host_name(),
						    .start_time = progress.start_time });
}

/* Output by output, since one can fail alone. No old part makes way for one that is not there. */
static void keep_part(Interim *interim, const GPtrArray *paths)
{
	for (guint i = 0; i < paths->len; i++) {
		if (i == interim->kept_parts->len)
			g_ptr_array_add(interim->kept_parts, g_queue_new());
		GQueue *kept = interim->kept_parts->pdata[i];
		if (g_file_test(paths->pdata[i], G_FILE_TEST_IS_REGULAR))
			g_queue_push_tail(kept, g_strdup(paths->pdata[i]));
		if (kept->length > interim->parts.keep) {
			g_autofree char *oldest = g_queue_pop_head(kept);
			unlink(oldest);
		}
	}
}

static int64_t cpu_ns_of(const struct rusage *usage)
{
	return (usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) * NS_PER_S +
	       (usage->ru_utime.tv_usec + usage->ru_stime.tv_usec) * NS_PER_US;
}

static void collect_writer(Interim *interim, int flags)
{
	int status = 0;
	struct rusage usage = { 0 };
	if (!interim->writer || !TEMP_FAILURE_RETRY(wait4(interim->writer, &status, flags, &usage)))
		return;
	interim->writer = 0;
	interim->update_due_ns = interim->writer_began_ns +
				 MAX(UPDATE_GAP_NS, UPDATES_ONE_PART_IN * cpu_ns_of(&usage));
	if (WIFSIGNALED(status))
		fprintf(stderr,
			"stackshot: an output was not written, as its writer was killed (%s)\n",
			g_strsignal(WTERMSIG(status)));
	g_autoptr(GPtrArray) part = g_steal_pointer(&interim->unfinished_part);
	interim->has_failed |= part && status;
	if (part && interim->parts.keep)
		keep_part(interim, part);
}

G_GNUC_NORETURN static void write_and_exit(const Interim *interim, Errand errand)
{
	setpriority(PRIO_PROCESS, 0, MAX(getpriority(PRIO_PROCESS, 0), WRITER_NICENESS));
	GError *error = NULL;
	Profile *profile = recorder_profile(interim->recorder, &error);
	if (!profile) /* the end of the run will say why, if that is still so */
		_exit(STATUS_FAILED);
	profile_show_secrets(profile, interim->view->unmasked);
	const Outputs *outputs = interim->outputs;
	bool written =
		errand == WRITE_JSON ? outputs_update_json(outputs, profile, interim->view)
		: errand == WRITE_ALL && interim->text_stream
			? outputs_write(outputs, profile, interim->view, interim->text_stream)
			: outputs_write_files(outputs, profile, interim->view);
	_exit(written ? STATUS_OK : STATUS_FAILED);
}

static Errand errand_due(const Interim *interim, int64_t current_ns)
{
	/* So that no crumb of a part is left at the end. */
	bool is_ending = interim->end_ns - current_ns <
			 MIN(interim->parts.every_ns / 2 ?: NS_PER_S, NS_PER_S);
	if (interim->was_asked)
		return WRITE_ALL;
	if (is_ending)
		return WRITE_NOTHING;
	if (current_ns >= interim->part_due_ns)
		return WRITE_PART;
	bool part_is_near = interim->part_due_ns - current_ns < NS_PER_S;
	return current_ns >= interim->update_due_ns && !part_is_near &&
			       outputs_have_json_file(interim->outputs)
		       ? WRITE_JSON
		       : WRITE_NOTHING;
}

static void note_errand_begun(Interim *interim, Errand errand, int64_t current_ns)
{
	interim->was_asked = false;
	interim->writer_began_ns = current_ns;
	interim->update_due_ns = current_ns + UPDATE_GAP_NS;
	if (errand != WRITE_PART)
		return;
	int64_t every_ns = interim->parts.every_ns;
	bool is_far_behind = current_ns - interim->part_due_ns > every_ns / 2;
	interim->part_due_ns = (is_far_behind ? current_ns : interim->part_due_ns) + every_ns;
}

static void start_writer(Interim *interim, Errand errand, int64_t current_ns)
{
	g_autoptr(GPtrArray) part = errand == WRITE_PART ? paths_of_current_part(interim) : NULL;
	show_progress(NULL);
	pid_t writer = recorder_hand_over(interim->recorder, errand == WRITE_PART);
	if (!writer)
		write_and_exit(interim, errand);
	if (writer < 0 && errno == EBUSY)
		return;
	note_errand_begun(interim, errand, current_ns);
	if (writer < 0) {
		fprintf(stderr,
			"stackshot: cannot start a process to write the outputs: %s; the "
			"shots are kept for the next time\n",
			g_strerror(errno));
		return;
	}
	interim->writer = writer;
	interim->unfinished_part = g_steal_pointer(&part);
}

int64_t interim_attend(Interim *interim)
{
	interim->was_asked |= take_request_to_write();
	collect_writer(interim, WNOHANG);
	int64_t current_ns = now_ns();
	Errand errand = interim->writer ? WRITE_NOTHING : errand_due(interim, current_ns);
	if (errand)
		start_writer(interim, errand, current_ns);
	return MAX(interim->part_due_ns - now_ns(), RETRY_NS);
}

void interim_await_writer(Interim *interim)
{
	collect_writer(interim, 0);
}

void interim_note_last_part(Interim *interim)
{
	if (!interim->parts.keep)
		return;
	g_autoptr(GPtrArray) paths = paths_of_current_part(interim);
	keep_part(interim, paths);
}
