/* Cuts a demangled name down to what a person would type. Any text is safe to pass. */
#pragma once

/* std::map<int, int>::operator[](int const&) becomes std::map::operator[] */
char *shorten_cxx_name(const char *name);
/* <alloc::vec::Vec<T> as core::ops::Drop>::drop becomes alloc::vec::Vec::drop */
char *shorten_rust_name(const char *name);
/* main.(*Set[go.shape.int]).Add becomes main.(*Set).Add */
char *shorten_go_name(const char *name);
