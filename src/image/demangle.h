/* C++ and Rust symbols as people write them. Other names come back as they are. */
#pragma once

/* With templates and arguments. */
char *demangle_full(const char *symbol);
/* What a person would type: std::map::operator[] */
char *demangle_short(const char *symbol);
