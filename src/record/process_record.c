#include "record/process_record.h"

ProcessRecord *process_record_new(pid_t pid)
{
	ProcessRecord *record = g_rc_box_new0(ProcessRecord);
	record->pid = pid;
	record->viewpoint = viewpoint_new();
	return record;
}

static void process_record_clear(void *record)
{
	g_strfreev(((ProcessRecord *)record)->command);
	viewpoint_free(((ProcessRecord *)record)->viewpoint);
}

void process_record_release(ProcessRecord *record)
{
	g_rc_box_release_full(record, process_record_clear);
}

void process_record_update_viewpoint(ProcessRecord *record, const Task *thread)
{
	viewpoint_update(record->viewpoint, thread);
	record->viewed_ns = now_ns();
}

void process_record_refresh(ProcessRecord *record, Task *thread)
{
	process_record_update_viewpoint(record, thread);
	char **command = task_read_command(thread);
	if (command) {
		g_strfreev(record->command);
		record->command = command;
	}
}
