/* The fields that are read. All others, such as the rankings, are worked out again. */
#include "saved/saved_run.h"

#include "profile/limits.h"

#define REQUIRED true
#define AT(member) offsetof(ROW, member)
/* So that the sum over the most runs that can be merged still fits. */
#define LIMIT_EVENTS (0x1p62 / LIMIT_RUNS)
#define LIMIT_UNIX_TIME 1e11

#define ROW Summary
const Field summary_fields[] = {
	{ "command", FIELD_WORDS, AT(command) },
	{ "pid", FIELD_INT32, AT(pid), INT32_MAX },
	{ "host", FIELD_TEXT, AT(host) },
	{ "architecture", FIELD_TEXT, AT(architecture) },
	{ "started", FIELD_TEXT, AT(started) },
	{ "started_unix", FIELD_NUMBER, AT(start_time), LIMIT_UNIX_TIME },
	{ "recording", FIELD_TEXT, AT(recording) },
	{ "part", FIELD_INT32, AT(part), INT32_MAX },
	{ "parts", FIELD_INT32, AT(parts), LIMIT_PARTS },
	{ "method", FIELD_TEXT, AT(method) },
	{ "splits", FIELD_WORDS, AT(splits) },
	{ "args", FIELD_BOOL, AT(has_arguments) },
	{ "launched", FIELD_BOOL, AT(launched) },
	{ "exit_code", FIELD_INT32, AT(exit_code), INT32_MAX },
	{ "seed", FIELD_INT64, AT(seed), 0x1p64 },
	{ "runs", FIELD_INT32, AT(runs), LIMIT_RUNS },
	{ "shots", FIELD_INT32, AT(shots), LIMIT_SHOTS, REQUIRED },
	{ "wall_seconds", FIELD_NUMBER, AT(wall_seconds), LIMIT_SECONDS, REQUIRED },
	{ "cpu_seconds", FIELD_NUMBER, AT(cpu_seconds), LIMIT_SECONDS },
	{ "runnable_seconds", FIELD_NUMBER, AT(runnable_seconds), LIMIT_SECONDS },
	{ "unseen_seconds", FIELD_NUMBER, AT(unseen_seconds), LIMIT_SECONDS },
	{ "unseen_running_seconds", FIELD_NUMBER, AT(unseen_running_seconds), LIMIT_SECONDS },
	{ "independent_shots", FIELD_NUMBER, AT(independent_shots), LIMIT_SHOTS },
	{ "pauses", FIELD_INT64, AT(pauses), LIMIT_EVENTS },
	{ "ticks", FIELD_INT64, AT(ticks), LIMIT_EVENTS },
	{ "mended_calls", FIELD_INT64, AT(mended_calls), LIMIT_EVENTS },
	{ "shortened_transfers", FIELD_INT64, AT(shortened_transfers), LIMIT_EVENTS },
	{ "pause_median_us", FIELD_NUMBER, AT(pause_median_us), LIMIT_SECONDS },
	{ "pause_max_us", FIELD_NUMBER, AT(pause_max_us), LIMIT_SECONDS },
	{ "paused_fraction", FIELD_NUMBER, AT(paused_fraction), LIMIT_SECONDS },
	{ "cost_fraction", FIELD_NUMBER, AT(cost_fraction), LIMIT_SECONDS },
	{ NULL },
};
#undef ROW

#define ROW WindowSummary
const Field window_summary_fields[] = {
	{ "description", FIELD_TEXT, AT(description) },
	{ "kept", FIELD_INT64, AT(counts[WINDOW_KEPT]), LIMIT_EVENTS },
	{ "cancelled", FIELD_INT64, AT(counts[WINDOW_CANCELLED]), LIMIT_EVENTS },
	{ "too_fast", FIELD_INT64, AT(counts[WINDOW_TOO_FAST]), LIMIT_EVENTS },
	{ "unfinished", FIELD_INT64, AT(counts[WINDOW_UNFINISHED]), LIMIT_EVENTS },
	{ "lost_events", FIELD_INT64, AT(lost_events), LIMIT_EVENTS },
	{ "watched_fraction", FIELD_NUMBER, AT(watched_fraction), 1 },
	{ "median_seconds", FIELD_NUMBER, AT(median_seconds), LIMIT_SECONDS },
	{ "p99_seconds", FIELD_NUMBER, AT(p99_seconds), LIMIT_SECONDS },
	{ "longest_seconds", FIELD_NUMBER, AT(longest_seconds), LIMIT_SECONDS },
	{ NULL },
};
#undef ROW

