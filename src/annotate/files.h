/* Finds the binaries and the sources of a saved run, and warns of those that are missing or have
 * changed. The paths in a run are untrusted. */
#pragma once

#include "annotate/annotation.h"

typedef struct RunFiles RunFiles;

RunFiles *run_files_new(const Profile *profile, const AnnotateOptions *options, Warnings *warnings);
void run_files_free(RunFiles *files);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RunFiles, run_files_free)

/* With its debug information; NULL unless it is the build that was sampled. */
Image *run_binary(RunFiles *files, const Module *module);
/* NULL if it is not at hand. `file` is interned. */
char *run_source_line(RunFiles *files, const char *file, uint32_t line);
/* Warns unless the file is likely to be what was sampled. `module` is NULL for a script. */
void check_source_line(RunFiles *files, const Module *module, const char *file, uint32_t line);

/* Since 1970; 0 if there is no such file. */
int64_t modified_ns(const char *path);
