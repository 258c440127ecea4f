/* Finds functions by what a person calls them. */
#pragma once

#include "image/symbols.h"

/* Of const Symbol, one for each address: every function with this mangled, full or short name, and
 * the copies that the compiler has specialised. A cold part is not a function. */
GPtrArray *image_functions_named(Image *image, const char *name);
/* Whether it is the rest of a function whose first lines were split off, as "f.part.0" is. */
bool symbol_is_continuation(const Symbol *symbol);

/* Appends the short name of every function, for the array to free. */
void image_list_function_names(Image *image, GPtrArray *names);

/* A word that the symbol for this name or glob has to contain, which saves demangling all the
 * others. It may be empty. */
char *telling_word(const char *name);
