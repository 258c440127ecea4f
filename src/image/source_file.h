/* The text of one source file. Its path came from a target or a saved run, so nothing but the
 * source of a program is read: never, say, a private key. */
#pragma once

#include "base/base.h"

typedef struct SourceFile SourceFile;

/* What one report may read in all. */
#define SOURCE_BUDGET_BYTES ((size_t)128 << 20)

/* Closes `fd`, which may be -1, and takes the file's size from *budget. NULL unless it is text,
 * and its own name (not a link's) or its first line says that it is source. */
SourceFile *source_file_read(int fd, size_t *budget);
void source_file_free(SourceFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SourceFile, source_file_free)

/* These three take NULL for a file that is not at hand, and give 0 or NULL. */
uint32_t source_line_count(const SourceFile *file);
/* The line with this number, from 1. It is safe to print: indented with spaces, without its
 * ending, and cut short if it is very long. */
char *source_line(const SourceFile *file, uint32_t number);
/* Only someone who has read the whole file can work this out, and it is good for one line. */
char *source_digest(SourceFile *file, uint32_t line);
