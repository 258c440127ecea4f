#include "image/image.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "image/file_cache.h"
#include "image/open_file.h"

/* Real files have a dozen segments, notes of a few hundred bytes and some forty sections. */
enum { MAX_SEGMENTS = 1024, MAX_NOTE_BYTES = 1 << 16, MAX_BUILD_ID_BYTES = 64 };

typedef struct {
	const void *key;
	void *data;
	GDestroyNotify destroy;
} Attachment;

struct Image {
	grefcount references;
	int fd, root_fd;
	char *path, *name, *build_id;
	FileCache *file;
	Elf *elf;
	GElf_Ehdr header;
	Segment *segments;
	size_t segment_count;
	GHashTable *sections; /* name to GElf_Shdr; NULL until needed */
	GArray *attachments;
};

static Image *image_new(int fd, const char *path)
{
	Image *image = g_new0(Image, 1);
	g_ref_count_init(&image->references);
	image->fd = fd;
	image->root_fd = -1;
	image->path = g_strdup(path);
	if (g_str_has_suffix(path, " (deleted)"))
		image->path[strlen(path) - strlen(" (deleted)")] = '\0';
	image->name = g_path_get_basename(image->path);
	image->attachments = g_array_new(FALSE, FALSE, sizeof(Attachment));
	return image;
}

Image *image_ref(Image *image)
{
	g_ref_count_inc(&image->references);
	return image;
}

void image_unref(Image *image)
{
	if (!image || !g_ref_count_dec(&image->references))
		return;
	for (guint i = image->attachments->len; i-- > 0;) {
		Attachment *attachment = &g_array_index(image->attachments, Attachment, i);
		if (attachment->destroy && attachment->data)
			attachment->destroy(attachment->data);
	}
	g_array_unref(image->attachments);
	g_clear_pointer(&image->sections, g_hash_table_unref);
	elf_end(image->elf);
	file_cache_free(image->file);
	close_descriptor(&image->fd);
	close_descriptor(&image->root_fd);
	g_free(image->segments);
	g_free(image->build_id);
	g_free(image->name);
	g_free(image->path);
	g_free(image);
}

static void find_build_id(Image *image, uint64_t offset, uint64_t size, uint64_t alignment)
{
	if (image->build_id || size > MAX_NOTE_BYTES)
		return;
	Elf_Data *notes = elf_getdata_rawchunk(image->elf, (int64_t)offset, size,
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

static void read_segments(Image *image)
{
	size_t count = MIN(image->header.e_phnum, MAX_SEGMENTS);
	image->segments = g_new(Segment, count);
	GElf_Phdr header;
	for (size_t i = 0; i < count && gelf_getphdr(image->elf, (int)i, &header); i++) {
		image->segments[image->segment_count++] =
			(Segment){ header.p_type,  header.p_flags,  header.p_vaddr,
				   header.p_memsz, header.p_offset, header.p_filesz };
		if (header.p_type == PT_NOTE)
			find_build_id(image, header.p_offset, header.p_filesz, header.p_align);
	}
}

static Elf *begin_elf(Image *image, Elf_Cmd command)
{
	elf_version(EV_CURRENT);
	if (image->fd >= 0)
		return elf_begin(image->fd, command, NULL);
	uint64_t size = file_cache_size(image->file);
	return elf_memory((char *)file_cache_bytes(image->file, 0, size), size);
}

static bool read_headers(Image *image, GError **error)
{
	if (!image->file && errno != ENOEXEC)
		return fail_with_errno(error, "cannot read %s", image->path);
	const uint8_t *ident = image->file ? file_cache_bytes(image->file, 0, EI_NIDENT) : NULL;
	if (!ident || memcmp(ident, ELFMAG, SELFMAG) != 0)
		return fail(error, "%s is not an ELF file", image->path);
	if (ident[EI_DATA] != ELFDATA2LSB)
		return fail(error, "%s is not a little-endian ELF file", image->path);
	image->elf = begin_elf(image, ELF_C_READ);
	if (!image->elf || !gelf_getehdr(image->elf, &image->header))
		return fail(error, "%s is a damaged ELF file: %s", image->path, elf_errmsg(-1));
	read_segments(image);

	/* No segment covers the note in a dwz file, or in what Go links. */
	GElf_Shdr note;
	if (!image->build_id && image_section_header(image, ".note.gnu.build-id", &note))
		find_build_id(image, note.sh_offset, note.sh_size, note.sh_addralign);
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

Image *image_open(int fd, const char *path, int root_fd, GError **error)
{
	g_autoptr(Image) image = image_new(fd, path);
	if (root_fd >= 0 && !is_our_root(root_fd))
		image->root_fd = fcntl(root_fd, F_DUPFD_CLOEXEC, 0);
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
	g_autoptr(Image) image = image_new(-1, path);
	image->file = file_cache_copy_of(bytes);
	return read_headers(image, error) ? g_steal_pointer(&image) : NULL;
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

bool image_is_position_independent(const Image *image)
{
	return image->header.e_type == ET_DYN;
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
	return image->fd;
}

bool image_is_overwritten(Image *image)
{
	return file_cache_is_stale(image->file);
}

Elf *image_elf(Image *image)
{
	return image_is_overwritten(image) ? NULL : image->elf;
}

Elf *image_map_elf(Image *image)
{
	return image_is_overwritten(image) ? NULL : begin_elf(image, ELF_C_READ_MMAP_PRIVATE);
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

static void read_sections(Image *image)
{
	image->sections = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
	Elf *elf = image_elf(image);
	size_t names;
	if (!elf || elf_getshdrstrndx(elf, &names) != 0)
		return;
	GElf_Shdr header;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header))
			return;
		char *name = elf_strptr(elf, names, header.sh_name);
		if (name && header.sh_type != SHT_NOBITS && strnlen(name, 256) < 256 &&
		    !g_hash_table_contains(image->sections, name))
			g_hash_table_insert(image->sections, name,
					    g_memdup2(&header, sizeof header));
	}
}

bool image_section_header(Image *image, const char *name, GElf_Shdr *header)
{
	if (!image->sections)
		read_sections(image);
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
