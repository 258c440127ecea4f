/* What a run keeps of a process, which may be gone by the time of the report. */
#pragma once

#include "process/viewpoint.h"

/* A reference-counted box (g_rc_box_acquire). */
typedef struct {
	pid_t pid, ppid;
	uint64_t start_ticks; /* of its main thread; 0 until that has been read */
	char **command;
	Viewpoint *viewpoint;
	int64_t viewed_ns; /* when that was last updated */
} ProcessRecord;

ProcessRecord *process_record_new(pid_t pid);
void process_record_release(ProcessRecord *record);
/* Reads again, through one of its threads, what a process can change. */
void process_record_refresh(ProcessRecord *record, Task *thread);
/* The same, for its user and its root alone. */
void process_record_update_viewpoint(ProcessRecord *record, const Task *thread);