#define ROW Warning
static const ROW blank_warning = { 0 };
static const Field warning_fields[] = {
	{ "code", FIELD_TEXT, AT(code), 0, REQUIRED },
	{ "message", FIELD_TEXT, AT(message), 0, REQUIRED },
	{ NULL },
};
#undef ROW

#define ROW SavedModule
static const ROW blank_module = { .id = NOT_GIVEN };
static const Field module_fields[] = {
	{ "id", FIELD_INT32, AT(id), INT32_MAX },
	{ "module", FIELD_TEXT, AT(module.name) },
	{ "path", FIELD_TEXT, AT(module.path) },
	{ "build_id", FIELD_TEXT, AT(module.build_id) },
	{ "interpreter", FIELD_BOOL, AT(module.is_interpreter) },
	{ NULL },
};
#undef ROW

#define ROW ProfileProcess
static const ROW blank_process = { 0 };
static const Field process_fields[] = {
	{ "run", FIELD_INT32, AT(run), LIMIT_RUNS },
	{ "host", FIELD_TEXT, AT(host) },
	{ "pid", FIELD_INT32, AT(pid), INT32_MAX, REQUIRED },
	{ "reuse", FIELD_INT32, AT(reuse), INT32_MAX },
	{ "ppid", FIELD_INT32, AT(ppid), INT32_MAX },
	{ "start_ticks", FIELD_INT64, AT(start_ticks), 0x1p53 },
	{ "command", FIELD_WORDS, AT(command) },
	{ NULL },
};
#undef ROW

#define ROW SavedThread
static const ROW blank_thread = { .thread = { .cpu_seconds = -1, .runnable_seconds = -1 } };
static const Field thread_fields[] = {
	{ "run", FIELD_INT32, AT(run), LIMIT_RUNS },
	{ "pid", FIELD_INT32, AT(pid), INT32_MAX, REQUIRED },
	{ "reuse", FIELD_INT32, AT(reuse), INT32_MAX },
	{ "tid", FIELD_INT32, AT(thread.tid), INT32_MAX, REQUIRED },
	{ "tid_reuse", FIELD_INT32, AT(thread.tid_reuse), INT32_MAX },
	{ "name", FIELD_TEXT, AT(thread.name) },
	{ "cpu_seconds", FIELD_NUMBER, AT(thread.cpu_seconds), LIMIT_SECONDS },
	{ "runnable_seconds", FIELD_NUMBER, AT(thread.runnable_seconds), LIMIT_SECONDS },
	{ "turns", FIELD_INT64, AT(thread.turns), LIMIT_EVENTS },
	{ "signal", FIELD_TEXT, AT(thread.signal) },
	{ "signal_cause", FIELD_TEXT, AT(thread.signal_cause) },
	{ NULL },
};
#undef ROW

#define ROW SavedFrame
static const ROW blank_frame = { NOT_GIVEN, NOT_GIVEN,
				 .frame = { .address = NO_ADDRESS, .offset = NO_ADDRESS } };
