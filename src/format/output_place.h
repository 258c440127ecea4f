/* Finds where a path leads, for writing. Root follows another user's symbolic link only to a place
 * that this user could write too. */
#pragma once

#include <sys/stat.h>

#include "base/base.h"

/* The descriptors are O_PATH, so what was judged cannot be swapped for something else. */
typedef struct {
	int folder_fd;
	char *name; /* in that folder */
	int fd; /* of what is there now, or -1 */
	struct stat status; /* likewise */
} OutputPlace;

#define NO_OUTPUT_PLACE ((OutputPlace){ .folder_fd = -1, .fd = -1 })

/* On failure errno says why, and is EXDEV for a link that is not to be followed. */
bool output_place_find(const char *path, OutputPlace *place);
void output_place_clear(OutputPlace *place);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(OutputPlace, output_place_clear)
