#include "record/warnings.h"

#include "image/open_file.h"
#include "process/access.h"
#include "record/sampler.h"

enum { MOST_WARNINGS_OF_A_KIND = 3 };

void sampler_warn(Sampler *sampler, WarningCode code, const char *format, ...)
{
	if (warnings_count_of(sampler->warnings, code) >= MOST_WARNINGS_OF_A_KIND)
		return;
	va_list arguments;
	va_start(arguments, format);
	g_autofree char *message = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	warnings_add(sampler->warnings, code, "%s", message);
}

void warn_of_lack_of_descriptors(Sampler *sampler, int reason)
{
	if (is_out_of_descriptors(reason))
		warnings_add(sampler->warnings, WARNING_OUT_OF_DESCRIPTORS,
			     OUT_OF_DESCRIPTORS_MESSAGE);
}

void warn_of_failed_look(WatchedThread *thread, int reason)
{
	Sampler *sampler = thread->process->sampler;
	warn_of_lack_of_descriptors(sampler, reason);
	if (reason != EPERM && reason != EACCES)
		return;
	g_autofree char *cause = task_explain_denial(&thread->task);
	sampler_warn(sampler, WARNING_NOT_PERMITTED,
		     "the samples of %s (pid %d) have no stacks: %s", thread->record->name,
		     thread->task.pid, cause);
}
