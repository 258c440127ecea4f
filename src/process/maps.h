/* The text of /proc/PID/maps. */
#pragma once

#include "process/address_space.h"

typedef struct {
	char *text; /* which the paths point into */
	Mapping *mappings; /* by address, without overlaps */
	size_t count;
} Maps;

/* Takes over the text. Lines that make no sense are left out. */
Maps maps_parse(char *text);
/* On failure errno says why: ESRCH for a thread that has no memory any more. */
bool maps_read(const char *path, Maps *maps);
void maps_clear(Maps *maps);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Maps, maps_clear)

const Mapping *maps_find(const Maps *maps, uint64_t address);

/* Whether a link in /proc gives this path of a Mapping. */
bool link_names_path(const char *link, const char *path);

static inline bool maps_same_file(const Mapping *a, const Mapping *b)
{
	return a->inode == b->inode && a->device == b->device;
}
