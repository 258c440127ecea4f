/* Not by libelf, which would read all the notes into memory, and none of those that are cut short.
 */
#include "core/core_file.h"

#include <elf.h>
#include <sys/procfs.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_NOTES = 16 * MAX_CORE_THREADS, NOTE_ALIGNMENT = 4 };
enum { MAX_FILE_NOTE_BYTES = 256 << 20, MAX_AUXILIARY_ENTRIES = 128 };

typedef struct {
	uint64_t offset, size;
} Extent;

static bool read_exactly(const CoreFile *core, uint64_t offset, void *buffer, size_t size)
{
	return pread(core->fd, buffer, size, (off_t)offset) == (ssize_t)size;
}

static bool read_note(const CoreFile *core, Extent note, void *object, size_t size)
{
	return note.size >= size && read_exactly(core, note.offset, object, size);
}

static bool take_thread(CoreFile *core, Extent note)
{
	struct elf_prstatus status;
	if (!read_note(core, note, &status, sizeof status) || status.pr_pid <= 0)
		return false;
	CoreThread thread = { status.pr_pid };
	G_STATIC_ASSERT(sizeof thread.registers >= sizeof status.pr_reg);
	memcpy(&thread.registers, status.pr_reg, sizeof status.pr_reg);
	if (!core->threads->len)
		core->signal = status.pr_cursig;
	g_array_append_val(core->threads, thread);
	return true;
}

static void take_thread_storage(CoreFile *core, Extent note)
{
	if (!core->threads->len)
		return;
	CoreThread *thread = &g_array_index(core->threads, CoreThread, core->threads->len - 1);
	read_note(core, note, &thread->thread_storage, sizeof thread->thread_storage);
}

static bool take_process(CoreFile *core, Extent note)
{
	struct elf_prpsinfo info;
	if (core->name || !read_note(core, note, &info, sizeof info))
		return false;
	core->pid = MAX(info.pr_pid, 0);
	core->ppid = MAX(info.pr_ppid, 0);
	core->name = g_strndup(info.pr_fname, sizeof info.pr_fname);
	core->start_of_command = g_strstrip(g_strndup(info.pr_psargs, sizeof info.pr_psargs));
	return true;
}

static bool take_auxiliary(CoreFile *core, Extent note)
{
	size_t count = MIN(note.size / sizeof(Elf64_auxv_t), MAX_AUXILIARY_ENTRIES);
	g_array_set_size(core->auxiliary, count);
	return read_note(core, note, core->auxiliary->data, count * sizeof(Elf64_auxv_t));
}

/* A count, the unit of the offsets, three numbers for each mapping, and then their paths. */
static bool take_mapped_files(CoreFile *core, Extent note)
{
	enum { HEAD_BYTES = 2 * WORD_BYTES, ROW_BYTES = 3 * WORD_BYTES };
	if (core->file_note || note.size < HEAD_BYTES || note.size > MAX_FILE_NOTE_BYTES)
		return false;
	char *text = core->file_note = g_malloc0(note.size + 1);
	const uint64_t *words = (const uint64_t *)text;
	if (!read_note(core, note, text, note.size) ||
	    words[0] > MIN((note.size - HEAD_BYTES) / ROW_BYTES, MAX_CORE_MAPPINGS))
		return false;
	const char *path = text + HEAD_BYTES + words[0] * ROW_BYTES;
	for (uint64_t i = 0; i < words[0] && path < text + note.size; i++) {
		const uint64_t *row = words + 2 + 3 * i;
		CoreMappedFile file = { row[0], row[1], row[2] * words[1], path };
		if (file.start < file.end)
			g_array_append_val(core->mapped_files, file);
		path += strlen(path) + 1;
	}
	return core->mapped_files->len == words[0];
}

