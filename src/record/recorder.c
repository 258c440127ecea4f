#include "record/recorder_state.h"

#include <math.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "image/open_file.h"
#include "process/access.h"
#include "process/image_cache.h"
#include "process/letting_go.h"
#include "record/core_shot.h"
#include "record/left_out.h"
#include "record/sources.h"

/* Files can be let go of only between steps. */
#define LONGEST_STEP_NS (100 * NS_PER_MS)
enum { PROCESSES_LISTED = 8 };

static bool check_method(Recorder *recorder, GError **error)
{
	Method method = recorder->options->method;
	recorder->sampler->can_look_gently =
		check_gentle_sampling(method == METHOD_PAUSE_ALL ? NULL : error);
	if (method == METHOD_PAUSE_ALL)
		return true;
	return recorder->sampler->can_look_gently &&
	       (method != METHOD_NO_PAUSE || check_ticks(0, error));
}

static WatchedProcess *watch(Recorder *recorder, pid_t pid)
{
	WatchedProcess *process = sampler_watch(recorder->sampler, pid);
	if (process && !recorder->first_process)
		recorder->first_process = g_rc_box_acquire(process->record);
	return process;
}

static bool attach_to(Recorder *recorder, pid_t pid, GError **error)
{
	WatchedProcess *process = watch(recorder, pid);
	return !process || !recorder->windows || window_watch_attach(recorder->windows, pid, error);
}

static bool attach(Recorder *recorder, GError **error)
{
	const GArray *pids = recorder->options->pids;
	for (guint i = 0; i < pids->len; i++) {
		pid_t pid = g_array_index(pids, pid_t, i);
		if (!check_target(&pid, recorder->sampler->can_look_gently, error) ||
		    !attach_to(recorder, pid, error))
			return false;
	}
	for_each (const Selector, selector, recorder->options->selectors) {
		g_autoptr(GArray) selected = find_selected(recorder->sampler, selector, error);
		if (!selected)
			return false;
		for (guint i = 0; i < selected->len; i++)
			if (!attach_to(recorder, g_array_index(selected, pid_t, i), error))
				return false;
	}
	open_watched_processes(recorder->sampler->processes);
	return true;
}

static bool launch(Recorder *recorder, GError **error)
{
	recorder->launch = launch_prepare(&recorder->options->launch, error);
	if (!recorder->launch)
		return false;
	recorder->exit_watch = (int)syscall(SYS_pidfd_open, recorder->launch->pid, 0);
	if (recorder->windows ? !window_watch_launch(recorder->windows, recorder->launch, error)
			      : !launch_release(recorder->launch, error))
		return false;
	watch(recorder, recorder->launch->pid);
	return true;
}

static void start_clock(Recorder *recorder, int64_t delay_ns)
{
	if (leaves_children_out(recorder))
		recorder->left_out_cpu_ns = cpu_ns_of_left_out(recorder->sampler);
	recorder->start_ns = now_ns() + delay_ns;
	recorder->started_unix_us = g_get_real_time() + delay_ns / NS_PER_US;
	schedule_clear(&recorder->schedule);
	schedule_init(&recorder->schedule, recorder->options, recorder->seed, recorder->start_ns);
	recorder->sampler->rate_hz = recorder->schedule.rate_hz;
	recorder->pace = pace_from(recorder->schedule.rate_hz, recorder->start_ns);
	recorder->is_delayed = delay_ns > 0;
}

static bool read_core(Recorder *recorder, GError **error)
{
	const RecordOptions *options = recorder->options;
	recorder->core = core_open(options->core, options->sysroot, error);
	if (!recorder->core)
		return false;
	start_clock(recorder, 0);
	recorder->first_process =
		g_rc_box_acquire(shoot_core(recorder->sampler, recorder->core)->record);
	recorder->started_unix_us = (gint64)core_time(recorder->core) * G_USEC_PER_SEC;
	recorder->end_ns = recorder->start_ns = now_ns();
	return true;
}

