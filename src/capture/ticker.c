#include "capture/ticker.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "arch/registers.h"
#include "capture/perf_ring.h"

/* The kernel trims the copy so that a record's size fits in 16 bits. */
enum { STACK_BYTES = 65528, RING_BYTES = 256 << 10 };
enum { SMALL_STACK_BYTES = 14 << 10, SMALL_RING_BYTES = 16 << 10 };

/* The timer may fire this much of a period late before a tick counts as having been hidden. */
#define LATENESS 0.8
/* Beyond this, it is we who were held up. */
#define LONGEST_INTERRUPT_NS (50 * NS_PER_US)

typedef struct {
	struct perf_event_header header;
	uint64_t time_ns;
	uint64_t clock_ns; /* how long the thread has run with the event enabled */
	uint64_t abi;
	uint64_t registers[REGISTER_COUNT];
	uint64_t reserved_bytes;
	uint8_t stack[]; /* and then how many of its bytes were filled */
} SampleRecord;

struct Ticker {
	PerfRing *ring;
	bool sees_kernel;
	bool once, ticking;
	bool awaits_overflow; /* the kernel will disable the event at its next record */
	bool lost_track; /* of when the last tick was */
	int64_t period_ns, cost_ns;
	uint64_t last_tick_clock_ns;
	const SampleRecord *held; /* behind the hidden ticks that came before it */
};

static int open_event(pid_t tid, bool is_small, bool *sees_kernel)
{
	struct perf_event_attr attributes = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = NS_PER_S,
		.sample_type = PERF_SAMPLE_TIME | PERF_SAMPLE_READ | PERF_SAMPLE_REGS_USER |
			       PERF_SAMPLE_STACK_USER,
		.sample_regs_user = perf_register_mask(),
		.sample_stack_user = is_small ? SMALL_STACK_BYTES : STACK_BYTES,
		.disabled = 1,
		.exclude_hv = 1,
		/* We poll, and a wake-up would cost the target an interrupt. */
		.watermark = 1,
		.wakeup_watermark = RING_BYTES,
	};
	int fd = perf_open(&attributes, tid, -1);
	if (fd < 0 && errno == EACCES) {
		attributes.exclude_kernel = 1;
		fd = perf_open(&attributes, tid, -1);
	}
	*sees_kernel = !attributes.exclude_kernel;
	return fd;
}

TickSight ticker_try(int *keeper)
{
	bool sees_kernel;
	*keeper = open_event(0, true, &sees_kernel);
	return *keeper < 0 ? TICKS_FORBIDDEN : sees_kernel ? TICKS_SEE_ALL : TICKS_SEE_USER_CODE;
}

Ticker *ticker_open(pid_t tid, bool is_small)
{
	bool sees_kernel;
	PerfRing *ring = perf_ring_new(open_event(tid, is_small, &sees_kernel),
				       is_small ? SMALL_RING_BYTES : RING_BYTES);
	if (!ring)
		return NULL;
	Ticker *ticker = g_new(Ticker, 1);
	*ticker = (Ticker){ ring, sees_kernel };
	return ticker;
}

void ticker_free(Ticker *ticker)
{
	if (ticker)
		perf_ring_free(ticker->ring);
	g_free(ticker);
}

/* We wait while the thread's CPU carries this out, so our time is about its own. */
static void control(Ticker *ticker, unsigned long request, uintptr_t argument)
{
	int64_t began_ns = now_ns();
	ioctl(perf_ring_fd(ticker->ring), request, argument);
	ticker->cost_ns += MIN(now_ns() - began_ns, LONGEST_INTERRUPT_NS);
}

int64_t ticker_take_cost_ns(Ticker *ticker)
{
	int64_t cost_ns = ticker->cost_ns;
	ticker->cost_ns = 0;
	return cost_ns;
}

static uint64_t read_clock(const Ticker *ticker)
{
	uint64_t clock_ns;
	return read(perf_ring_fd(ticker->ring), &clock_ns, sizeof clock_ns) == sizeof clock_ns
		       ? clock_ns
		       : ticker->last_tick_clock_ns;
}

