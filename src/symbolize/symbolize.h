/* Names recorded locations, each of them once. */
#pragma once

#include "image/source.h"
#include "profile/location.h"

typedef struct Symbolizer Symbolizer;

Symbolizer *symbolizer_new(Profile *profile, const DebugOptions *options);
void symbolizer_free(Symbolizer *symbolizer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Symbolizer, symbolizer_free)

/* A stack is built from the leaf, and then added to the profile. */
void symbolize_more(Symbolizer *symbolizer, const Location *locations, size_t count);
/* For frames that were not seen, one that says why: "[kernel]". */
void symbolize_unseen(Symbolizer *symbolizer, StackEnd end);
/* How many frames it has so far. */
uint32_t symbolize_depth(const Symbolizer *symbolizer);
const Stack *symbolize_finish(Symbolizer *symbolizer, StackEnd end);

/* For a location in an image. */
const Frame *symbolize_innermost(Symbolizer *symbolizer, const Location *location);
/* The variable at this place, as "ledger" or "accounts+0x28"; NULL if there is none. */
char *symbolize_variable(Symbolizer *symbolizer, Image *image, uint64_t address);

/* Once the samples are in, and idle ones and interpreters are marked: says what kept names from
 * being found, and how to get names and lines for a hot module that lacks them. */
void symbolizer_add_hints(Symbolizer *symbolizer);
