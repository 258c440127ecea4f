/* Reads one ring of edge events, and marks where records went missing. */
#pragma once

#include "window/edge_notice.h"

typedef struct {
	PerfRing *ring;
	NoticeKind loss; /* NOTICE_LOST_HITS or NOTICE_LOST_CHANGES */
} EdgeRing;

/* Takes over fd, also on failure, when it sets errno. */
EdgeRing *edge_ring_new(int fd, size_t bytes, NoticeKind loss);
void edge_ring_free(void *ring);

/* Appends to an array of Notice, and returns how many records the kernel says it has lost. */
uint64_t edge_ring_read(EdgeRing *ring, GArray *notices);
