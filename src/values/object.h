/* A thing of some type: the way from it to another, and how it reads. */
#pragma once

#include "profile/split.h"
#include "values/types.h"

typedef struct {
	const Activation *activation;
	Storage storage;
	Member member; /* its type, and where in the storage it lies */
} Object;

/* On failure these leave the reason in `value`. */

/* Goes through pointers, references and smart pointers as needed. */
bool object_follow(Object *object, const PathStep *step, Value *value);
bool object_describe(Object *object, Value *value);

/* For strings.c */
bool object_read(const Object *object, uint64_t offset, void *buffer, size_t size, Value *value);

static inline DwarfFile *file_of(const Object *object)
{
	return dwarf_index_file(object->activation->dwarf);
}
