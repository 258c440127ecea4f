/* Ruby's strings, arrays, identifiers and classes. Each function checks the object's type. */
#pragma once

#include "runtime/ruby/ruby_layout.h"

/* Kinds of object that only the VM sees. */
typedef enum {
	INTERNAL_SPECIAL_VARIABLES = 2,
	INTERNAL_METHOD = 6,
	INTERNAL_CODE = 7,
} RubyInternal;

bool ruby_is_internal(const Ruby *ruby, uint64_t object, RubyInternal kind);
/* 0 if there is no such element. */
uint64_t ruby_element(const Ruby *ruby, uint64_t array, uint64_t index);
bool ruby_append_string(const Ruby *ruby, uint64_t string, GString *text);

/* Searches for the table of identifiers, which does not exist while Ruby is starting. */
void ruby_find_names(Ruby *ruby);
bool ruby_append_identifier(const Ruby *ruby, uint64_t id, GString *text);

/* "Array#", or "File." for a singleton class; nothing for a class with no name. */
void ruby_append_owner(const Ruby *ruby, uint64_t owner, GString *text);