static bool take_note(CoreFile *core, uint32_t type, Extent note)
{
	switch (type) {
	case NT_PRSTATUS:
		return take_thread(core, note);
	case NT_PRPSINFO:
		return take_process(core, note);
	case NT_AUXV:
		return take_auxiliary(core, note);
	case NT_FILE:
		return take_mapped_files(core, note);
	case NT_SIGINFO:
		return core->threads->len > 1 ||
		       read_note(core, note, &core->signal_details, sizeof core->signal_details);
	default:
		return true;
	}
}

static uint64_t padded(uint64_t size)
{
	return (size + NOTE_ALIGNMENT - 1) / NOTE_ALIGNMENT * NOTE_ALIGNMENT;
}

static void read_notes(CoreFile *core, Extent notes, uint32_t *notes_left)
{
	struct {
		Elf64_Nhdr header;
		char name[sizeof "LINUX"];
	} head;
	uint64_t at = notes.offset, end = notes.offset + notes.size;
	while (at < end && *notes_left && read_exactly(core, at, &head, sizeof head) &&
	       head.header.n_namesz) {
		--*notes_left;
		Extent note = { at + sizeof head.header + padded(head.header.n_namesz),
				head.header.n_descsz };
		if (note.offset + note.size > end)
			break;
		if (!memcmp(head.name, "CORE", sizeof "CORE"))
			core->has_damaged_notes |= !take_note(core, head.header.n_type, note);
		else if (!memcmp(head.name, "LINUX", sizeof "LINUX") &&
			 head.header.n_type == NT_ARM_TLS)
			take_thread_storage(core, note);
		at = note.offset + padded(note.size);
	}
	core->has_damaged_notes |= at < end;
}

static int compare_segments(const void *a, const void *b)
{
	return COMPARE(((const CoreSegment *)a)->start, ((const CoreSegment *)b)->start);
}

static void order_segments(GArray *segments)
{
	g_array_sort(segments, compare_segments);
	CoreSegment *all = (CoreSegment *)segments->data;
	guint kept = 0;
	for (guint i = 0; i < segments->len; i++)
		if (!kept || all[i].start >= all[kept - 1].end)
			all[kept++] = all[i];
	g_array_set_size(segments, kept);
}

static void take_segment(CoreFile *core, const Elf64_Phdr *header, uint32_t *notes_left)
{
	uint64_t end;
	if (header->p_filesz && g_uint64_checked_add(&end, header->p_offset, header->p_filesz))
		core->whole_size = MAX(core->whole_size, end);
	uint64_t stored = MIN(header->p_filesz, core->size - MIN(header->p_offset, core->size));
	CoreSegment segment = { header->p_vaddr, header->p_vaddr + header->p_memsz,
				header->p_offset, MIN(stored, header->p_memsz), header->p_flags };
	if (header->p_type == PT_NOTE)
		read_notes(core, (Extent){ header->p_offset, stored }, notes_left);
	else if (header->p_type == PT_LOAD && segment.start < segment.end)
		g_array_append_val(core->segments, segment);
}

static bool check_header(const Elf64_Ehdr *header, GError **error)
{
	uint16_t type = header->e_ident[EI_DATA] == ELFDATA2MSB ? GUINT16_FROM_BE(header->e_type)
								: header->e_type;
	if (type != ET_CORE)
		return fail(error, "it is a program or a library, not a core file; give only the "
				   "core, which names its program");
	if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_machine != MACHINE_IN_ELF)
		return fail(error, "it is not the core of a 64-bit program for " MACHINE_TITLE
				   "; use gdb or eu-stack");
	return header->e_phentsize == sizeof(Elf64_Phdr) || fail(error, "its header is damaged");
}

