#include "window/edge_notice.h"

#include <string.h>

#include "arch/machine.h"

typedef struct {
	uint32_t pid, tid;
	uint64_t time_ns;
} Stamp;

typedef struct {
	struct perf_event_header header;
	uint64_t address;
	Stamp stamp;
	uint64_t abi; /* from here on, only on request */
	PerfCallState call;
} HitRecord;

typedef struct {
	struct perf_event_header header;
	uint32_t pid, parent_pid, tid, parent_tid;
} TaskRecord;

typedef struct {
	struct perf_event_header header;
	uint32_t pid, tid;
	uint64_t address, size, offset;
	char path[];
} MappingRecord;

void notice_request_hits(struct perf_event_attr *attributes, bool stacks)
{
	attributes->sample_period = 1;
	attributes->sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
	if (stacks) {
		attributes->sample_type |=
			PERF_SAMPLE_REGS_USER | (PUSHED_BY_CALL ? PERF_SAMPLE_STACK_USER : 0);
		attributes->sample_regs_user = PERF_CALL_REGISTERS;
		attributes->sample_stack_user = PUSHED_BY_CALL;
	}
}

void notice_request_changes(struct perf_event_attr *attributes)
{
	attributes->sample_type |= PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
	attributes->sample_id_all = 1;
	attributes->task = attributes->mmap = attributes->comm = attributes->comm_exec = 1;
}

static Notice notice_at(NoticeKind kind, const Stamp *stamp)
{
	return (Notice){ kind, (int64_t)stamp->time_ns, (pid_t)stamp->pid, (pid_t)stamp->tid };
}

static Notice read_hit(const struct perf_event_header *record)
{
	HitRecord hit = { 0 };
	memcpy(&hit, record, MIN(record->size, sizeof hit));
	Notice notice = notice_at(NOTICE_HIT, &hit.stamp);
	notice.hit.address = hit.address;
	notice.hit.sp = hit.call.sp;
	notice.hit.return_address = without_signature(hit.call.return_address);
	return notice;
}

bool notice_from_record(const struct perf_event_header *record, Notice *notice)
{
	const Stamp *stamp = (const Stamp *)((const char *)record + record->size) - 1;
	const TaskRecord *task = (const TaskRecord *)record;
	const MappingRecord *mapping = (const MappingRecord *)record;
	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		*notice = read_hit(record);
		return true;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		*notice = notice_at(record->type == PERF_RECORD_FORK ? NOTICE_BIRTH : NOTICE_EXIT,
				    &(Stamp){ task->pid, task->tid, stamp->time_ns });
		notice->parent.pid = (pid_t)task->parent_pid;
		notice->parent.tid = (pid_t)task->parent_tid;
		return true;
	case PERF_RECORD_COMM:
		*notice = notice_at(NOTICE_EXEC, stamp);
		return record->misc & PERF_RECORD_MISC_COMM_EXEC;
	case PERF_RECORD_MMAP:
		*notice = notice_at(NOTICE_CODE, stamp);
		notice->code.address = mapping->address;
		notice->code.size = mapping->size;
		notice->code.path_hash = g_str_hash(mapping->path);
		return mapping->path[0] == '/' && mapping->path[1] != '/'; /* not "//anon" */
	default:
		return false;
	}
}
