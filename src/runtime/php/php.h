/* Where PHP 8 keeps what we read. */
#pragma once

#include "runtime/interpreter.h"

typedef struct {
	uint32_t minor, current_frame, function_file, flag_from_c;
} PhpLayout;

/* These have not moved in any release. */
enum { FRAME_POSITION = 0, FRAME_FUNCTION = 24, FRAME_FLAGS = 40, FRAME_PREVIOUS = 48 };
enum { FUNCTION_NAME = 8, FUNCTION_CLASS = 16, CLASS_NAME = 8, POSITION_LINE = 24 };
enum { STRING_TYPE = 4, STRING_LENGTH = 16, STRING_TEXT = 24, TYPE_STRING = 6 };
enum { WRITTEN_IN_C = 1, WRITTEN_IN_PHP = 2, EVAL_CODE = 4 };

typedef struct {
	Memory *memory;
	const PhpLayout *layout;
	uint64_t globals, loop_code;
} Php;

/* The name of an anonymous class goes on past a zero, where this stops. */
bool php_append_string(const Php *php, uint64_t string, GString *text);

extern const ValueReader php_values;
