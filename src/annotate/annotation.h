/* The samples of a function, by source line and by instruction. */
#pragma once

#include <stdio.h>

#include "analysis/view.h"
#include "image/source.h"
#include "print/source_text.h"

typedef struct {
	uint64_t samples; /* with what it calls; once for each sample, however deep the recursion */
	uint64_t self_samples;
	const Stack *last_stack;
} Weight;

typedef struct {
	const char *function; /* the annotated one, or one that is inlined into it */
	const char *file;
	uint32_t line;
	const char *text; /* NULL if the source is not at hand */
	Weight weight;
} AnnotatedLine;

typedef struct {
	uint64_t address;
	uint8_t size;
	const char *text; /* NULL if the binary is not at hand */
	const AnnotatedLine *line; /* the innermost; NULL when unknown */
	Weight weight;
} AnnotatedInstruction;

/* One function of the name, or one function that it is inlined into. */
typedef struct {
	const Frame *frame; /* one of its frames */
	const Frame *host; /* what it is inlined into, or NULL */
	uint64_t start; /* of the machine code's function, or NO_ADDRESS */
	Weight weight;
	GPtrArray *lines; /* of AnnotatedLine: its own first, by file and line */
	GPtrArray *instructions; /* of AnnotatedInstruction, by address */
	GTree *line_index, *instruction_index;
} AnnotatedFunction;

typedef struct {
	GPtrArray *binaries; /* files and folders to try before the recorded path */
	GPtrArray *source_folders;
	const DebugOptions *debug;
	int64_t saved_ns; /* when the run's file was last written, since 1970; or 0 */
} AnnotateOptions;

typedef struct {
	const char *glob;
	Selection *selection;
	Warnings *warnings;
	Weight weight;
	GPtrArray *functions; /* of AnnotatedFunction, most samples first */
} Annotation;

/* The profile's strings are added to. Fails if no ranked sample is in such a function. */
Annotation *annotate(Profile *profile, const View *view, const char *glob,
		     const AnnotateOptions *options, GError **error);
void annotation_free(Annotation *annotation);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Annotation, annotation_free)

void write_annotation_text(const Annotation *annotation, bool all, bool colour, int columns,
			   FILE *out);
void write_annotation_json(const Annotation *annotation, FILE *out);
