#include "record/windows.h"

WindowWatch *window_watch_new(const RecordOptions *options, ImageCache *images, GError **error)
{
	set_error(error, ERROR_FAILED, 0, "windows are not built yet");
	return NULL;
}
void window_watch_free(WindowWatch *watch)
{
}
bool window_watch_launch(WindowWatch *watch, Launch *launch, GError **error)
{
	return false;
}
bool window_watch_attach(WindowWatch *watch, pid_t pid, GError **error)
{
	return false;
}
bool window_watch_follow(WindowWatch *watch, pid_t pid, GError **error)
{
	return false;
}
void window_watch_drain(WindowWatch *watch)
{
}
MomentVerdict window_watch_judge(WindowWatch *watch, pid_t pid, pid_t tid, int64_t time_ns,
				 int *window)
{
	return MOMENT_OUTSIDE;
}
void window_watch_forget_before(WindowWatch *watch, int64_t time_ns)
{
}
void window_watch_finish(WindowWatch *watch)
{
}
bool window_watch_describe(WindowWatch *watch, int64_t start_ns, Profile *profile, GError **error)
{
	return false;
}