static const Field frame_fields[] = {
	{ "id", FIELD_INT32, AT(id), INT32_MAX },
	{ "function", FIELD_TEXT, AT(frame.function) },
	{ "full_name", FIELD_TEXT, AT(frame.full_name) },
	{ "file", FIELD_TEXT, AT(frame.file) },
	{ "line", FIELD_INT32, AT(frame.line), UINT32_MAX },
	{ "module", FIELD_TEXT, AT(module) },
	{ "module_id", FIELD_INT32, AT(module_id), INT32_MAX },
	{ "address", FIELD_ADDRESS, AT(frame.address) },
	{ "offset", FIELD_ADDRESS, AT(frame.offset) },
	{ "inlined", FIELD_BOOL, AT(frame.inlined) },
	{ "language", FIELD_CHOICE, AT(frame.language), LANGUAGE_COUNT, .names = language_names },
	{ "source_digest", FIELD_TEXT, AT(frame.quote.digest) },
	{ "source_restricted", FIELD_BOOL, AT(frame.quote.is_restricted) },
	{ NULL },
};
#undef ROW

#define ROW SavedStack
static const ROW blank_stack = { NOT_GIVEN, NOT_GIVEN };
static const Field stack_fields[] = {
	{ "id", FIELD_INT32, AT(id), INT32_MAX },
	{ "frames", FIELD_INDEXES, AT(frames), LIMIT_STACK_DEPTH, REQUIRED },
	{ "complete", FIELD_BOOL, AT(complete), 0, REQUIRED },
	{ "end", FIELD_CHOICE, AT(end), END_COUNT, .names = stack_end_names },
	{ NULL },
};
#undef ROW

#define ROW SavedWindow
static const ROW blank_window = { NOT_GIVEN, { .seconds = -1 } };
static const Field window_fields[] = {
	{ "id", FIELD_INT32, AT(id), INT32_MAX },
	{ "tid", FIELD_INT32, AT(window.tid), INT32_MAX },
	{ "start", FIELD_TIME, AT(window.start), LIMIT_SECONDS, REQUIRED },
	{ "seconds", FIELD_NUMBER, AT(window.seconds), LIMIT_SECONDS },
	{ "outcome", FIELD_CHOICE, AT(window.outcome), WINDOW_OUTCOME_COUNT, REQUIRED,
	  window_outcome_names },
	{ NULL },
};
#undef ROW

#define ROW SavedResource
static const ROW blank_resource = { NOT_GIVEN, NOT_GIVEN };
static const Field resource_fields[] = {
	{ "id", FIELD_INT32, AT(id), INT32_MAX },
	{ "kind", FIELD_CHOICE, AT(resource.kind), RESOURCE_COUNT, .names = resource_kind_names },
	{ "label", FIELD_TEXT, AT(resource.label), 0, REQUIRED },
	{ "run", FIELD_INT32, AT(resource.run), LIMIT_RUNS },
	{ "pid", FIELD_INT32, AT(pid), INT32_MAX },
	{ "reuse", FIELD_INT32, AT(reuse), INT32_MAX },
	{ "address", FIELD_ADDRESS, AT(resource.address) },
	{ "inode", FIELD_ADDRESS, AT(resource.inode) },
	{ "writing", FIELD_BOOL, AT(resource.is_for_writing) },
	{ "listeners", FIELD_INT32, AT(resource.counts.listeners), INT32_MAX },
	{ "clients", FIELD_INT32, AT(resource.counts.clients), INT32_MAX },
	{ "outgoing", FIELD_INT32, AT(resource.counts.outgoing), INT32_MAX },
	{ "replies", FIELD_INT32, AT(resource.counts.replies), INT32_MAX },
	{ "ignores_client", FIELD_BOOL, AT(resource.counts.ignores_client) },
	{ NULL },
};
#undef ROW

#define ROW SavedParty
static const ROW blank_party = { NOT_GIVEN, NOT_GIVEN, NOT_GIVEN, NOT_GIVEN,
				 .party.role = PARTY_PEER };
