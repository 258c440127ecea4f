#include "image/image.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/open_files.h"
#include "image/open_file.h"

/* Real files have a dozen segments, notes of a few hundred bytes and some forty sections. */
enum { MAX_SEGMENTS = 1024, MAX_NOTE_BYTES = 1 << 16, MAX_BUILD_ID_BYTES = 64 };

typedef struct {
	const void *key;
	void *data;
	GDestroyNotify destroy;
	bool lasts;
} Attachment;

struct Image {
	grefcount references; /* to the contents, which together hold one to the label */
	grefcount label_references;
	int root_fd;
	bool is_from_memory;
	char *path, *name, *build_id;
	FileCache *file;
	GElf_Ehdr header;
	Segment *segments;
	size_t segment_count;
	Range section_table;
	uint64_t extent;
	GHashTable *sections; /* name to GElf_Shdr */
	GArray *attachments;
};

static Image *image_new(const char *path)
{
	Image *image = g_new0(Image, 1);
	g_ref_count_init(&image->references);
	g_ref_count_init(&image->label_references);
	image->root_fd = -1;
	image->path = g_strdup(path);
	strip_deleted_mark(image->path);
	image->name = g_path_get_basename(image->path);
	image->attachments = g_array_new(FALSE, FALSE, sizeof(Attachment));
	return image;
}

Image *image_ref(Image *image)
{
	g_ref_count_inc(&image->references);
	return image;
}

static void destroy_attachments(Image *image, bool lasting)
{
	for (guint i = image->attachments->len; i-- > 0;) {
		Attachment attachment = g_array_index(image->attachments, Attachment, i);
		if (attachment.lasts != lasting)
			continue;
		g_array_remove_index(image->attachments, i);
		if (attachment.destroy && attachment.data)
			attachment.destroy(attachment.data);
	}
}

void image_unref(Image *image)
{
	if (!image || !g_ref_count_dec(&image->references))
		return;
	destroy_attachments(image, false);
	g_clear_pointer(&image->sections, g_hash_table_unref);
	g_clear_pointer(&image->file, file_cache_free);
	close_descriptor(&image->root_fd);
	g_clear_pointer(&image->segments, g_free);
	image_unref_label(image);
}

Image *image_ref_label(Image *image)
{
	g_ref_count_inc(&image->label_references);
	return image;
}

void image_unref_label(Image *image)
{
	if (!g_ref_count_dec(&image->label_references))
		return;
	destroy_attachments(image, true);
	g_array_unref(image->attachments);
	g_free(image->build_id);
	g_free(image->name);
	g_free(image->path);
	g_free(image);
}

static void find_build_id(Image *image, Elf *elf, uint64_t offset, uint64_t size,
			  uint64_t alignment)
{
	if (image->build_id || size > MAX_NOTE_BYTES)
		return;
	Elf_Data *notes = elf_getdata_rawchunk(elf, (int64_t)offset, size,
					       alignment == 8 ? ELF_T_NHDR8 : ELF_T_NHDR);
	GElf_Nhdr note;
	size_t next = 0, name, id;
	while (notes && (next = gelf_getnote(notes, next, &note, &name, &id))) {
		const uint8_t *bytes = notes->d_buf;
		if (note.n_type != NT_GNU_BUILD_ID || note.n_namesz != sizeof ELF_NOTE_GNU ||
		    memcmp(bytes + name, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) != 0 ||
		    note.n_descsz < 2 || note.n_descsz > MAX_BUILD_ID_BYTES)
			continue;
		image->build_id = build_id_in_hex(bytes + id, note.n_descsz);
		file_cache_set_fingerprint(image->file, offset + id, note.n_descsz);
		return;
	}
}

char *build_id_in_hex(const uint8_t *bytes, size_t size)
{
	GString *hex = g_string_new(NULL);
	for (size_t i = 0; i < size; i++)
		g_string_append_printf(hex, "%02x", bytes[i]);
	return g_string_free(hex, FALSE);
}

static void extend_over(Image *image, uint64_t offset, uint64_t size)
{
	image->extent = MAX(image->extent, offset + size);
}

static void read_segments(Image *image, Elf *elf)
{
	size_t count = MIN(image->header.e_phnum, MAX_SEGMENTS);
	image->segments = g_new(Segment, count);
	GElf_Phdr header;
	for (size_t i = 0; i < count && gelf_getphdr(elf, (int)i, &header); i++) {
		image->segments[image->segment_count++] =
			(Segment){ header.p_type,  header.p_flags,  header.p_vaddr,
				   header.p_memsz, header.p_offset, header.p_filesz };
		extend_over(image, header.p_offset, header.p_filesz);
		if (header.p_type == PT_NOTE)
			find_build_id(image, elf, header.p_offset, header.p_filesz, header.p_align);
	}
}

