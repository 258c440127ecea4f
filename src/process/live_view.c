/* A live process, through /proc. */
#include <fcntl.h>
#include <unistd.h>

#include "process/mapped_file.h"
#include "process/task.h"

static char *thread_file(pid_t pid, pid_t tid, const char *name)
{
	return g_strdup_printf("/proc/%d/task/%d/%s", pid, tid, name);
}

static size_t read_memory(const ProcessView *view, uint64_t address, void *buffer, size_t size)
{
	ssize_t count = pread(view->memory_fd, buffer, size, (off_t)address);
	return MAX(count, 0);
}

/* Reading gives nothing once the whole memory has gone, and otherwise a byte or an error. For an
 * unmapped address the kernel takes the process's memory lock for writing, which waits for a long
 * mmap to end and holds up the other threads meanwhile. */
static bool has_ended(const ProcessView *view)
{
	char byte;
	return pread(view->memory_fd, &byte, 1, (off_t)view->mapped_address) == 0;
}

static bool read_maps(const ProcessView *view, pid_t tid, Maps *maps)
{
	g_autofree char *path = thread_file(view->pid, tid, "maps");
	return maps_read(path, maps);
}

static int find_file(const ProcessView *view, const Mapping *mapping)
{
	return mapped_file_find(mapping, view->tid, view->root_fd);
}

static MappingState file_state(const ProcessView *view, const Mapping *mapping)
{
	return mapped_file_state(mapping, view->tid);
}

static bool is_program(const ProcessView *view, const Mapping *mapping)
{
	g_autofree char *link = thread_file(view->pid, view->tid, "exe");
	return link_names_path(link, mapping->path);
}

static char *working_directory(const ProcessView *view)
{
	g_autofree char *link = thread_file(view->pid, view->tid, "cwd");
	return g_file_read_link(link, NULL);
}

static char **environment(const ProcessView *view)
{
	return read_environment(view->tid);
}

AddressSpace *address_space_open(pid_t pid, pid_t tid, ImageCache *cache)
{
	static const ViewOperations operations = {
		read_memory, has_ended,	 read_maps,	    find_file,
		file_state,  is_program, working_directory, environment,
	};
	g_autofree char *memory = thread_file(pid, tid, "mem");
	g_autofree char *root = thread_file(pid, tid, "root");
	auto_close int root_fd = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);
	/* Unlike process_vm_readv, this file fails on a page that userfaultfd has yet to supply. */
	int memory_fd = open(memory, O_RDONLY | O_CLOEXEC);
	if (memory_fd < 0)
		return NULL;
	return address_space_of_view((ProcessView){ &operations, NULL, pid, tid, memory_fd,
						    steal_descriptor(&root_fd), .cache = cache });
}
