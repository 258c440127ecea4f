/* Finds the instructions that the names of --begin, --end, --cancel and --during stand for. */
#pragma once

#include "image/function_exits.h"
#include "runtime/frame_pool.h"
#include "window/pairs.h"

typedef struct {
	Role role;
	const char *name; /* as the user gave it */
	uint64_t address; /* in the image */
	uint64_t semaphore; /* one that has to be raised, or 0 */
	FunctionExits *exits; /* for ROLE_ENTRY */
	bool is_continuation; /* a part that the compiler split off, to which the rest may jump */
} EdgePlace;

typedef struct WindowNames WindowNames;

WindowNames *window_names_new(const WindowOptions *options, const DebugOptions *debug);
void window_names_free(WindowNames *names);

/* Of EdgePlace; valid as long as the image. */
const GArray *window_names_find(WindowNames *names, Image *image);
bool window_names_all_found(const WindowNames *names);

/* Whether there is no point in waiting for a name that is still missing: a process of these
 * images (of LoadedImage) cannot come by other code, or the name is a slip for one that it has. */
bool window_names_are_hopeless(WindowNames *names, const GArray *images);
/* Fails with the first name that is missing, and its near names. */
bool window_names_check(const WindowNames *names, GError **error);
/* Fails if the first that is missing has turned up among the frames of scripts. */
bool window_names_check_scripts(const WindowNames *names, const FramePool *pool, GError **error);
/* About names that stand for more code than can be watched. */
void window_names_warn(const WindowNames *names, Profile *profile);
