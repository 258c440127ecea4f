#include "core/binary.h"

#include "base/open_files.h"
#include "image/open_file.h"

enum { FIRST_PAGE_BYTES = 4096, SHOWN_ID_DIGITS = 12 };

CoreBinary *core_binary_new(const char *path)
{
	CoreBinary *binary = g_new0(CoreBinary, 1);
	binary->path = g_strdup(path);
	strip_deleted_mark(binary->path);
	return binary;
}

void core_binary_free(CoreBinary *binary)
{
	image_unref(binary->first_page);
	image_unref(binary->file);
	g_free(binary->path);
	g_free(binary->refusal);
	g_free(binary);
}

static Image *image_of_page(const uint8_t *page, const char *path)
{
	Elf64_Ehdr *copy = g_memdup2(page, FIRST_PAGE_BYTES);
	copy->e_shoff = copy->e_shnum = copy->e_shstrndx = 0;
	g_autoptr(GBytes) bytes = g_bytes_new_take(copy, FIRST_PAGE_BYTES);
	return image_from_bytes(bytes, path, NULL);
}

/* NULL if it is the same build, which a stripped copy is too. */
static char *find_difference(const CoreBinary *binary, const uint8_t *page, Image *file)
{
	const char *wanted = image_build_id(binary->first_page), *found = image_build_id(file);
	if (wanted && !g_strcmp0(wanted, found))
		return NULL;
	if (wanted)
		return g_strdup_printf("its build id is %.*s, and the core's %.*s", SHOWN_ID_DIGITS,
				       found ?: "missing", SHOWN_ID_DIGITS, wanted);
	size_t size = MIN(file_cache_size(image_file(file)), FIRST_PAGE_BYTES);
	const uint8_t *start = image_file_bytes(file, 0, size);
	return start && !memcmp(start, page, size)
		       ? NULL
		       : g_strdup("it has no build id, and begins unlike the core's");
}

/* `folder` is only for the message. */
static void try_file(CoreBinary *binary, const uint8_t *page, int root_fd, const char *folder,
		     const char *path)
{
	int fd = binary->file ? -1 : open_regular_file(root_fd, path);
	g_autoptr(Image) file = fd < 0 ? NULL : image_open(fd, binary->path, -1, NULL);
	if (!file)
		return;
	g_autofree char *difference =
		binary->first_page ? find_difference(binary, page, file) : NULL;
	g_autofree char *shown = g_build_filename(folder ?: "", path, NULL);
	if (!difference)
		binary->file = g_steal_pointer(&file);
	else if (!binary->refusal)
		binary->refusal = g_strdup_printf("%s is another build than the core's, and is not "
						  "used: %s",
						  shown, difference);
}

void core_binary_seek(CoreBinary *binary, CoreFile *core, const BinaryPlaces *places)
{
	if (binary->was_sought)
		return;
	binary->was_sought = true;
	binary->page_bytes = core_auxiliary_value(core, AT_PAGESZ) ?: FIRST_PAGE_BYTES;
	uint8_t page[FIRST_PAGE_BYTES];
	bool has_page = binary->header_address && core_file_read(core, binary->header_address, page,
								 sizeof page) == sizeof page;
	binary->first_page = has_page ? image_of_page(page, binary->path) : NULL;
	if ((has_page && !binary->first_page) || binary->path[0] != '/')
		return;
	try_file(binary, page, places->sysroot ? places->root_fd : -1, places->sysroot,
		 binary->path);
	binary->is_unchecked = binary->file && !has_page;
	if (!has_page)
		return;

	/* Whatever has the same build id will do. */
	g_autofree char *name = g_path_get_basename(binary->path);
	g_autofree char *beside_core = g_build_filename(places->core_folder ?: ".", name, NULL);
	if (places->sysroot)
		try_file(binary, page, places->root_fd, places->sysroot, name);
	try_file(binary, page, -1, NULL, beside_core);
	if (places->sysroot)
		try_file(binary, page, -1, NULL, binary->path);
}

/* lld lets segments share a page of the file, and of those the one with code is taken. */
const Segment *core_binary_segment(const CoreBinary *binary, uint64_t offset)
{
	const Image *image = binary->file ?: binary->first_page;
	size_t count = 0;
	const Segment *segments = image ? image_segments(image, &count) : NULL, *found = NULL;
	for (size_t i = 0; i < count; i++) {
		const Segment *segment = &segments[i];
		uint64_t first = segment->offset - segment->offset % binary->page_bytes;
		if (segment->type == PT_LOAD && first <= offset &&
		    offset < segment->offset + segment->file_size &&
		    (!found || segment->flags & PF_X))
			found = segment;
	}
	return found;
}

void core_binary_warn(const CoreBinary *binary, Warnings *warnings)
{
	static const char remedy[] =
		"Stacks end there. Put the right one beside the core, or under "
		"--sysroot.";
	if (binary->is_unchecked)
		warnings_add(
			warnings, WARNING_CORE_BINARY_UNCHECKED,
			"the core lacks the build id of %s, so its frames are wrong if that file "
			"has changed since",
			binary->path);
	else if (!binary->file && binary->refusal)
		warnings_add(warnings, WARNING_BINARY_CHANGED, "%s. %s", binary->refusal, remedy);
	else if (!binary->file)
		warnings_add(warnings, WARNING_BINARY_MISSING, "%s was not found. %s", binary->path,
			     remedy);
}