Recorder *recorder_start(const RecordOptions *options, GError **error)
{
	g_autoptr(Recorder) recorder = g_new0(Recorder, 1);
	recorder->options = options;
	recorder->exit_watch = -1;
	recorder->seed = options->seed >= 0 ? options->seed : g_random_int();
	recorder->recording_id = options->in_parts ? g_uuid_string_random() : NULL;
	recorder->sampler = sampler_new(options);
	g_rand_set_seed(recorder->sampler->jitter, (guint32)recorder->seed);
	if (!check_unwinder(error))
		return NULL;
	if (options->core)
		return read_core(recorder, error) ? g_steal_pointer(&recorder) : NULL;
	if (!check_method(recorder, error))
		return NULL;
	if (has_windows(options) &&
	    !(recorder->windows = window_watch_new(options, recorder->sampler->images, error)))
		return NULL;
	if (options->launch.argv ? !launch(recorder, error) : !attach(recorder, error))
		return NULL;
	start_clock(recorder, options->delay_ns);
	return g_steal_pointer(&recorder);
}

void recorder_free(Recorder *recorder)
{
	if (!recorder)
		return;
	g_clear_pointer(&recorder->windows, window_watch_free);
	sampler_free(recorder->sampler);
	core_free(recorder->core);
	schedule_clear(&recorder->schedule);
	launch_free(recorder->launch);
	close_descriptor(&recorder->exit_watch);
	g_clear_pointer(&recorder->first_process, process_record_release);
	g_clear_error(&recorder->failure);
	g_free(recorder->recording_id);
	g_free(recorder);
}

static void take_step(Recorder *recorder, int64_t duration_ns)
{
	if (recorder->launch && launch_has_exited(recorder->launch))
		recorder->must_stop = true;
	recorder->step_end_ns = now_ns() + duration_ns;
	run_step_in_thread(recorder);
	if (recorder->windows)
		window_watch_note_scripts(recorder->windows, recorder->sampler->pool);
	ImageCache *images = recorder->sampler->images;
	if (recorder->end_ns) {
		finish_run(recorder);
		let_go_of_all_files(images, &recorder->options->debug);
	} else {
		recorder_update_viewpoints(recorder);
		let_go_of_unused_files(images, &recorder->options->debug);
	}
	if (image_cache_lacked_descriptors(images))
		warnings_add(recorder->sampler->warnings, WARNING_OUT_OF_DESCRIPTORS,
			     OUT_OF_DESCRIPTORS_MESSAGE);
}

bool recorder_step(Recorder *recorder, int64_t duration_ns)
{
	int64_t end_ns = now_ns() + duration_ns;
	while (!recorder->end_ns) {
		take_step(recorder, MIN(duration_ns, LONGEST_STEP_NS));
		duration_ns = end_ns - now_ns();
		if (duration_ns <= 0)
			break;
	}
	return !recorder->end_ns;
}

void recorder_stop(Recorder *recorder)
{
	recorder->must_stop = true;
}

void recorder_reset(Recorder *recorder)
{
	sampler_reset(recorder->sampler);
	watching_reset_account(&recorder->watching);
	recorder->was_reset = true;
	start_clock(recorder, 0);
	if (recorder->end_ns)
		recorder->end_ns = recorder->start_ns;
}

Progress recorder_progress(const Recorder *recorder)
{
	const Schedule *schedule = &recorder->schedule;
	int64_t until_ns = recorder->end_ns ? recorder->end_ns : now_ns();
	return (Progress){
		MIN(recorder->sampler->recording->counted_shots, schedule->wanted_shots),
		schedule->thins ? 0 : schedule->wanted_shots,
		(double)MAX(until_ns - recorder->start_ns, 0) / 1e9,
		recorder->first_process->pid,
		floor((double)recorder->started_unix_us / 1e3) / 1e3,
	};
}

char *recorder_list_processes(const Recorder *recorder)
{
	const GPtrArray *processes = recorder->sampler->processes;
	GString *list = g_string_new(NULL);
	for (guint i = 0; i < MIN(processes->len, PROCESSES_LISTED); i++) {
		pid_t pid = ((WatchedProcess *)processes->pdata[i])->record->pid;
		TaskStat stat;
		g_string_append_printf(list, "%s%s (pid %d)", i ? ", " : "",
				       read_process_stat(pid, &stat) ? stat.name : "?", pid);
	}
	if (processes->len > PROCESSES_LISTED)
		g_string_append_printf(list, " and %u more", processes->len - PROCESSES_LISTED);
	return g_string_free(list, FALSE);
}

Launch *recorder_launch(Recorder *recorder)
{
	return recorder->launch;
}
