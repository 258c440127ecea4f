/* A perf event and the ring buffer that its records arrive in. */
#pragma once

#include <linux/perf_event.h>
#include <sys/types.h>

#include "base/base.h"

/* Close-on-exec, with times by now_ns's clock. Returns -1 and sets errno on failure. */
int perf_open(struct perf_event_attr *attributes, pid_t tid, int cpu);

/* Why perf_open or perf_ring_new failed with this errno, and what would allow it. */
char *perf_explain_refusal(int errno_value);

typedef struct PerfRing PerfRing;

/* Takes over fd, also on failure, when it sets errno. `data_bytes` is a power of two. */
PerfRing *perf_ring_new(int fd, size_t data_bytes);
void perf_ring_free(PerfRing *ring);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PerfRing, perf_ring_free)

int perf_ring_fd(const PerfRing *ring);
/* What was asked for, or a page if that is more. */
size_t perf_ring_size(const PerfRing *ring);

/* The next record, in one piece and valid until the next call; NULL when there is none. */
const struct perf_event_header *perf_ring_next(PerfRing *ring);

/* For an event with `write_backward`. An older record follows each, from the position of the
 * newest. */
PerfRing *perf_ring_new_backward(int fd);
uint64_t perf_ring_newest(const PerfRing *ring);
/* False if those bytes were never written, or are no longer kept. */
bool perf_ring_copy(const PerfRing *ring, uint64_t position, void *copy, size_t bytes);
