/* The ranked stacks as lists of labels: what folded stacks and flame graphs are made of. */
#pragma once

#include "print/labels.h"
#include "print/report.h"

/* Like `printable`, but also spells out the two characters that XML forbids in any form. */
char *drawable(const char *text);

typedef struct {
	const char *text; /* drawable */
	const Frame *frame; /* one of those with this text; NULL for a thread, a process or a gap */
} FlameLabel;

typedef struct {
	uint64_t samples;
	uint32_t depth;
	const FlameLabel *labels[]; /* root first; equal labels are equal pointers */
} FlamePath;

typedef struct {
	GPtrArray *paths; /* of FlamePath, all different, in alphabetical order */
	uint64_t samples;
	GHashTable *labels;
} Flame;

/* The view's key chooses the labels: functions, with their lines by line, modules by module, and
 * under a root for each thread or process by those. */
Flame *flame_new(const Report *report);
void flame_free(Flame *flame);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Flame, flame_free)

/* How many labels the two start with in common. */
uint32_t flame_shared_depth(const FlamePath *a, const FlamePath *b);
