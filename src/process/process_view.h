/* Where a process's memory, mappings and files are reached, be it alive or in a core file. */
#pragma once

#include "process/maps.h"

typedef enum { MAPPING_UNCHANGED, MAPPING_REPLACED, MAPPING_GONE } MappingState;

typedef struct ProcessView ProcessView;

typedef struct ViewOperations {
	size_t (*read)(const ProcessView *view, uint64_t address, void *buffer, size_t size);
	/* By an exit or an exec. */
	bool (*has_ended)(const ProcessView *view);
	/* On failure errno says why, here and in the next. */
	bool (*read_maps)(const ProcessView *view, pid_t tid, Maps *maps);
	/* A descriptor, perhaps an O_PATH one, of a file that is verified to be the mapped one. */
	int (*find_file)(const ProcessView *view, const Mapping *mapping);
	/* Which file is at exactly these addresses now. */
	MappingState (*file_state)(const ProcessView *view, const Mapping *mapping);
	bool (*is_program)(const ProcessView *view, const Mapping *mapping);
	char *(*working_directory)(const ProcessView *view);
	char **(*environment)(const ProcessView *view);
} ViewOperations;

struct ProcessView {
	const ViewOperations *operations;
	void *source; /* for those of a process that is not alive */
	pid_t pid, tid;
	int memory_fd, root_fd;
	Maps maps;
	ImageCache *cache;
	uint64_t mapped_address; /* any that is likely to stay so */
};

/* A ReadFunction on a ProcessView. */
static inline size_t process_view_read(void *view, uint64_t address, void *buffer, size_t size)
{
	return ((ProcessView *)view)->operations->read(view, address, buffer, size);
}

static inline bool process_view_has_ended(const ProcessView *view)
{
	return view->operations->has_ended(view);
}

/* Takes over the view's descriptors. On failure, errno says why. */
AddressSpace *address_space_of_view(ProcessView view);