static const SampleRecord *next_record(Ticker *ticker)
{
	for (const struct perf_event_header *header; (header = perf_ring_next(ticker->ring));) {
		if (header->type == PERF_RECORD_SAMPLE) {
			/* A single tick that was called off is still counted down by the kernel. */
			if (ticker->awaits_overflow && ticker->ticking && !ticker->once)
				control(ticker, PERF_EVENT_IOC_ENABLE, 0);
			ticker->awaits_overflow = false;
			return (const SampleRecord *)header;
		}
		ticker->lost_track = true;
	}
	return NULL;
}

void ticker_halt(Ticker *ticker)
{
	if (ticker->ticking)
		control(ticker, PERF_EVENT_IOC_DISABLE, 0);
	ticker->ticking = false;
	ticker->held = NULL;
	while (next_record(ticker))
		;
}

static void start(Ticker *ticker, int64_t period_ns, bool once)
{
	ticker_halt(ticker);
	ticker->last_tick_clock_ns = read_clock(ticker);
	control(ticker, PERF_EVENT_IOC_PERIOD, (uintptr_t)&period_ns);
	ticker->period_ns = period_ns;
	ticker->once = once;
	ticker->ticking = true;
	ticker->lost_track = false;
	if (once && !ticker->awaits_overflow)
		control(ticker, PERF_EVENT_IOC_REFRESH, 1);
	else
		control(ticker, PERF_EVENT_IOC_ENABLE, 0);
	ticker->awaits_overflow |= once;
}

void ticker_tick_once(Ticker *ticker, int64_t after_ns)
{
	start(ticker, after_ns, true);
}

void ticker_tick_steadily(Ticker *ticker, int64_t period_ns)
{
	/* Each request interrupts the thread, and the others only serve to find hidden ticks. */
	if (ticker->ticking && !ticker->once && ticker->sees_kernel) {
		control(ticker, PERF_EVENT_IOC_PERIOD, (uintptr_t)&period_ns);
		ticker->period_ns = period_ns;
	} else {
		start(ticker, period_ns, false);
	}
}

static bool take_hidden_tick(Ticker *ticker, uint64_t clock_ns)
{
	double periods = (double)(int64_t)(clock_ns - ticker->last_tick_clock_ns) /
			 (double)ticker->period_ns;
	if (ticker->sees_kernel || ticker->lost_track || periods < 1 + LATENESS)
		return false;
	ticker->last_tick_clock_ns += ticker->period_ns;
	if (ticker->once)
		ticker_halt(ticker);
	return true;
}

static Tick read_record(const SampleRecord *record, Snapshot *snapshot, int64_t *time_ns)
{
	*time_ns = (int64_t)record->time_ns;
	if (record->abi != PERF_SAMPLE_REGS_ABI_64 || !record->reserved_bytes)
		return TICK_IN_KERNEL;
	*snapshot = (Snapshot){
		.stack = record->stack,
		.stack_size = *(const uint64_t *)(record->stack + record->reserved_bytes),
	};
	registers_from_perf(record->registers, snapshot);
	snapshot->stack_address = snapshot->registers.values[REGISTER_SP];
	return TICK_STACK;
}

bool ticker_has_ticked(Ticker *ticker)
{
	return ticker->held || (ticker->held = next_record(ticker));
}

Tick ticker_take(Ticker *ticker, bool insist, Snapshot *snapshot, int64_t *time_ns)
{
	if (!ticker->ticking)
		return TICK_NONE;
	*time_ns = now_ns();
	/* The clock is read first: a record that comes in between then still counts. */
	uint64_t clock_ns = ticker->last_tick_clock_ns;
	if (!ticker_has_ticked(ticker) && insist && !ticker->sees_kernel) {
		clock_ns = read_clock(ticker);
		ticker->held = next_record(ticker);
	}
	const SampleRecord *record = ticker->held;
	if (take_hidden_tick(ticker, record ? record->clock_ns : clock_ns))
		return TICK_IN_KERNEL;
	if (!record)
		return TICK_NONE;

	ticker->held = NULL;
	ticker->lost_track = false;
	ticker->last_tick_clock_ns = record->clock_ns;
	if (ticker->once)
		ticker->ticking = false;
	return read_record(record, snapshot, time_ns);
}
