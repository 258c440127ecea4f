#include "capture/perf_ring.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

struct PerfRing {
	int fd;
	struct perf_event_mmap_page *control;
	const uint8_t *data;
	size_t data_bytes;
	uint64_t position;
	uint8_t *joined; /* for a record that wraps around */
};

int perf_open(struct perf_event_attr *attributes, pid_t tid, int cpu)
{
	attributes->size = sizeof *attributes;
	attributes->use_clockid = 1;
	attributes->clockid = CLOCK_MONOTONIC;
	return (int)syscall(SYS_perf_event_open, attributes, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

char *perf_explain_refusal(int errno_value)
{
	g_autofree char *setting = NULL;
	if (!g_file_get_contents("/proc/sys/kernel/perf_event_paranoid", &setting, NULL, NULL))
		return g_strdup("this kernel or sandbox has no perf events");
	bool denied = errno_value == EACCES || errno_value == EPERM || errno_value == ENOSYS;
	if (errno_value != EACCES && denied && prctl(PR_GET_SECCOMP) > 0)
		return g_strdup("a seccomp filter forbids perf events; allow perf_event_open (in "
				"Docker, --cap-add PERFMON)");
	gint64 paranoia = g_ascii_strtoll(setting, NULL, 10);
	if (denied && paranoia > 2)
		return g_strdup_printf(
			"kernel.perf_event_paranoid is %d, which forbids perf events; "
			"run as root or set it to 2",
			(int)paranoia);
	if (errno_value == EPERM)
		return g_strdup(
			"the memory that perf events may lock is used up; raise `ulimit -l` "
			"or kernel.perf_event_mlock_kb");
	if (denied)
		return g_strdup("perf events are not permitted on that process; run as its owner "
				"or as root");
	return g_strdup_printf("perf_event_open failed: %s", g_strerror(errno_value));
}

static PerfRing *map_ring(int fd, size_t data_bytes, int protection)
{
	if (fd < 0)
		return NULL;
	size_t page_bytes = getpagesize();
	data_bytes = MAX(data_bytes, page_bytes);
	uint8_t *memory = mmap(NULL, page_bytes + data_bytes, protection, MAP_SHARED, fd, 0);
	if (memory == MAP_FAILED) {
		close_descriptor(&fd);
		return NULL;
	}
	PerfRing *ring = g_new(PerfRing, 1);
	*ring = (PerfRing){ fd, (void *)memory, memory + page_bytes, data_bytes };
	return ring;
}

PerfRing *perf_ring_new(int fd, size_t data_bytes)
{
	return map_ring(fd, data_bytes, PROT_READ | PROT_WRITE);
}

/* Read-only, which tells the kernel to overwrite the oldest. */
PerfRing *perf_ring_new_backward(int fd)
{
	return map_ring(fd, getpagesize(), PROT_READ);
}

void perf_ring_free(PerfRing *ring)
{
	if (!ring)
		return;
	munmap(ring->control, getpagesize() + ring->data_bytes);
	close(ring->fd);
	g_free(ring->joined);
	g_free(ring);
}

int perf_ring_fd(const PerfRing *ring)
{
	return ring->fd;
}

size_t perf_ring_size(const PerfRing *ring)
{
	return ring->data_bytes;
}

const struct perf_event_header *perf_ring_next(PerfRing *ring)
{
	/* Only now may the kernel overwrite the record that was returned last. */
	__atomic_store_n(&ring->control->data_tail, ring->position, __ATOMIC_RELEASE);
	if (ring->position == __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE))
		return NULL;

	size_t offset = ring->position & (ring->data_bytes - 1);
	const struct perf_event_header *record = (const void *)(ring->data + offset);
	ring->position += record->size;
	size_t until_end = ring->data_bytes - offset;
	if (record->size <= until_end)
		return record;
	ring->joined = g_realloc(ring->joined, record->size);
	memcpy(ring->joined, record, until_end);
	memcpy(ring->joined + until_end, ring->data, record->size - until_end);
	return (const void *)ring->joined;
}

uint64_t perf_ring_newest(const PerfRing *ring)
{
	return __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

/* Positions count down from 0. The older half may be being overwritten. */
bool perf_ring_copy(const PerfRing *ring, uint64_t position, void *copy, size_t bytes)
{
	size_t offset = position % ring->data_bytes;
	size_t until_end = MIN(bytes, ring->data_bytes - offset);
	memcpy(copy, ring->data + offset, until_end);
	memcpy((uint8_t *)copy + until_end, ring->data, bytes - until_end);
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	uint64_t newest = perf_ring_newest(ring);
	return position + bytes - newest <= MIN(-newest, ring->data_bytes / 2);
}
