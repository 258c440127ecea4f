#include "window/edge_ring.h"

enum { LARGEST_HIT_BYTES = 256, LARGEST_CHANGE_BYTES = PATH_MAX + 256 };

typedef struct {
	struct perf_event_header header;
	uint64_t event, count;
} LossRecord;

EdgeRing *edge_ring_new(int fd, size_t bytes, NoticeKind loss)
{
	PerfRing *mapped = perf_ring_new(fd, bytes);
	return mapped ? g_memdup2(&(EdgeRing){ mapped, loss }, sizeof(EdgeRing)) : NULL;
}

void edge_ring_free(void *ring)
{
	if (ring)
		perf_ring_free(((EdgeRing *)ring)->ring);
	g_free(ring);
}

uint64_t edge_ring_read(EdgeRing *ring, GArray *notices)
{
	uint64_t lost = 0;
	size_t bytes = 0;
	int64_t complete_until_ns = 0, last_ns = now_ns();
	for (const struct perf_event_header *record; (record = perf_ring_next(ring->ring));) {
		Notice notice;
		if (record->type == PERF_RECORD_LOST) {
			lost += ((const LossRecord *)record)->count;
			/* At the very start, it is about the gap that the last read ended in. */
			if (bytes && !complete_until_ns)
				complete_until_ns = last_ns;
		} else if (notice_from_record(record, &notice)) {
			g_array_append_val(notices, notice);
			last_ns = notice.time_ns;
		}
		bytes += record->size;
	}

	/* The kernel's word on a loss may come much later, after other CPUs' hits are paired. */
	size_t largest = ring->loss == NOTICE_LOST_HITS ? LARGEST_HIT_BYTES : LARGEST_CHANGE_BYTES;
	if (bytes + largest >= perf_ring_size(ring->ring)) {
		Notice gap = { ring->loss, complete_until_ns ?: last_ns,
			       .lost_until_ns = now_ns() };
		g_array_append_val(notices, gap);
	}
	return lost;
}
