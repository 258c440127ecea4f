#include "image/probes.h"

#include "arch/references.h"

#include <string.h>

enum { NT_STAPSDT = 3, NOTE_ALIGNMENT = 4 };
static const char note_owner[] = "stapsdt";

typedef struct {
	const uint8_t *at;
	size_t left;
} Cursor;

static const uint8_t *take(Cursor *cursor, size_t size)
{
	if (size > cursor->left)
		return NULL;
	cursor->at += size;
	cursor->left -= size;
	return cursor->at - size;
}

static const uint8_t *take_padded(Cursor *cursor, size_t size)
{
	const uint8_t *bytes = take(cursor, size);
	take(cursor, MIN(-size % NOTE_ALIGNMENT, cursor->left));
	return bytes;
}

static bool take_bytes(Cursor *cursor, void *into, size_t size)
{
	const uint8_t *bytes = take(cursor, size);
	return bytes && memcpy(into, bytes, size);
}

static const char *take_string(Cursor *cursor)
{
	return (const char *)take(cursor, strnlen((const char *)cursor->at, cursor->left) + 1);
}

static bool parse_probe(Cursor note, size_t word_size, uint64_t base, Probe *probe)
{
	uint64_t linked_base = 0;
	*probe = (Probe){ 0 };
	if (!take_bytes(&note, &probe->address, word_size) ||
	    !take_bytes(&note, &linked_base, word_size) ||
	    !take_bytes(&note, &probe->semaphore, word_size))
		return false;
	uint64_t moved_by = base && linked_base ? base - linked_base : 0;
	probe->address += moved_by;
	probe->semaphore += probe->semaphore ? moved_by : 0;
	probe->provider = take_string(&note);
	probe->name = take_string(&note);
	probe->arguments = take_string(&note);
	return probe->arguments;
}

GArray *probes_parse(const uint8_t *notes, size_t size, size_t word_size, uint64_t base)
{
	GArray *probes = g_array_new(FALSE, FALSE, sizeof(Probe));
	Cursor cursor = { notes, size };
	GElf_Nhdr header;
	while (take_bytes(&cursor, &header, sizeof header)) {
		const uint8_t *owner = take_padded(&cursor, header.n_namesz);
		const uint8_t *body = owner ? take_padded(&cursor, header.n_descsz) : NULL;
		if (!body)
			break;
		Probe probe;
		if (header.n_type == NT_STAPSDT && header.n_namesz == sizeof note_owner &&
		    memcmp(owner, note_owner, sizeof note_owner) == 0 &&
		    parse_probe((Cursor){ body, header.n_descsz }, word_size, base, &probe))
			g_array_append_val(probes, probe);
	}
	return probes;
}

const Probe *image_probes(Image *image, size_t *count)
{
	static const char key;
	GArray *probes = image_attachment(image, &key);
	if (!probes) {
		size_t size = 0;
		const uint8_t *notes = image_section_bytes(image, ".note.stapsdt", &size);
		Range base = { 0 };
		image_section(image, ".stapsdt.base", &base);
		probes =
			probes_parse(notes, notes ? size : 0, image_word_size(image), base.address);
		image_attach(image, &key, probes, (GDestroyNotify)g_array_unref);
	}
	*count = probes->len;
	return (const Probe *)probes->data;
}

/* It may see a reference that is none, but misses no real one: data, relocations and symbols give
 * an address outright. */
static bool may_refer_to(Image *image, const Segment *segment, uint64_t address)
{
	const uint8_t *bytes = image_file_bytes(image, segment->offset, segment->file_size);
	uint32_t outright = address;
	return !bytes || memmem(bytes, segment->file_size, &outright, sizeof outright) ||
	       (segment->flags & PF_X &&
		code_may_test_counter(bytes, (Range){ segment->address, segment->file_size },
				      address));
}

/* `dtrace -G` gives every probe a semaphore, whether or not the program ever tests it. */
bool probe_is_guarded(Image *image, const Probe *probe)
{
	size_t count;
	const Segment *segments = image_segments(image, &count);
	for (size_t i = 0; probe->semaphore && i < count; i++)
		if (segments[i].type == PT_LOAD && segments[i].file_size &&
		    may_refer_to(image, &segments[i], probe->semaphore))
			return true;
	return false;
}

char *probe_full_name(const Probe *probe)
{
	return g_strconcat(probe->provider, ":", probe->name, NULL);
}

char *probe_spelling(const char *text)
{
	GString *spelling = g_string_ascii_down(g_string_new(text));
	g_string_replace(spelling, "__", "-", 0);
	return g_string_free(spelling, FALSE);
}

void image_list_probe_names(Image *image, bool with_dashes, GPtrArray *names)
{
	size_t count;
	const Probe *probes = image_probes(image, &count);
	for (size_t i = 0; i < count; i++) {
		g_autofree char *name = probe_full_name(&probes[i]);
		g_ptr_array_add(names, with_dashes ? probe_spelling(name) : g_strdup(name));
	}
}