static const Field party_fields[] = {
	{ "id", FIELD_INT32, AT(id), INT32_MAX },
	{ "role", FIELD_CHOICE, AT(party.role), PARTY_ROLE_COUNT, .names = party_role_names },
	{ "pid", FIELD_INT32, AT(party.pid), INT32_MAX },
	{ "tid", FIELD_INT32, AT(party.tid), INT32_MAX },
	{ "decisive", FIELD_BOOL, AT(party.is_decisive) },
	{ "outsider", FIELD_TEXT, AT(party.name) },
	{ "descendant", FIELD_BOOL, AT(party.is_descendant) },
	{ "state", FIELD_CHOICE, AT(state), STATE_COUNT, .names = thread_state_names },
	{ "wait", FIELD_CHOICE, AT(party.wait), WAIT_COUNT, .names = wait_kind_names },
	{ "syscall", FIELD_TEXT, AT(party.syscall) },
	{ "resource_id", FIELD_INT32, AT(resource_id), INT32_MAX },
	{ "party_id", FIELD_INT32, AT(party_id), INT32_MAX },
	{ NULL },
};
#undef ROW

#define ROW SavedReading
static const ROW blank_reading = { NOT_GIVEN, { .state = VALUE_NOT_READ } };
static const Field reading_fields[] = {
	{ "id", FIELD_INT32, AT(id), INT32_MAX },
	{ "depth", FIELD_INT32, AT(reading.depth), LIMIT_STACK_DEPTH, REQUIRED },
	{ "argument", FIELD_TEXT, AT(reading.path), 0, REQUIRED },
	{ "value", FIELD_TEXT, AT(reading.text), 0, REQUIRED },
	{ "state", FIELD_CHOICE, AT(reading.state), VALUE_STATE_COUNT, .names = value_state_names },
	{ "string", FIELD_BOOL, AT(reading.is_string) },
	{ NULL },
};
#undef ROW

#define ROW SavedReadingList
static const ROW blank_reading_list = { NOT_GIVEN };
static const Field reading_list_fields[] = {
	{ "id", FIELD_INT32, AT(id), INT32_MAX },
	{ "readings", FIELD_INDEXES, AT(readings), LIMIT_READINGS, REQUIRED },
	{ NULL },
};
#undef ROW

#define ROW SavedSample
static const ROW blank_sample = {
	{ .resource_id = NOT_GIVEN, .party_id = NOT_GIVEN, .reading_list_id = NOT_GIVEN },
	{ .count = 1, .window = NO_WINDOW }
};
static const Field sample_fields[] = {
	{ "shot", FIELD_INT32, AT(sample.shot), LIMIT_SHOTS, REQUIRED },
	{ "count", FIELD_INT32, AT(sample.count), LIMIT_SHOTS },
	{ "time", FIELD_NUMBER, AT(sample.time), LIMIT_SECONDS, REQUIRED },
	{ "run", FIELD_INT32, AT(links.run), LIMIT_RUNS },
	{ "pid", FIELD_INT32, AT(links.pid), INT32_MAX, REQUIRED },
	{ "reuse", FIELD_INT32, AT(links.reuse), INT32_MAX },
	{ "tid", FIELD_INT32, AT(links.tid), INT32_MAX, REQUIRED },
	{ "tid_reuse", FIELD_INT32, AT(links.tid_reuse), INT32_MAX },
	{ "stack_id", FIELD_INT32, AT(links.stack_id), INT32_MAX, REQUIRED },
	{ "state", FIELD_CHOICE, AT(sample.state), STATE_COUNT, REQUIRED, thread_state_names },
	{ "wait", FIELD_CHOICE, AT(sample.wait), WAIT_COUNT, .names = wait_kind_names },
	{ "syscall", FIELD_TEXT, AT(sample.syscall) },
	{ "waiting_on", FIELD_TEXT, AT(links.waiting_on) },
	{ "holder_tid", FIELD_INT32, AT(links.holder_tid), INT32_MAX },
	{ "resource_id", FIELD_INT32, AT(links.resource_id), INT32_MAX },
	{ "party_id", FIELD_INT32, AT(links.party_id), INT32_MAX },
	{ "reading_list_id", FIELD_INT32, AT(links.reading_list_id), INT32_MAX },
	{ "wchan", FIELD_TEXT, AT(sample.wchan) },
	{ "title", FIELD_TEXT, AT(links.title) },
	{ "idle", FIELD_BOOL, AT(sample.idle) },
	{ "window", FIELD_INT32, AT(sample.window), INT32_MAX },
	{ "last_time", FIELD_NUMBER, AT(sample.last_time), LIMIT_SECONDS },
	{ "continued", FIELD_BOOL, AT(sample.is_continued) },
	{ "waits", FIELD_INT32, AT(sample.waits), UINT32_MAX },
	{ NULL },
};
#undef ROW

