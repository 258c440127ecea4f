#include "core/core.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/binary.h"
#include "core/start_stack.h"
#include "core/unpack.h"
#include "process/process_view.h"

struct Core {
	CoreFile *file;
	double time;
	char *folder;
	BinaryPlaces places;
	GPtrArray *binaries; /* a Mapping's inode is its binary's index here, plus 1 */
	Maps maps;
	StartStack start;
};

static CoreBinary *binary_of(Core *core, const Mapping *mapping)
{
	if (!mapping || !mapping->inode)
		return NULL;
	CoreBinary *binary = core->binaries->pdata[mapping->inode - 1];
	core_binary_seek(binary, core->file, &core->places);
	return binary;
}

static void set_access(Mapping *mapping, uint32_t flags)
{
	mapping->readable = flags & PF_R;
	mapping->writable = flags & PF_W;
	mapping->executable = flags & PF_X;
}

static void add_mapped_files(Core *core, GArray *mappings)
{
	g_autoptr(GHashTable) inodes = g_hash_table_new(g_str_hash, g_str_equal);
	const GArray *files = core->file->mapped_files;
	for (guint i = 0; i < files->len; i++) {
		const CoreMappedFile *file = &g_array_index(files, CoreMappedFile, i);
		if (g_str_has_prefix(file->path, "/anon_hugepage"))
			continue;
		if (!g_hash_table_contains(inodes, file->path)) {
			g_ptr_array_add(core->binaries, core_binary_new(file->path));
			g_hash_table_insert(inodes, (void *)file->path,
					    GUINT_TO_POINTER(core->binaries->len));
		}
		ino_t inode = GPOINTER_TO_UINT(g_hash_table_lookup(inodes, file->path));
		CoreBinary *binary = core->binaries->pdata[inode - 1];
		char byte;
		if (!file->offset && !binary->header_address &&
		    core_file_read(core->file, file->start, &byte, 1))
			binary->header_address = file->start;
		Mapping mapping = { file->start, file->end, file->offset, .inode = inode,
				    .path = binary->path };
		g_array_append_val(mappings, mapping);
	}
}

static void add_segments(const CoreFile *file, GArray *mappings)
{
	const CoreSegment *stack = core_segment_at(file, core_auxiliary_value(file, AT_RANDOM));
	uint64_t vdso = core_auxiliary_value(file, AT_SYSINFO_EHDR);
	for (guint i = 0; i < file->segments->len; i++) {
		const CoreSegment *segment = &g_array_index(file->segments, CoreSegment, i);
		Mapping mapping = { segment->start, segment->end, .path = "" };
		if (segment == stack || segment->start == vdso)
			mapping.path = segment == stack ? "[stack]" : "[vdso]";
		g_array_append_val(mappings, mapping);
	}
}

static int compare_mappings(const void *left, const void *right)
{
	const Mapping *a = left, *b = right;
	return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(b->inode, a->inode);
}

/* gcore has no segment for most of a file that the process did not change. */
static uint32_t flags_of(Core *core, const Mapping *mapping)
{
	const CoreSegment *dumped = core_segment_at(core->file, mapping->start);
	if (dumped)
		return dumped->flags;
	const Segment *segment = core_binary_segment(binary_of(core, mapping), mapping->offset);
	return segment ? segment->flags : PF_R;
}

static Maps list_mappings(Core *core)
{
	GArray *mappings = g_array_new(FALSE, FALSE, sizeof(Mapping));
	add_mapped_files(core, mappings);
	add_segments(core->file, mappings);
	g_array_sort(mappings, compare_mappings);
	size_t count = mappings->len;
	Maps maps = { .mappings = (Mapping *)g_array_free(mappings, FALSE) };
	for (size_t i = 0; i < count; i++) {
		Mapping mapping = maps.mappings[i];
		if (maps.count && mapping.start < maps.mappings[maps.count - 1].end)
			continue;
		set_access(&mapping, flags_of(core, &mapping));
		maps.mappings[maps.count++] = mapping;
	}
	return maps;
}

static bool read_core(Core *core, const char *path, GError **error)
{
	auto_close int fd = g_str_equal(path, "-") ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
						   : open(path, O_RDONLY | O_CLOEXEC);
	struct stat status;
	if (fd < 0 || fstat(fd, &status) != 0)
		return fail(error, "%s", g_strerror(errno));
	core->time = S_ISREG(status.st_mode) ? (double)MAX(status.st_mtime, 0) : 0;
	int unpacked = unpack_core(fd, error);
	core->file = unpacked < 0 ? NULL : core_file_open(unpacked, error);
	if (!core->file)
		return false;
	core->maps = list_mappings(core);
	core->start = read_start_stack(core->file);
	return core->maps.count || fail(error, "it is damaged: it holds no memory");
}

