/* Watches for the edges of windows with perf events, and says which moments lie inside one. */
#pragma once

#include "options/options.h"
#include "process/address_space.h"
#include "profile/profile.h"
#include "runtime/frame_pool.h"

typedef struct WindowWatch WindowWatch;

WindowWatch *window_watch_new(const RecordOptions *options, ImageCache *images, GError **error);
void window_watch_free(WindowWatch *watch);

/* In place of launch_release: lets the program go, armed before its own code runs. */
bool window_watch_launch(WindowWatch *watch, Launch *launch, GError **error);
/* Before the first shot of an attached run. */
bool window_watch_attach(WindowWatch *watch, pid_t pid, GError **error);

/* Called before every shot, for each process that is sampled: arms new processes, programs after
 * an exec and libraries that were loaded since. An error ends the run. */
bool window_watch_follow(WindowWatch *watch, pid_t pid, GError **error);
/* Called now and then. An edge that turns out to be a script's function is an error. */
void window_watch_note_scripts(WindowWatch *watch, const FramePool *pool);
/* Called before every shot, and at least every 10 ms: reads the edges that have passed. */
void window_watch_drain(WindowWatch *watch);

typedef enum { MOMENT_OUTSIDE, MOMENT_INSIDE, MOMENT_UNDECIDED } MomentVerdict;

/* Whether a thread's sample, taken at this time by now_ns and before the last drain, lies in a
 * window that is kept. If so, *window is that window's id, or NO_WINDOW past the table's limit. */
MomentVerdict window_watch_judge(WindowWatch *watch, pid_t pid, pid_t tid, int64_t time_ns,
				 int *window);
/* No moment before this one will be asked about again, except in a window that is still open. */
void window_watch_forget_before(WindowWatch *watch, int64_t time_ns);

typedef struct {
	pid_t pid, tid;
	int64_t lost_ns;
} EdgeCost;

/* Of EdgeCost: what the edges drained since the last call took from threads. The caller frees it.
 */
GArray *window_watch_take_costs(WindowWatch *watch);
/* Whether it takes tens of milliseconds to switch the edges off. */
bool window_watch_is_slow_to_switch(const WindowWatch *watch);

/* Part-time watching goes round these in order. Open windows are given time to end, or else the
 * long ones would be too few. */
void window_watch_admit(WindowWatch *watch);
void window_watch_stop_admitting(WindowWatch *watch);
bool window_watch_has_open_windows(const WindowWatch *watch);
void window_watch_switch_off(WindowWatch *watch);

/* Disarms, drains, and ends the open windows as unfinished, so that nothing is undecided. */
void window_watch_finish(WindowWatch *watch);
/* Adds the windows, their summary and warnings. Fails if an edge was never found. */
bool window_watch_describe(WindowWatch *watch, int64_t start_ns, Profile *profile, GError **error);