#define ROW SavedTasks
static const ROW blank_tasks = { .resource_id = NOT_GIVEN,
				 .created_by = NOT_GIVEN,
				 .sample = { .count = 1, .window = NO_WINDOW } };
static const Field tasks_fields[] = {
	{ "shot", FIELD_INT32, AT(sample.shot), LIMIT_SHOTS, REQUIRED },
	{ "count", FIELD_INT32, AT(sample.count), LIMIT_SHOTS },
	{ "time", FIELD_NUMBER, AT(sample.time), LIMIT_SECONDS, REQUIRED },
	{ "run", FIELD_INT32, AT(run), LIMIT_RUNS },
	{ "pid", FIELD_INT32, AT(pid), INT32_MAX, REQUIRED },
	{ "reuse", FIELD_INT32, AT(reuse), INT32_MAX },
	{ "tasks", FIELD_INT32, AT(sample.tasks), LIMIT_TASKS, REQUIRED },
	{ "root", FIELD_TEXT, AT(root), 0, REQUIRED },
	{ "stack_id", FIELD_INT32, AT(stack_id), INT32_MAX, REQUIRED },
	{ "created_by", FIELD_INT32, AT(created_by), INT32_MAX },
	{ "state", FIELD_CHOICE, AT(sample.state), STATE_COUNT, REQUIRED, thread_state_names },
	{ "wait", FIELD_CHOICE, AT(sample.wait), WAIT_COUNT, .names = wait_kind_names },
	{ "reason", FIELD_TEXT, AT(sample.reason) },
	{ "resource_id", FIELD_INT32, AT(resource_id), INT32_MAX },
	{ "idle", FIELD_BOOL, AT(sample.idle) },
	{ "throughout", FIELD_BOOL, AT(sample.is_unbroken) },
	{ NULL },
};
#undef ROW

static void clear_process(void *row)
{
	g_strfreev(((ProfileProcess *)row)->command);
}

static void clear_stack(void *row)
{
	g_clear_pointer(&((SavedStack *)row)->frames, g_array_unref);
}

static void clear_reading_list(void *row)
{
	g_clear_pointer(&((SavedReadingList *)row)->readings, g_array_unref);
}

#define ROWS(kind) kind##_fields, &blank_##kind, sizeof blank_##kind

const SavedTable saved_tables[] = {
	[TABLE_WARNINGS] = { "warnings", ROWS(warning), LIMIT_WARNINGS },
	[TABLE_MODULES] = { "modules", ROWS(module), LIMIT_ROWS },
	[TABLE_PROCESSES] = { "processes", ROWS(process), LIMIT_ROWS, .clear_row = clear_process },
	[TABLE_THREADS] = { "threads", ROWS(thread), LIMIT_ROWS },
	[TABLE_FRAMES] = { "frames", ROWS(frame), LIMIT_ROWS, REQUIRED },
	[TABLE_STACKS] = { "stacks", ROWS(stack), LIMIT_ROWS, REQUIRED, clear_stack },
	[TABLE_WINDOWS] = { "windows", ROWS(window), LIMIT_ROWS },
	[TABLE_RESOURCES] = { "resources", ROWS(resource), LIMIT_ROWS },
	[TABLE_PARTIES] = { "parties", ROWS(party), LIMIT_ROWS },
	[TABLE_READINGS] = { "readings", ROWS(reading), LIMIT_ROWS },
	[TABLE_READING_LISTS] = { "reading_lists", ROWS(reading_list), LIMIT_ROWS,
				  .clear_row = clear_reading_list },
	[TABLE_SAMPLES] = { "samples", ROWS(sample), LIMIT_ROWS, REQUIRED },
	[TABLE_TASKS] = { "task_samples", ROWS(tasks), LIMIT_ROWS },
};