Core *core_open(const char *path, const char *sysroot, GError **error)
{
	g_autoptr(Core) core = g_new0(Core, 1);
	core->folder = g_path_get_dirname(path);
	core->binaries = g_ptr_array_new_with_free_func((GDestroyNotify)core_binary_free);
	core->places =
		(BinaryPlaces){ sysroot, open(sysroot ?: "/", O_PATH | O_DIRECTORY | O_CLOEXEC),
				core->folder };
	if (core->places.root_fd < 0) {
		(void)fail_with_errno(error, "cannot open %s", sysroot ?: "/");
		return NULL;
	}
	if (read_core(core, path, error))
		return g_steal_pointer(&core);
	g_prefix_error(error, "%s: ", g_str_equal(path, "-") ? "standard input" : path);
	return NULL;
}

void core_free(Core *core)
{
	if (!core)
		return;
	start_stack_clear(&core->start);
	maps_clear(&core->maps);
	g_ptr_array_unref(core->binaries);
	close_descriptor(&core->places.root_fd);
	core_file_free(core->file);
	g_free(core->folder);
	g_free(core);
}

const CoreFile *core_contents(const Core *core)
{
	return core->file;
}

char *const *core_command(const Core *core)
{
	return core->start.command;
}

double core_time(const Core *core)
{
	return core->time;
}

/* Only what the process cannot have changed. */
static size_t read_binary(Core *core, uint64_t address, void *buffer, size_t size)
{
	const Mapping *mapping = maps_find(&core->maps, address);
	const CoreBinary *binary = binary_of(core, mapping);
	if (!binary || !binary->file || mapping->writable)
		return 0;
	const Segment *segment = core_binary_segment(binary, mapping->offset);
	uint64_t offset = mapping->offset + (address - mapping->start);
	uint64_t file_size = file_cache_size(image_file(binary->file));
	if (!segment || (segment->flags & PF_W && !mapping->executable) || offset >= file_size)
		return 0;
	size = MIN(size, MIN(mapping->end - address, file_size - offset));
	const uint8_t *bytes = image_file_bytes(binary->file, offset, size);
	if (bytes)
		memcpy(buffer, bytes, size);
	return bytes ? size : 0;
}

static size_t read_memory(const ProcessView *view, uint64_t address, void *buffer, size_t size)
{
	Core *core = view->source;
	size_t done = 0;
	for (size_t got = 1; got && done < size; done += got) {
		uint8_t *rest = (uint8_t *)buffer + done;
		got = core_file_read(core->file, address + done, rest, size - done)
			      ?: read_binary(core, address + done, rest, size - done);
	}
	return done;
}

static bool has_ended(const ProcessView *view)
{
	return false;
}

static bool read_maps(const ProcessView *view, pid_t tid, Maps *maps)
{
	const Maps *known = &((Core *)view->source)->maps;
	*maps = (Maps){ NULL, g_memdup2(known->mappings, known->count * sizeof(Mapping)),
			known->count };
	return true;
}

static int find_file(const ProcessView *view, const Mapping *mapping)
{
	const CoreBinary *binary = binary_of(view->source, mapping);
	errno = ENOENT;
	return binary && binary->file ? fcntl(image_descriptor(binary->file), F_DUPFD_CLOEXEC, 0)
				      : -1;
}

static MappingState file_state(const ProcessView *view, const Mapping *mapping)
{
	return MAPPING_UNCHANGED;
}

static bool is_program(const ProcessView *view, const Mapping *mapping)
{
	const Core *core = view->source;
	const Mapping *entry = maps_find(&core->maps, core_auxiliary_value(core->file, AT_ENTRY));
	return entry && maps_same_file(entry, mapping);
}

static char *working_directory(const ProcessView *view)
{
	return NULL;
}

static char **environment(const ProcessView *view)
{
	return g_strdupv(((Core *)view->source)->start.environment);
}

AddressSpace *core_address_space(Core *core, ImageCache *cache)
{
	static const ViewOperations operations = {
		read_memory, has_ended,	 read_maps,	    find_file,
		file_state,  is_program, working_directory, environment,
	};
	/* No thread id, which may be another process's by now. */
	return address_space_of_view((ProcessView){
		&operations, core, core->file->pid, .memory_fd = -1,
		.root_fd = fcntl(core->places.root_fd, F_DUPFD_CLOEXEC, 0), .cache = cache });
}

void core_warn_of_binary_at(Core *core, uint64_t address, Warnings *warnings)
{
	const CoreBinary *binary = binary_of(core, maps_find(&core->maps, address));
	if (binary)
		core_binary_warn(binary, warnings);
}

void core_warn_of_damage(const Core *core, Warnings *warnings)
{
	const CoreFile *file = core->file;
	g_autofree char *size = g_format_size(file->size), *whole = g_format_size(file->whole_size);
	if (file->size < file->whole_size)
		warnings_add(
			warnings, WARNING_CORE_DAMAGED,
			"The core is cut short, at %s of %s, so stacks may be too. Raise ulimit "
			"-c or systemd's ProcessSizeMax, or make room on the disk.",
			size, whole);
	else if (file->has_damaged_notes)
		warnings_add(
			warnings, WARNING_CORE_DAMAGED,
			"The core's notes are damaged, so threads or binaries may be missing.");
	else if (!file->mapped_files->len)
		warnings_add(
			warnings, WARNING_CORE_DAMAGED,
			"The core does not list its binaries, so frames have no names; use gdb.");
}
