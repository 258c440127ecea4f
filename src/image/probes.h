/* The USDT probes that an image describes in its .note.stapsdt section. */
#pragma once

#include "image/image.h"

/* One site. A probe that was inlined or written twice has several. */
typedef struct {
	const char *provider, *name;
	const char *arguments; /* in the assembler's syntax: "-4@%eax 8@16(%rsp)" */
	uint64_t address;
	uint64_t semaphore; /* the address of a counter of listeners, or 0 */
} Probe;

/* Of Probe, whose strings point into `notes`. Damaged notes are left out. `base` is the address of
 * .stapsdt.base, by which a file that was moved after linking is corrected; 0 if there is none. */
GArray *probes_parse(const uint8_t *notes, size_t size, size_t word_size, uint64_t base);

/* In the file's order, and valid as long as the image. */
const Probe *image_probes(Image *image, size_t *count);

/* Whether the code may skip the probe while its semaphore is 0. */
bool probe_is_guarded(Image *image, const Probe *probe);

/* "provider:name" */
char *probe_full_name(const Probe *probe);
/* One spelling for comparing: DTrace shows as "gc-start" what C has to write as "gc__start". */
char *probe_spelling(const char *text);
/* Appends every site's full name, for the array to free. */
void image_list_probe_names(Image *image, bool with_dashes, GPtrArray *names);
