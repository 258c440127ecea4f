/* Names for the copies and pieces that a compiler makes of a function, such as parse.isra.0 and
 * parse.cold, for where each is shown by itself. Any other symbol is simply demangled. */
#pragma once

/* ".cold", or "". */
const char *clone_suffix(const char *symbol);
/* The symbol without its suffix and its version. */
char *clone_origin(const char *symbol);
/* Short, with the suffix of a piece but not that of a whole copy. */
char *clone_name(const char *symbol);
/* With templates, arguments and any suffix. */
char *clone_full_name(const char *symbol);
