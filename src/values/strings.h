/* The strings of C, C++, Rust and Go. */
#pragma once

#include "values/object.h"

bool is_string_type(const Activation *activation, Dwarf_Die *type);
bool describe_string(Object *object, Value *value);