static void read_sections(Image *image, Elf *elf)
{
	image->sections = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	size_t names, count;
	if (elf_getshdrstrndx(elf, &names) != 0 || elf_getshdrnum(elf, &count) != 0)
		return;
	image->section_table =
		(Range){ image->header.e_shoff, gelf_fsize(elf, ELF_T_SHDR, count, EV_CURRENT) };
	extend_over(image, image->section_table.address, image->section_table.size);
	GElf_Shdr header;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header))
			return;
		if (header.sh_type == SHT_NOBITS)
			continue;
		extend_over(image, header.sh_offset, header.sh_size);
		char *name = elf_strptr(elf, names, header.sh_name);
		if (name && strnlen(name, 256) < 256 &&
		    !g_hash_table_contains(image->sections, name))
			g_hash_table_insert(image->sections, g_strdup(name),
					    g_memdup2(&header, sizeof header));
	}
}

static void *initialize_libelf(void *unused)
{
	elf_version(EV_CURRENT);
	return NULL;
}

static Elf *begin_elf(Image *image)
{
	static GOnce once = G_ONCE_INIT;
	g_once(&once, initialize_libelf, NULL);
	if (!image->is_from_memory)
		return elf_begin(image_descriptor(image), ELF_C_READ, NULL);
	return elf_memory((char *)file_cache_start(image->file), file_cache_size(image->file));
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Elf, elf_end)

static bool read_headers(Image *image, GError **error)
{
	if (!image->file && errno != ENOEXEC)
		return fail_with_errno(error, "cannot read %s", image->path);
	const uint8_t *ident = image->file ? file_cache_bytes(image->file, 0, EI_NIDENT) : NULL;
	if (!ident || memcmp(ident, ELFMAG, SELFMAG) != 0)
		return fail(error, "%s is not an ELF file", image->path);
	if (ident[EI_DATA] != ELFDATA2LSB)
		return fail(error, "%s is not a little-endian ELF file", image->path);
	g_autoptr(Elf) elf = begin_elf(image);
	if (!elf || !gelf_getehdr(elf, &image->header))
		return fail(error, "%s is a damaged ELF file: %s", image->path, elf_errmsg(-1));
	read_segments(image, elf);
	read_sections(image, elf);

	/* No segment covers the note in a dwz file, or in what Go links. */
	GElf_Shdr note;
	if (!image->build_id && image_section_header(image, ".note.gnu.build-id", &note))
		find_build_id(image, elf, note.sh_offset, note.sh_size, note.sh_addralign);
	return true;
}

/* Another mount namespace may show the same directory, with other things mounted under it. */
static bool is_our_root(int fd)
{
	struct statx theirs, ours;
	unsigned wanted = STATX_INO | STATX_MNT_ID;
	return statx(fd, "", AT_EMPTY_PATH, wanted, &theirs) == 0 &&
	       statx(AT_FDCWD, "/", 0, wanted, &ours) == 0 && (ours.stx_mask & STATX_MNT_ID) &&
	       theirs.stx_mnt_id == ours.stx_mnt_id && theirs.stx_ino == ours.stx_ino;
}

static void set_root(Image *image, int root_fd)
{
	close_descriptor(&image->root_fd);
	if (root_fd >= 0 && !is_our_root(root_fd))
		image->root_fd = fcntl(root_fd, F_DUPFD_CLOEXEC, 0);
}

Image *image_open(int fd, const char *path, int root_fd, GError **error)
{
	g_autoptr(Image) image = image_new(path);
	set_root(image, root_fd);
	image->file = file_cache_new(fd);
	return read_headers(image, error) ? g_steal_pointer(&image) : NULL;
}

Image *image_open_path(const char *path, GError **error)
{
	int fd = open_regular_file(-1, path);
	if (fd < 0) {
		if (errno == ENOEXEC)
			set_error(error, ERROR_FAILED, 0, "%s is not a regular file", path);
		else
			set_error(error, ERROR_FAILED, errno, "cannot open %s", path);
		return NULL;
	}
	return image_open(fd, path, -1, error);
}

Image *image_from_bytes(GBytes *bytes, const char *path, GError **error)
{
	g_autoptr(Image) image = image_new(path);
	image->is_from_memory = true;
	image->file = file_cache_of_bytes(bytes);
	return read_headers(image, error) ? g_steal_pointer(&image) : NULL;
}

Image *image_copy(const Image *image)
{
	FileCache *file = file_cache_copy(image->file);
	if (!file)
		return NULL;
	Image *copy = image_new(image->path);
	copy->is_from_memory = image->is_from_memory;
	copy->build_id = g_strdup(image->build_id);
	copy->file = file;
	copy->header = image->header;
	copy->segments = g_memdup2(image->segments, image->segment_count * sizeof(Segment));
	copy->segment_count = image->segment_count;
	copy->section_table = image->section_table;
	copy->extent = image->extent;
	copy->sections = g_hash_table_ref(image->sections);
	return copy;
}

static void replace_descriptor(Image *image, int fd)
{
	int old = file_cache_swap_descriptor(image->file, fd);
	close_descriptor(&old);
}

