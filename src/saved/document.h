/* What the two halves of the writer share. write.c has the summary and the rankings, and
 * write_recording.c the samples and all that they refer to. */
#pragma once

#include "analysis/view.h"
#include "print/json_writer.h"

typedef struct {
	uint64_t samples, ranked;
} Totals;

typedef struct {
	JsonWriter writer;
	const Profile *profile;
	const Selection *selection;
	Totals all, *stacks, *threads, *processes;
	uint64_t incomplete_samples;
	uint32_t *module_rows; /* where each module stands in the table, which is sorted */
} Document;

typedef struct {
	const char *key;
	json_t *value;
} Member;

static inline json_t *add_members(json_t *object, const Member *members)
{
	for (; members->key; members++)
		json_object_set_new_nocheck(object, members->key, members->value);
	return object;
}

#define EXTEND(object, ...) add_members(object, (const Member[]){ __VA_ARGS__, { NULL } })
#define RECORD(...) EXTEND(json_object(), __VA_ARGS__)

static inline json_t *if_known(uint64_t count)
{
	return count_value(count ? (int64_t)count : -1);
}

static inline json_t *module_name(const Frame *frame)
{
	return text_value(module_name_of(frame));
}

static inline json_t *with_thread(json_t *record, const ProfileThread *thread)
{
	return EXTEND(record, { "run", json_integer(thread->process->run) },
		      { "pid", json_integer(thread->process->pid) },
		      { "reuse", json_integer(thread->process->reuse) },
		      { "tid", json_integer(thread->tid) },
		      { "tid_reuse", json_integer(thread->tid_reuse) });
}

void write_recording(Document *document);
