#include "process/loaded_code.h"

#include <unistd.h>

#include "image/debug_problem.h"
#include "process/image_cache.h"
#include "process/memory_image.h"

enum { MAX_HEADER_BYTES = 1024, MAX_VDSO_BYTES = 1 << 20 };

/* lld lets segments share a page of the file, so the one of the mapping's kind is preferred. A
 * mapping that is not executable is the one that follows moved code. */
static const Segment *mapped_segment(Image *image, const Mapping *mapping)
{
	size_t count;
	const Segment *segments = image_segments(image, &count), *found = NULL;
	bool has_come_to_code = false;
	for (const Segment *segment = segments; segment < segments + count; segment++) {
		has_come_to_code |= segment->type == PT_LOAD && segment->flags & PF_X;
		if (segment->type != PT_LOAD ||
		    mapping->offset < segment->offset - segment->offset % getpagesize() ||
		    mapping->offset >= segment->offset + segment->file_size)
			continue;
		if (has_come_to_code && !!(segment->flags & PF_X) == mapping->executable)
			return segment;
		found = segment;
	}
	return found;
}

/* The program headers and the notes, which hold the build id. What follows them may
 * be code with breakpoints in it. */
static Range header_range(Image *image)
{
	size_t count;
	const Segment *segments = image_segments(image, &count);
	Range header = { 0 };
	uint64_t end = sizeof(Elf64_Ehdr) + count * sizeof(Elf64_Phdr);
	for (const Segment *segment = segments; segment < segments + count; segment++) {
		if (segment->type == PT_LOAD && segment->offset == 0 && !header.size)
			header = (Range){ segment->address, segment->file_size };
		if (segment->type == PT_NOTE && segment->offset < MAX_HEADER_BYTES)
			end = MAX(end, segment->offset + segment->file_size);
	}
	/* The ELF header is left out, as a rebuilt file's differs. */
	end = CLAMP(MIN(end, header.size), sizeof(Elf64_Ehdr), MAX_HEADER_BYTES);
	return (Range){ header.address + sizeof(Elf64_Ehdr), end - sizeof(Elf64_Ehdr) };
}

static bool header_matches(const LoadedCode *code, ProcessView *view)
{
	uint8_t bytes[MAX_HEADER_BYTES];
	Range range = code->header_in_process;
	if (process_view_read(view, range.address, bytes, range.size) != range.size)
		return process_view_has_ended(view);
	return !range.size || memcmp(bytes, code->header, range.size) == 0;
}

/* Takes over the image, which may be NULL. */
static bool place(LoadedCode *code, Image *image)
{
	const Mapping *mapping = code->mapping;
	const Segment *segment = image ? mapped_segment(image, mapping) : NULL;
	if (!segment) {
		image_cache_end_use(image, code->view);
		return false;
	}
	image_cache_end_use(code->loaded.image, code->view);
	uint64_t bias = mapping->start - mapping->offset - (segment->address - segment->offset);
	code->loaded = (LoadedImage){ image, bias };

	Range header = header_range(image);
	code->header = header.size ? image_bytes(image, header.address, header.size) : NULL;
	code->header_in_process = (Range){ header.address + bias, code->header ? header.size : 0 };
	return true;
}

static Image *copy_vdso(const Mapping *mapping, ProcessView *view)
{
	size_t size = MIN(mapping->end - mapping->start, MAX_VDSO_BYTES);
	void *copy = g_malloc(size);
	g_autoptr(GBytes) bytes =
		g_bytes_new_take(copy, process_view_read(view, mapping->start, copy, size));
	return image_cache_add_bytes(view->cache, mapping, bytes);
}

static Image *rebuild(const Mapping *mapping, ProcessView *view)
{
	const Mapping *header = NULL;
	for (size_t i = mapping - view->maps.mappings + 1; i-- > 0;) {
		const Mapping *earlier = &view->maps.mappings[i];
		if (maps_same_file(earlier, mapping) && earlier->offset == 0)
			header = earlier;
		else if (header || (earlier->inode && !maps_same_file(earlier, mapping)))
			break;
	}
	if (!header)
		return NULL;
	g_autoptr(GBytes) bytes = rebuild_elf(process_view_read, view, header->start);
	return image_cache_add_bytes(view->cache, mapping, bytes);
}

static CodeState open_from_memory(LoadedCode *code, ProcessView *view)
{
	const Mapping *mapping = code->mapping;
	if (place(code, image_cache_recall(view->cache, mapping)) && header_matches(code, view))
		return CODE_OPEN;
	if (!mapping->inode)
		return place(code, copy_vdso(mapping, view)) ? CODE_OPEN : CODE_UNAVAILABLE;
	if (view->operations->file_state(view, mapping) == MAPPING_REPLACED)
		return CODE_REPLACED;
	return place(code, rebuild(mapping, view)) ? CODE_OPEN : CODE_UNAVAILABLE;
}

void loaded_code_open(LoadedCode *code, ProcessView *view)
{
	code->view = view;
	Image *image = image_cache_open(view->cache, code->mapping, view);
	int cause = image ? 0 : errno;
	if (!place(code, image)) {
		code->state = open_from_memory(code, view);
		errno = cause;
		if (code->state == CODE_OPEN && image_is_from_memory(code->loaded.image))
			image_note_failure_to_open(code->loaded.image);
		return;
	}
	code->state = CODE_OPEN;
	/* V8 maps a piece of its own code a second time, with no header before it. */
	if (!header_matches(code, view) &&
	    view->operations->file_state(view, code->mapping) == MAPPING_UNCHANGED)
		code->header_in_process.size = 0;
}

void loaded_code_close(LoadedCode *code, CodeState state)
{
	image_cache_end_use(code->loaded.image, code->view);
	*code = (LoadedCode){ code->mapping, state };
}

bool loaded_code_is_current(const LoadedCode *code, ProcessView *view)
{
	if (code->state != CODE_OPEN || !header_matches(code, view))
		return false;
	/* Two small plug-ins with no build id can have the very same header. */
	bool header_is_proof = code->header_in_process.size && image_build_id(code->loaded.image);
	return header_is_proof || !code->mapping->inode ||
	       view->operations->file_state(view, code->mapping) != MAPPING_REPLACED;
}
