#include "window/edge_events.h"

#include <linux/hw_breakpoint.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "arch/machine.h"
#include "base/cpu_set.h"
#include "base/open_files.h"
#include "window/edge_ring.h"

/* An ordinary user may lock 516 KiB for each CPU, and --no-pause needs some of that. */
enum {
	HIT_RING_BYTES = 256 << 10,
	CHANGE_RING_BYTES = 64 << 10,
	SMALL_RING_BYTES = 32 << 10,
	UPROBES_WITH_LARGE_RINGS = 32,
};
enum { FORMAT_LOST = 1 << 4, SEMAPHORE_SHIFT = 32 };

typedef enum { BEFORE_LINUX_5_13, BEFORE_LINUX_6_0, BEFORE_LINUX_6_12, RECENT_LINUX } KernelAge;

typedef struct {
	int number;
	EdgeRing *hits, *changes;
} Cpu;

struct EdgeEvents {
	bool forks, stacks;
	KernelAge kernel;
	int uprobe_type; /* 0 where they are missing or forbidden */
	rlim_t most_descriptors;
	GArray *cpus;
	GHashTable *uprobes;
	GThreadPool *closer;
	GArray *early; /* notices from after the last read began */
	uint64_t announced_losses, counted_losses;
	bool is_off;
};

struct Uprobe {
	EdgeEvents *events;
	int fd;
	EdgeRing *ring; /* which then owns fd */
};

static struct perf_event_attr event_of_type(uint32_t type)
{
	return (struct perf_event_attr){ .type = type,
					 .config = type == PERF_TYPE_SOFTWARE ? PERF_COUNT_SW_DUMMY
									      : 0,
					 .exclude_kernel = 1,
					 .exclude_hv = 1 };
}

static bool can_open(struct perf_event_attr attributes)
{
	auto_close int fd = perf_open(&attributes, 0, -1);
	return fd >= 0;
}

static KernelAge find_kernel_age(void)
{
	struct perf_event_attr attributes = event_of_type(PERF_TYPE_SOFTWARE);
	attributes.remove_on_exec = 1;
	if (!can_open(attributes))
		return BEFORE_LINUX_5_13;
	attributes.read_format = FORMAT_LOST;
	if (!can_open(attributes))
		return BEFORE_LINUX_6_0;
	attributes.inherit = 1;
	attributes.sample_type = PERF_SAMPLE_READ | PERF_SAMPLE_TID;
	return can_open(attributes) ? RECENT_LINUX : BEFORE_LINUX_6_12;
}

/* The kernel checks privilege before it notices that no file is named. */
static int find_uprobe_type(void)
{
	g_autofree char *text = NULL;
	if (!g_file_get_contents("/sys/bus/event_source/devices/uprobe/type", &text, NULL, NULL))
		return 0;
	int type = (int)g_ascii_strtoll(text, NULL, 10);
	return !can_open(event_of_type(type)) && errno == EINVAL ? type : 0;
}

/* The rings belong to events on ourselves, which outlast any thread of the target. */
static EdgeRing *open_cpu_ring(int cpu, size_t bytes, NoticeKind loss)
{
	struct perf_event_attr attributes = event_of_type(PERF_TYPE_SOFTWARE);
	attributes.disabled = 1;
	return edge_ring_new(perf_open(&attributes, getpid(), cpu), bytes, loss);
}

static void clear_cpu(void *data)
{
	Cpu *cpu = data;
	edge_ring_free(cpu->hits);
	edge_ring_free(cpu->changes);
}

static bool open_cpu_rings(EdgeEvents *events)
{
	CpuSet online = online_cpus();
	for (int number = 0; number < MOST_CPUS; number++) {
		if (!cpus_have(&online, number))
			continue;
		Cpu cpu = { number, open_cpu_ring(number, HIT_RING_BYTES, NOTICE_LOST_HITS) };
		if (!cpu.hits && errno == ENODEV) /* offline */
			continue;
		if (cpu.hits)
			cpu.changes = open_cpu_ring(number, CHANGE_RING_BYTES, NOTICE_LOST_CHANGES);
		g_array_append_val(events->cpus, cpu);
		if (!cpu.changes)
			return false;
	}
	return true;
}

static void free_uprobe(void *data, void *unused)
{
	Uprobe *uprobe = data;
	if (uprobe->ring)
		edge_ring_free(uprobe->ring);
	else
		close(uprobe->fd);
	g_free(uprobe);
}

/* Closing a uprobe waits for the kernel's grace periods, for tens of milliseconds. */
static GThreadPool *start_closer(void)
{
	sigset_t all, before;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	GThreadPool *closer = g_thread_pool_new(free_uprobe, NULL, 1, TRUE, NULL);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return closer;
}

