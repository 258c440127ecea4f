/* What the records of edge events say. */
#pragma once

#include "capture/perf_ring.h"

typedef enum {
	NOTICE_HIT,
	NOTICE_BIRTH, /* of a thread or a process */
	NOTICE_EXIT, /* of a thread */
	NOTICE_EXEC,
	NOTICE_CODE, /* part of a file was mapped for execution */
	NOTICE_LOST_HITS,
	NOTICE_LOST_CHANGES, /* any of the four before that */
} NoticeKind;

typedef struct {
	NoticeKind kind;
	int64_t time_ns;
	pid_t pid, tid;
	union {
		struct {
			uint64_t address, sp, return_address;
		} hit;
		struct {
			uint64_t address, size;
			guint path_hash; /* by g_str_hash */
		} code;
		struct {
			pid_t pid, tid;
		} parent;
		int64_t lost_until_ns;
	};
} Notice;

/* Asks for the fields that notice_from_record reads. */
void notice_request_hits(struct perf_event_attr *attributes, bool stacks);
void notice_request_changes(struct perf_event_attr *attributes);

/* False for a record that is of no interest, and for PERF_RECORD_LOST. */
bool notice_from_record(const struct perf_event_header *record, Notice *notice);
