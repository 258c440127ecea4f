/* The values of one location of a stack, as they are recorded. */
#pragma once

#include "profile/readings.h"

/* More than is kept, since masking can shorten it. */
enum { MAX_READ_TEXT_BYTES = 2048 };

/* What a reader makes of one argument. It owns the text, which starts empty. */
typedef struct {
	ValueState state;
	bool is_string;
	GString *text;
} Value;

static inline Value value_new(void)
{
	return (Value){ VALUE_CURRENT, false, g_string_new(NULL) };
}

void value_clear(Value *value);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Value, value_clear)

/* Each is false, for `return value_lacks(...)`. */
bool value_lacks(Value *value, ValueState state);
bool value_is_absent(Value *value, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* To the start of a string of this length. */
void value_set_string(Value *value, const char *bytes, size_t size, uint64_t length);
/* The same from memory; false if it cannot be read. */
bool value_read_string(Value *value, ReadFunction read, void *source, uint64_t address,
		       uint64_t length);
/* In the fewest digits that give it back. */
void value_set_real(Value *value, double number, bool is_single);

/* Compared as bytes. */
typedef struct {
	char *path, *text; /* interned GRefStrings */
	uint32_t inlining; /* how many calls lie between its frame and the machine's function */
	uint16_t state, is_string;
} FrameValue;

/* A reference-counted box. */
typedef struct ValueSet {
	GArray *values; /* of FrameValue */
	struct ValuePool *pool; /* NULL unless it is interned */
} ValueSet;

/* Makes the set if *set is NULL. */
void value_set_add(ValueSet **set, uint32_t inlining, const char *path, const Value *value);
void value_set_release(ValueSet *set);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ValueSet, value_set_release)

/* Holds each distinct set for as long as something else does, within these limits. */
typedef struct ValuePool ValuePool;
enum { MAX_VALUE_SETS = 50000, MAX_VALUE_POOL_BYTES = 32 << 20 };

ValuePool *value_pool_new(bool masks);
void value_pool_release(ValuePool *pool);
/* A reference to the set as it is kept: masked and cut short, or with no values past the limits. */
ValueSet *value_pool_keep(ValuePool *pool, const ValueSet *set);
bool value_pool_has_overflowed(const ValuePool *pool);
