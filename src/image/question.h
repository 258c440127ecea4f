/* Everything that a report asks of an image's file. */
#pragma once

#include "image/source.h"

typedef struct {
	enum { ABOUT_CODE, ABOUT_VARIABLE, ABOUT_INLINING } subject;
	uint64_t address;
} Question;

/* Only the member for the question's subject is set. */
typedef struct {
	const SourcePosition *position;
	const char *variable; /* "ledger" or "accounts+0x28"; NULL if there is none */
	bool has_inlined_copies;
} Answer;

/* What decides the advice for code that has no line. */
typedef struct {
	bool is_stripped, is_static_with_lines;
} ImageTraits;

/* Call image_load_debug_info before either. The answer is valid as long as the image. */
Answer image_answer(Image *image, Question question);
ImageTraits image_traits(Image *image);
