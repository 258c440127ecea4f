/* Keeps a launched program off the live view's terminal. Its streams that were not on the terminal
 * stay as they are. */
#pragma once

#include "record/recorder.h"

/* What the program writes goes to a file with no name. Unlike a pipe, that never makes the program
 * wait for us, and does it no harm if we are killed. */
typedef struct {
	int fd; /* -1 until something is launched */
	off_t dropped, relayed; /* offsets in the file */
} ProgramOutput;

/* As recorder_start. In place of the terminal, the program reads nothing and writes to `output`. */
Recorder *start_off_terminal(const RecordOptions *options, ProgramOutput *output, GError **error);
/* Frees the space of all but the last megabytes. */
void program_output_trim(ProgramOutput *output);
/* The last screens, as lines that are safe to show. */
char *program_output_tail(const ProgramOutput *output);
/* Copies to standard output what has been kept and not yet copied. */
void program_output_relay(ProgramOutput *output);