EdgeEvents *edge_events_new(bool forks, bool stacks, GError **error)
{
	struct rlimit files;
	getrlimit(RLIMIT_NOFILE, &files);
	EdgeEvents *events = g_new(EdgeEvents, 1);
	*events = (EdgeEvents){ forks,
				stacks,
				find_kernel_age(),
				find_uprobe_type(),
				.most_descriptors = files.rlim_cur / 4 * 3,
				.cpus = g_array_new(FALSE, FALSE, sizeof(Cpu)),
				.uprobes = g_hash_table_new(NULL, NULL),
				.early = g_array_new(FALSE, FALSE, sizeof(Notice)) };
	g_array_set_clear_func(events->cpus, clear_cpu);
	if (open_cpu_rings(events))
		return events;
	g_autofree char *reason = perf_explain_refusal(errno);
	fail(error, "cannot watch for windows: %s", reason);
	edge_events_free(events);
	return NULL;
}

void edge_events_free(EdgeEvents *events)
{
	if (!events)
		return;
	if (events->closer)
		g_thread_pool_free(events->closer, FALSE, TRUE);
	g_array_unref(events->cpus);
	g_hash_table_unref(events->uprobes);
	g_array_unref(events->early);
	g_free(events);
}

GArray *descriptors_new(void)
{
	GArray *descriptors = g_array_new(FALSE, FALSE, sizeof(int));
	g_array_set_clear_func(descriptors, (GDestroyNotify)close_descriptor);
	return descriptors;
}

static bool keep(const EdgeEvents *events, int fd, GArray *descriptors)
{
	if (fd < 0)
		return false;
	g_array_append_val(descriptors, fd);
	errno = EMFILE; /* the sampler needs the rest */
	return (rlim_t)fd < events->most_descriptors;
}

/* An inherited event can have a ring only if it is bound to a CPU. */
static bool open_inherited(EdgeEvents *events, struct perf_event_attr *attributes, pid_t tid,
			   GArray *descriptors)
{
	attributes->inherit = 1;
	attributes->inherit_thread = !events->forks && events->kernel > BEFORE_LINUX_5_13;
	for (size_t i = 0; i < events->cpus->len; i++) {
		const Cpu *cpu = &g_array_index(events->cpus, Cpu, i);
		const EdgeRing *ring = attributes->task ? cpu->changes : cpu->hits;
		int fd = perf_open(attributes, tid, cpu->number);
		if (!keep(events, fd, descriptors) ||
		    ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, perf_ring_fd(ring->ring)))
			return false;
	}
	return true;
}

bool edge_events_track(EdgeEvents *events, pid_t tid, GArray *descriptors)
{
	/* Tasks with the same inherited events swap them at a context switch, after which the
	 * kernel miscounts their hardware slots. Reading counts in samples turns that off; where it
	 * is not allowed, an event that is not inherited at least protects this thread and its
	 * children. */
	struct perf_event_attr attributes = event_of_type(PERF_TYPE_SOFTWARE);
	if (events->kernel == RECENT_LINUX)
		attributes.sample_type = PERF_SAMPLE_READ;
	else if (!keep(events, perf_open(&attributes, tid, -1), descriptors))
		return false;
	notice_request_changes(&attributes);
	return open_inherited(events, &attributes, tid, descriptors);
}

bool edge_events_break(EdgeEvents *events, pid_t tid, uint64_t address, GArray *descriptors)
{
	struct perf_event_attr attributes = event_of_type(PERF_TYPE_BREAKPOINT);
	attributes.bp_type = HW_BREAKPOINT_X;
	attributes.bp_addr = address;
	attributes.bp_len = BREAKPOINT_BYTES;
	attributes.disabled = events->is_off;
	attributes.remove_on_exec = edge_events_end_at_exec(events);
	attributes.read_format = events->kernel > BEFORE_LINUX_6_0 ? FORMAT_LOST : 0;
	notice_request_hits(&attributes, events->stacks);
	return open_inherited(events, &attributes, tid, descriptors);
}

void edge_events_set_in_force(EdgeEvents *events, bool in_force)
{
	events->is_off = !in_force;
}

bool edge_events_are_in_force(const EdgeEvents *events)
{
	return !events->is_off;
}

void edge_events_switch(const EdgeEvents *events, const GArray *descriptors)
{
	for (size_t i = 0; i < descriptors->len; i++)
		ioctl(g_array_index(descriptors, int, i),
		      events->is_off ? PERF_EVENT_IOC_DISABLE : PERF_EVENT_IOC_ENABLE, 0);
}

