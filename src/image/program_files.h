/* The files that a program would be made of if it were started now, found without running any. */
#pragma once

#include "image/image.h"

typedef struct {
	GPtrArray *images; /* the program first, then its libraries in the loader's order */
	GPtrArray *missing; /* the names of libraries that are needed but were not found */
} ProgramFiles;

/* For a script, the program is its interpreter. */
bool program_files_find(const char *path, ProgramFiles *files, GError **error);
void program_files_clear(ProgramFiles *files);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ProgramFiles, program_files_clear)

/* The path of the dynamic loader that it asks for; NULL for a static program and most libraries. */
char *image_loader(Image *image);
/* Whether it imports a function that loads a library or runs a program. */
bool image_can_load_code(Image *image);
