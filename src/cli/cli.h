/* What the commands share. Each command is a file of its own. */
#pragma once

#include "format/format.h"
#include "options/options.h"

enum { STATUS_OK = 0, STATUS_FAILED = 1, STATUS_USAGE = 2, STATUS_LAUNCHER_FAILED = 125 };

/* argv[0] is the command's name. Each returns the exit status. */
int command_sample(int argc, char **argv);
int command_top(int argc, char **argv);
int command_report(int argc, char **argv);
int command_annotate(int argc, char **argv);
int command_diff(int argc, char **argv);
int command_count(int argc, char **argv);
int command_probes(int argc, char **argv);

/* Prints the error as one line and returns its status, by the rules for launching or otherwise. */
int report_error(const GError *error, bool launching);

bool wants_colour(FILE *stream);
/* 0 unless it is a terminal. */
int terminal_columns(FILE *stream);
/* Rewrites one line on standard error, if that is a terminal. NULL clears it. */
void show_progress(const char *text);
