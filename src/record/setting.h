/* What surrounds a sample and is no part of its thread: its process's title, and the lines of the
 * shell scripts that led to it. */
#pragma once

#include "record/parts.h"

/* Of a process */
typedef struct {
	/* Around its own lines, for as long as it is a copy of the shell that forked it. */
	ScriptLines *around_fork;
	ProcessRecord *forked_shell;
	ScriptLines *started_by; /* otherwise */
	bool has_inherited; /* not yet, if it was found in the list of all processes */
	bool is_tentative; /* started_by was read before the shell had begun to wait */
	bool has_tentative_child;
	ScriptLines *lines; /* as last read */
	char *title; /* a GRefString */
	int64_t read_ns;
} Setting;

void setting_clear(Setting *setting);
/* As soon as the child is found, while its parent is still on that line. */
void setting_inherit(WatchedProcess *child, WatchedThread *parent);
/* Whenever its parent lists it again. */
void setting_confirm(WatchedProcess *child, WatchedThread *parent);
/* For a new row of a thread that has run. */
void add_setting(WatchedThread *thread, Row *row);
