/* A place in a stack as it is recorded, before naming. */
#pragma once

#include "profile/profile.h"

/* Locations are compared as bytes, so unused fields are zero. */
typedef struct {
	struct Image *image; /* NULL for a script, and for code in no file */
	uint64_t address; /* in the image, else in the process */
	/* For what can be named only while the process lives: scripts and JIT code. It has no
	 * module, and it comes from a FramePool. */
	const Frame *named;
	struct ValueSet *values; /* NULL unless any were asked for */
} Location;

static inline bool are_same_places(const Location *a, const Location *b, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (a[i].image != b[i].image || a[i].address != b[i].address ||
		    a[i].named != b[i].named)
			return false;
	return true;
}