static bool read_segments(CoreFile *core, GError **error)
{
	Elf64_Ehdr header;
	if (!read_exactly(core, 0, &header, sizeof header))
		return fail(error, "it is cut short inside its header");
	if (!check_header(&header, error))
		return false;
	uint64_t count = header.e_phnum;
	/* A large count is at the very end. Without that, the table ends where the notes begin. */
	Elf64_Shdr overflow;
	Elf64_Phdr segment;
	if (count == PN_XNUM && read_exactly(core, header.e_shoff, &overflow, sizeof overflow))
		count = overflow.sh_info;
	else if (count == PN_XNUM && read_exactly(core, header.e_phoff, &segment, sizeof segment))
		count = MIN((segment.p_offset - header.e_phoff) / sizeof segment,
			    MAX_CORE_MAPPINGS);
	if (count > MAX_CORE_MAPPINGS)
		return fail(error, "it has more than the limit of %d mappings", MAX_CORE_MAPPINGS);
	uint32_t notes_left = MAX_NOTES;
	for (uint64_t i = 0; i < count; i++) {
		if (!read_exactly(core, header.e_phoff + i * sizeof segment, &segment,
				  sizeof segment))
			return fail(error, "it is cut short inside its header");
		take_segment(core, &segment, &notes_left);
	}
	order_segments(core->segments);
	return true;
}

static bool check_threads(const CoreFile *core, GError **error)
{
	if (core->threads->len > MAX_CORE_THREADS)
		return fail(error, "it has more than the limit of %d threads", MAX_CORE_THREADS);
	if (core->threads->len)
		return true;
	if (core->size >= core->whole_size)
		return fail(error, "it is damaged: it lists no thread");
	g_autofree char *size = g_format_size(core->size), *whole = g_format_size(core->whole_size);
	return fail(error,
		    "it is cut short, at %s of %s, and its list of threads is lost; copy it again, "
		    "or make room for the next",
		    size, whole);
}

CoreFile *core_file_open(int fd, GError **error)
{
	struct stat status;
	g_autoptr(CoreFile) core = g_new(CoreFile, 1);
	*core = (CoreFile){
		fd,
		fstat(fd, &status) == 0 ? status.st_size : 0,
		.segments = g_array_new(FALSE, FALSE, sizeof(CoreSegment)),
		.mapped_files = g_array_new(FALSE, FALSE, sizeof(CoreMappedFile)),
		.threads = g_array_new(FALSE, FALSE, sizeof(CoreThread)),
		.auxiliary = g_array_new(FALSE, TRUE, sizeof(Elf64_auxv_t)),
	};
	if (!read_segments(core, error) || !check_threads(core, error))
		return NULL;
	core->pid = core->pid ?: g_array_index(core->threads, CoreThread, 0).tid;
	return g_steal_pointer(&core);
}

void core_file_free(CoreFile *core)
{
	if (!core)
		return;
	close_descriptor(&core->fd);
	g_array_unref(core->segments);
	g_array_unref(core->mapped_files);
	g_array_unref(core->threads);
	g_array_unref(core->auxiliary);
	g_free(core->name);
	g_free(core->start_of_command);
	g_free(core->file_note);
	g_free(core);
}

const CoreSegment *core_segment_at(const CoreFile *core, uint64_t address)
{
	const CoreSegment *all = (const CoreSegment *)core->segments->data;
	size_t index = count_leading(i, core->segments->len, all[i].end <= address);
	return index < core->segments->len && all[index].start <= address ? &all[index] : NULL;
}

size_t core_file_read(void *source, uint64_t address, void *buffer, size_t size)
{
	const CoreFile *core = source;
	const CoreSegment *segment = core_segment_at(core, address);
	uint64_t into = segment ? address - segment->start : 0;
	if (!segment || into >= segment->stored)
		return 0;
	ssize_t count = pread(core->fd, buffer, MIN(size, segment->stored - into),
			      (off_t)(segment->offset + into));
	return MAX(count, 0);
}

uint64_t core_auxiliary_value(const CoreFile *core, uint64_t type)
{
	for (guint i = 0; i < core->auxiliary->len; i++)
		if (g_array_index(core->auxiliary, Elf64_auxv_t, i).a_type == type)
			return g_array_index(core->auxiliary, Elf64_auxv_t, i).a_un.a_val;
	return 0;
}
