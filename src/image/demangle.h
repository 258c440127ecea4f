/* C++ and Rust symbols as people write them. Other names come back as they are. */
#pragma once

#include <stdbool.h>

/* Whether it starts as C++ and Rust symbols do. */
bool is_mangled(const char *symbol);
/* With templates and arguments. */
char *demangle_full(const char *symbol);
/* What a person would type: std::map::operator[] */
char *demangle_short(const char *symbol);
