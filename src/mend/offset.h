/* The place in a file that a copy reads or writes: a variable of the program's, or else the
 * descriptor's own position. */
#pragma once

#include "capture/pause.h"
#include "mend/transfer.h"

typedef struct {
	Pause *pause;
	int fd; /* borrowed; may be -1 if there is a variable */
	uint64_t variable;
	int64_t value;
} FileOffset;

#define NO_FILE_OFFSET ((FileOffset){ .fd = -1 })

/* False unless that argument of the call is a file whose offset we can move. */
bool file_offset_open(FileOffset *offset, const Task *task, Pause *pause, const Syscall *call,
		      Argument descriptor, Argument variable);
void file_offset_close(FileOffset *offset);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FileOffset, file_offset_close)

void file_offset_set(const FileOffset *offset, int64_t value);
