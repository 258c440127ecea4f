/* What a thread's descriptors and pointers have stood for. One that is looked up after the thread
 * has moved on may by then stand for another file, so the answer counts only if the answers around
 * it agree. */
#pragma once

#include "record/recording.h"

enum { REMEMBERED_ARGUMENTS = 12 };

typedef struct {
	uint64_t argument;
	enum { MEANS_PATH, MEANS_RESOURCE, MEANS_KIND_OF_WAIT } aspect;
} MeaningKey;

typedef struct {
	MeaningKey key;
	guint hash, former_hash; /* 0 for none */
	bool goes_back_and_forth;
	int shots; /* that have agreed */
	int64_t shot_ns;
	Trust *trust;
} Meaning;

typedef struct {
	Meaning known[REMEMBERED_ARGUMENTS];
	guint next;
} Meanings;

void meanings_clear(Meanings *meanings);
/* Takes a hash of the answer. Returns the trust, borrowed, that it shares with those that agree. */
Trust *meanings_note(Meanings *meanings, MeaningKey key, guint answer, int64_t shot_ns);
