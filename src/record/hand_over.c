#include "record/hand_over.h"

#include <unistd.h>

#include "process/image_cache.h"
#include "record/left_out.h"
#include "record/recorder_state.h"

enum { NOTABLE_DRIFT_US = 100000, NAME_STEP_US = 1000 };

/* The child would keep each event alive in the target after its parent has closed it. */
static void close_perf_events(void)
{
	g_auto(Task) self = task_of(getpid(), getpid());
	g_autoptr(GArray) descriptors = task_list_descriptors(&self);
	for (guint i = 0; i < descriptors->len; i++) {
		int fd = g_array_index(descriptors, int, i);
		g_autofree char *target = task_descriptor_target(&self, fd);
		if (!g_strcmp0(target, "anon_inode:[perf_event]"))
			close(fd);
	}
}

static void end_as_copy(Recorder *recorder, uint32_t shots, int64_t end_ns)
{
	close_perf_events();
	recording_keep_between(recorder->sampler->recording, 0, shots);
	recorder->end_ns = end_ns;
	recorder->is_copy = true;
}

/* Over days the clock gets set, but each part's name must sort after the last. */
static int64_t unix_start_of_next(const Recorder *recorder, int64_t start_ns)
{
	int64_t by_clock_us = g_get_real_time() - (now_ns() - start_ns) / NS_PER_US;
	int64_t by_length_us =
		recorder->started_unix_us + (start_ns - recorder->start_ns) / NS_PER_US;
	bool was_set = ABS(by_clock_us - by_length_us) > NOTABLE_DRIFT_US;
	return MAX(was_set ? by_clock_us : by_length_us, recorder->started_unix_us + NAME_STEP_US);
}

static void begin_next_part(Recorder *recorder, uint32_t first_shot, int64_t start_ns)
{
	Sampler *sampler = recorder->sampler;
	recording_keep_between(sampler->recording, first_shot, UINT32_MAX);
	sampler_reset_accounts(sampler);
	accounts_open(sampler);
	if (leaves_children_out(recorder))
		recorder->left_out_cpu_ns = cpu_ns_of_left_out(sampler);
	recorder->schedule.skipped_ns = recorder->schedule.delayed_ns = 0;
	pace_forget_past(&recorder->pace, recorder->schedule.rate_hz);
	recorder->started_unix_us = unix_start_of_next(recorder, start_ns);
	recorder->start_ns = start_ns;
	recorder->part++;
}

pid_t recorder_hand_over(Recorder *recorder, bool ends_part)
{
	Sampler *sampler = recorder->sampler;
	const Recording *recording = sampler->recording;
	/* Left out, the rows that still lack their stacks would tilt the shares towards waiting. */
	uint32_t shots = recording_count_settled(recording);
	int64_t cut_ns =
		shots < recording->shots->len ? shot_at(recording, shots)->time_ns : now_ns();
	/* The child has none of our other threads, so a lock that one holds would stay held. */
	if (recorder->is_delayed || (ends_part && !shots && recording->shots->len) ||
	    recorder_is_mending(recorder) || image_cache_is_busy(sampler->images)) {
		errno = EBUSY;
		return -1;
	}
	if (ends_part)
		roster_update(sampler);
	pid_t child = fork();
	if (!child)
		end_as_copy(recorder, shots, cut_ns);
	else if (child > 0 && ends_part)
		begin_next_part(recorder, shots, cut_ns);
	return child;
}
