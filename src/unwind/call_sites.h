/* Finds the direct calls that lead to a function, by reading all of an image's code. */
#pragma once

#include "image/image.h"

/* Both give the return addresses, as an array of uint64_t that the image keeps. They follow the PLT
 * and tail calls. NULL if there is too much code, or there are too many. */
const GArray *calls_of_function(Image *image, uint64_t function, uint64_t *work);
const GArray *calls_of_import(Image *image, const char *name, uint64_t *work);

/* By its unwind entry, Go's table or its symbol. */
bool function_around(Image *image, uint64_t address, Range *code);
/* Whether a call to `target` arrives at the function, perhaps by tail calls. */
bool call_arrives_at(Image *image, uint64_t target, Range function);
/* Of const char *: the names under which other files can call it. The caller frees the array. */
GPtrArray *exported_names_of(Image *image, uint64_t function);