void image_close_file(Image *image)
{
	replace_descriptor(image, -1);
}

void image_close(Image *image)
{
	image_close_file(image);
	close_descriptor(&image->root_fd);
}

void image_reopen(Image *image, int fd, int root_fd)
{
	replace_descriptor(image, fd);
	set_root(image, root_fd);
}

void image_move_descriptors(Image *from, Image *to)
{
	if (from == to)
		return;
	image_close(to);
	replace_descriptor(to, file_cache_swap_descriptor(from->file, -1));
	to->root_fd = steal_descriptor(&from->root_fd);
}

bool image_is_of_file(const Image *image, int fd)
{
	return file_cache_is_of(image->file, fd);
}

bool image_is_from_memory(const Image *image)
{
	return image->is_from_memory;
}

const char *image_path(const Image *image)
{
	return image->path;
}

const char *image_name(const Image *image)
{
	return image->name;
}

const char *image_build_id(const Image *image)
{
	return image->build_id;
}

uint64_t image_entry(const Image *image)
{
	return image->header.e_entry;
}

size_t image_word_size(const Image *image)
{
	return image->header.e_ident[EI_CLASS] == ELFCLASS32 ? 4 : 8;
}

uint16_t image_machine(const Image *image)
{
	return image->header.e_machine;
}

int image_root(const Image *image)
{
	return image->root_fd;
}

int image_descriptor(const Image *image)
{
	return file_cache_descriptor(image->file);
}

bool image_is_overwritten(Image *image)
{
	return file_cache_is_stale(image->file);
}

FileCache *image_file(Image *image)
{
	return image->file;
}

Range image_section_table(const Image *image)
{
	return image->section_table;
}

void image_read_whole(Image *image, uint64_t most_bytes)
{
	if (!file_cache_is_complete(image->file) && image->extent <= most_bytes)
		file_cache_complete(image->file, image->extent);
}

const Segment *image_segments(const Image *image, size_t *count)
{
	*count = image->segment_count;
	return image->segments;
}

const Segment *image_segment_at(const Image *image, uint64_t address)
{
	for (size_t i = 0; i < image->segment_count; i++) {
		const Segment *segment = &image->segments[i];
		if (segment->type == PT_LOAD &&
		    range_contains((Range){ segment->address, segment->memory_size }, address))
			return segment;
	}
	return NULL;
}

bool image_section_header(Image *image, const char *name, GElf_Shdr *header)
{
	const GElf_Shdr *found = g_hash_table_lookup(image->sections, name);
	if (found)
		*header = *found;
	return found;
}

bool image_section(Image *image, const char *name, Range *range)
{
	GElf_Shdr header;
	if (!image_section_header(image, name, &header))
		return false;
	*range = (Range){ header.sh_addr, header.sh_size };
	return true;
}

const uint8_t *image_section_bytes(Image *image, const char *name, size_t *size)
{
	GElf_Shdr header;
	if (!image_section_header(image, name, &header))
		return NULL;
	*size = header.sh_size;
	return image_file_bytes(image, header.sh_offset, header.sh_size);
}

const uint8_t *image_file_bytes(Image *image, uint64_t offset, uint64_t size)
{
	return file_cache_bytes(image->file, offset, size);
}

const uint8_t *image_bytes(Image *image, uint64_t address, size_t size)
{
	const Segment *segment = image_segment_at(image, address);
	if (!segment)
		return NULL;
	uint64_t skipped = address - segment->address;
	if (skipped > segment->file_size || size > segment->file_size - skipped)
		return NULL;
	return file_cache_bytes(image->file, segment->offset + skipped, size);
}

bool image_read_number(Image *image, uint64_t address, size_t size, uint64_t *number)
{
	const uint8_t *bytes = image_bytes(image, address, size);
	*number = 0;
	if (bytes)
		memcpy(number, bytes, size);
	return bytes;
}

void *image_attachment(Image *image, const void *key)
{
	for (guint i = image->attachments->len; i-- > 0;) {
		const Attachment *attachment = &g_array_index(image->attachments, Attachment, i);
		if (attachment->key == key)
			return attachment->data;
	}
	return NULL;
}

void image_attach(Image *image, const void *key, void *data, GDestroyNotify destroy)
{
	Attachment attachment = { key, data, destroy };
	g_array_append_val(image->attachments, attachment);
}

GHashTable *image_attached_table(Image *image, const void *key, GDestroyNotify free_value)
{
	GHashTable *table = image_attachment(image, key);
	if (!table) {
		table = g_hash_table_new_full(NULL, NULL, NULL, free_value);
		image_attach(image, key, table, (GDestroyNotify)g_hash_table_unref);
	}
	return table;
}

void image_attach_to_label(Image *image, const void *key, void *data, GDestroyNotify destroy)
{
	Attachment attachment = { key, data, destroy, .lasts = true };
	g_array_append_val(image->attachments, attachment);
}