bool edge_events_end_at_exec(const EdgeEvents *events)
{
	return events->kernel > BEFORE_LINUX_5_13;
}

bool edge_events_allow_uprobes(EdgeEvents *events)
{
	return events->uprobe_type;
}

/* Never inherited: the kernel would look for the path in the target's memory, and fail its fork. */
Uprobe *uprobe_open(EdgeEvents *events, pid_t tid, UprobePlace place)
{
	size_t count = g_hash_table_size(events->uprobes);
	if (count >= MAX_UPROBES) {
		errno = E2BIG;
		return NULL;
	}
	g_autofree char *path = descriptor_path(place.file);
	struct perf_event_attr attributes = event_of_type(events->uprobe_type);
	attributes.config = place.semaphore_offset << SEMAPHORE_SHIFT;
	attributes.uprobe_path = (uintptr_t)path;
	attributes.probe_offset = place.offset;
	attributes.read_format = events->kernel > BEFORE_LINUX_6_0 ? FORMAT_LOST : 0;
	if (!place.silent)
		notice_request_hits(&attributes, events->stacks);
	Uprobe uprobe = { events, perf_open(&attributes, tid, -1) };
	size_t bytes = count < UPROBES_WITH_LARGE_RINGS ? HIT_RING_BYTES : SMALL_RING_BYTES;
	if (uprobe.fd < 0 ||
	    (!place.silent && !(uprobe.ring = edge_ring_new(uprobe.fd, bytes, NOTICE_LOST_HITS))))
		return NULL;
	Uprobe *opened = g_memdup2(&uprobe, sizeof uprobe);
	g_hash_table_add(events->uprobes, opened);
	return opened;
}

static void count_losses(EdgeEvents *events, int fd)
{
	uint64_t hits_and_losses[2];
	if (read(fd, hits_and_losses, sizeof hits_and_losses) == sizeof hits_and_losses)
		events->counted_losses += hits_and_losses[1];
}

void uprobe_close(Uprobe *uprobe)
{
	EdgeEvents *events = uprobe->events;
	count_losses(events, uprobe->fd);
	g_hash_table_remove(events->uprobes, uprobe);
	if (!events->closer)
		events->closer = start_closer();
	g_thread_pool_push(events->closer, uprobe, NULL);
}

static int compare_times(const void *a, const void *b)
{
	return COMPARE(((const Notice *)a)->time_ns, ((const Notice *)b)->time_ns);
}

GArray *edge_events_read(EdgeEvents *events)
{
	int64_t began_ns = now_ns();
	GArray *notices = events->early;
	for (size_t i = 0; i < events->cpus->len; i++) {
		const Cpu *cpu = &g_array_index(events->cpus, Cpu, i);
		edge_ring_read(cpu->changes, notices);
		events->announced_losses += edge_ring_read(cpu->hits, notices);
	}
	GHashTableIter each;
	g_hash_table_iter_init(&each, events->uprobes);
	for (Uprobe *uprobe; g_hash_table_iter_next(&each, (void **)&uprobe, NULL);)
		if (uprobe->ring)
			events->announced_losses += edge_ring_read(uprobe->ring, notices);
	g_array_sort(notices, compare_times);

	/* A ring that was read first may yet get records that belong before these. */
	size_t count = notices->len;
	while (count && g_array_index(notices, Notice, count - 1).time_ns > began_ns)
		count--;
	events->early = g_array_new(FALSE, FALSE, sizeof(Notice));
	for (size_t i = count; i < notices->len; i++)
		g_array_append_val(events->early, g_array_index(notices, Notice, i));
	return g_array_set_size(notices, count);
}

GArray *edge_events_peek_births(EdgeEvents *events)
{
	int64_t began_ns = now_ns();
	for (size_t i = 0; i < events->cpus->len; i++)
		edge_ring_read(g_array_index(events->cpus, Cpu, i).changes, events->early);
	GArray *births = g_array_new(FALSE, FALSE, sizeof(Notice));
	for (size_t i = 0; i < events->early->len; i++) {
		const Notice *notice = &g_array_index(events->early, Notice, i);
		if (notice->kind == NOTICE_BIRTH && notice->time_ns <= began_ns)
			g_array_append_val(births, *notice);
	}
	g_array_sort(births, compare_times);
	return births;
}

void edge_events_collect_losses(EdgeEvents *events, const GArray *descriptors)
{
	for (size_t i = 0; i < descriptors->len; i++)
		count_losses(events, g_array_index(descriptors, int, i));
}

uint64_t edge_events_lost(const EdgeEvents *events)
{
	return MAX(events->announced_losses, events->counted_losses);
}
