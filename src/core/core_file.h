/* The segments and notes of a core file, which may be cut short, damaged or hostile. */
#pragma once

#include <signal.h>

#include "arch/registers.h"

enum { MAX_CORE_THREADS = 100000, MAX_CORE_MAPPINGS = 1000000 };

typedef struct {
	uint64_t start, end; /* in the process */
	uint64_t offset, stored; /* of the bytes that the core really has */
	uint32_t flags; /* PF_* */
} CoreSegment;

typedef struct {
	uint64_t start, end, offset;
	const char *path; /* perhaps with " (deleted)" */
} CoreMappedFile;

typedef struct {
	pid_t tid;
	PtraceRegisters registers;
	uint64_t thread_storage; /* on AArch64, where it has a note of its own; else 0 */
} CoreThread;

typedef struct {
	int fd;
	uint64_t size, whole_size; /* as it is, and as its headers say */
	bool has_damaged_notes;
	GArray *segments; /* by address, without overlaps */
	GArray *mapped_files;
	GArray *threads; /* at least one */

	pid_t pid, ppid;
	char *name, *start_of_command;
	/* Of the first thread. The details are zeros if they are not known. */
	int signal;
	siginfo_t signal_details;
	GArray *auxiliary; /* of Elf64_auxv_t */
	char *file_note; /* which the paths point into */
} CoreFile;

/* Takes over fd, also on failure. */
CoreFile *core_file_open(int fd, GError **error);
void core_file_free(CoreFile *core);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CoreFile, core_file_free)

/* NULL if none covers the address. */
const CoreSegment *core_segment_at(const CoreFile *core, uint64_t address);
/* A ReadFunction on a CoreFile, which stops at the end of a segment. */
size_t core_file_read(void *source, uint64_t address, void *buffer, size_t size);
/* By its AT_ number; 0 if there is none. */
uint64_t core_auxiliary_value(const CoreFile *core, uint64_t type);
