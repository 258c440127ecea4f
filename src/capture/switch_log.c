#include "capture/switch_log.h"

#include "arch/registers.h"

typedef struct {
	struct perf_event_header header;
	uint64_t time_ns;
} SwitchRecord;

typedef struct {
	SwitchRecord start;
	uint64_t abi;
	uint64_t registers[REGISTER_COUNT];
} SampleRecord;

PerfRing *switch_log_open(pid_t tid, bool with_registers)
{
	struct perf_event_attr attributes = {
		.type = PERF_TYPE_SOFTWARE,
		.config = with_registers ? PERF_COUNT_SW_CONTEXT_SWITCHES : PERF_COUNT_SW_DUMMY,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_TIME | PERF_SAMPLE_REGS_USER,
		.sample_regs_user = perf_register_mask(),
		.sample_id_all = 1,
		.context_switch = 1,
		.write_backward = 1,
		.exclude_kernel = !with_registers,
		.exclude_hv = 1,
	};
	return perf_ring_new_backward(perf_open(&attributes, tid, -1));
}

/* The kernel takes the sample just before it notes the switch. */
static bool read_registers(const PerfRing *log, uint64_t position, Snapshot *snapshot)
{
	SampleRecord record;
	if (!perf_ring_copy(log, position, &record, sizeof record) ||
	    record.start.header.type != PERF_RECORD_SAMPLE || record.abi != PERF_SAMPLE_REGS_ABI_64)
		return false;
	registers_from_perf(record.registers, snapshot);
	return true;
}

bool switch_log_find_departure(const PerfRing *log, int64_t time_ns, Departure *departure)
{
	SwitchRecord record;
	for (uint64_t position = perf_ring_newest(log);
	     perf_ring_copy(log, position, &record, sizeof record);) {
		position += record.header.size;
		if (record.header.type == PERF_RECORD_SAMPLE)
			continue;
		if (record.header.type != PERF_RECORD_SWITCH)
			return false;
		if ((int64_t)record.time_ns > time_ns)
			continue;
		if (!(record.header.misc & PERF_RECORD_MISC_SWITCH_OUT))
			return false;
		*departure = (Departure){
			(int64_t)record.time_ns,
			.was_to_wait = !(record.header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT),
		};
		departure->has_registers = read_registers(log, position, &departure->snapshot);
		return true;
	}
	return false;
}
