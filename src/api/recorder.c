#include "api/api.h"

#include "record/recorder.h"

#define STEP_NS (100 * NS_PER_MS)
#define MEND_PATIENCE_NS (10 * NS_PER_S)

struct stackshot_recorder {
	RecordOptions options;
	Recorder *recorder;
	pid_t pid;
};

void stackshot_recorder_free(stackshot_recorder *recorder)
{
	if (!recorder)
		return;
	for (int64_t deadline_ns = now_ns() + MEND_PATIENCE_NS;
	     recorder->recorder && recorder_is_mending(recorder->recorder) &&
	     now_ns() < deadline_ns;)
		sleep_until(now_ns() + NS_PER_MS);
	g_clear_pointer(&recorder->recorder, recorder_free);
	record_options_clear(&recorder->options);
	g_free(recorder);
}

static bool set_target(RecordOptions *options, pid_t pid, const char *const *argv, GError **error)
{
	if (argv) {
		options->launch.argv = g_strdupv((char **)argv);
		return true;
	}
	if (!pid && (attaches(options) || options->core))
		return true;
	g_autofree char *text = g_strdup_printf("%d", pid);
	return record_options_set(options, "pid", text, error);
}

static stackshot_recorder *start(pid_t pid, const char *const *argv,
				 const stackshot_options *options)
{
	g_autoptr(GError) error = NULL;
	stackshot_recorder *recorder = g_new0(stackshot_recorder, 1);
	if (api_copy_record_options(options, &recorder->options, &error) &&
	    set_target(&recorder->options, pid, argv, &error) &&
	    record_options_check(&recorder->options, &error))
		recorder->recorder = recorder_start(&recorder->options, &error);
	if (!recorder->recorder) {
		stackshot_recorder_free(recorder);
		return api_fail(error);
	}
	recorder->pid = pid ?: recorder_progress(recorder->recorder).pid;
	return recorder;
}

stackshot_recorder *stackshot_attach(pid_t pid, const stackshot_options *options)
{
	return start(pid, NULL, options);
}

stackshot_recorder *stackshot_launch(const char *const *argv, const stackshot_options *options)
{
	if (argv && *argv)
		return start(0, argv, options);
	g_autoptr(GError) error = NULL;
	(void)fail_usage(&error, "there is no program to launch");
	return api_fail(error);
}

stackshot_profile *stackshot_run(stackshot_recorder *recorder)
{
	if (!api_given(recorder, "recorder"))
		return NULL;
	while (recorder_step(recorder->recorder, STEP_NS))
		;
	g_autoptr(GError) error = NULL;
	Profile *profile = recorder_profile(recorder->recorder, &error);
	return api_profile(profile, error);
}

void stackshot_stop(stackshot_recorder *recorder)
{
	if (recorder)
		recorder_stop(recorder->recorder);
}

pid_t stackshot_pid(const stackshot_recorder *recorder)
{
	return api_given(recorder, "recorder") ? recorder->pid : -1;
}

int stackshot_wait(stackshot_recorder *recorder)
{
	if (!api_given(recorder, "recorder"))
		return -1;
	Launch *launch = recorder_launch(recorder->recorder);
	if (!launch) {
		g_autoptr(GError) error = NULL;
		(void)fail_usage(&error, "only a launched program can be waited for");
		api_fail(error);
		return -1;
	}
	while (!launch_has_exited(launch))
		sleep_until(now_ns() + 5 * NS_PER_MS);
	return launch->exit_code;
}
