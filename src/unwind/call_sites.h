/* Finds the direct calls that lead to a function, by reading all of an image's code. */
#pragma once

#include "image/image.h"

typedef struct {
	GArray *sites; /* of uint64_t: return addresses. NULL if there is too much code, or too
			  many. */
	GPtrArray
		*names; /* under which other files can call the function, or one that jumps to it */
} Calls;

/* Both follow the PLT and tail calls. The image keeps the result. */
const Calls *calls_of_function(Image *image, uint64_t function, uint64_t *work);
const Calls *calls_of_import(Image *image, const char *name, uint64_t *work);

/* Unlike image_function_at, this goes by what the unwinder does: Go's table, then the unwind entry,
 * and only then the symbol. */
bool function_around(Image *image, uint64_t address, Range *code);
/* Whether a call to `target` arrives at the function, perhaps by tail calls. */
bool call_arrives_at(Image *image, uint64_t target, Range function);
