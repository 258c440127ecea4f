#include "saved/document.h"

static json_t *frame_record(const Document *document, const Frame *frame)
{
	int64_t module_id = frame->module ? (int64_t)document->module_rows[frame->module->id] : -1;
	return RECORD({ "id", json_integer(frame->id) },
		      { "function", text_value(frame->function) },
		      { "full_name", text_value(frame->full_name) },
		      { "file", text_value(frame->file) }, { "line", positive_value(frame->line) },
		      { "module", module_name(frame) }, { "module_id", count_value(module_id) },
		      { "address", address_value(frame->address) },
		      { "offset", address_value(frame->offset) },
		      { "inlined", json_boolean(frame->inlined) },
		      { "language", json_string(language_names[frame->language]) },
		      { "source_digest", text_value(frame->quote.digest) },
		      { "source_restricted", json_boolean(frame->quote.is_restricted) });
}

static json_t *stack_record(const Document *document, const Stack *stack)
{
	json_t *frames = json_array();
	for (uint32_t i = 0; i < stack->depth; i++)
		json_array_append_new(frames, json_integer(stack->frames[i]->id));
	return RECORD({ "id", json_integer(stack->id) }, { "frames", frames },
		      { "samples", json_integer(document->stacks[stack->id].samples) },
		      { "complete", json_boolean(stack->end == END_ROOT) },
		      { "end", json_string(stack_end_names[stack->end]) });
}

#define ID_OF(row) count_value((row) ? (int64_t)(row)->id : -1)

static json_t *resource_record(const Resource *resource)
{
	const ProfileProcess *process = resource->process;
	const PollCounts *counts = &resource->counts;
	return RECORD({ "id", json_integer(resource->id) },
		      { "kind", json_string(resource_kind_names[resource->kind]) },
		      { "label", text_value(resource->label) },
		      { "run", json_integer(resource->run) },
		      { "pid", count_value(process ? process->pid : -1) },
		      { "reuse", count_value(process ? (int64_t)process->reuse : -1) },
		      { "address", address_value(resource->address ?: NO_ADDRESS) },
		      { "inode", address_value(resource->inode ?: NO_ADDRESS) },
		      { "writing", json_boolean(resource->is_for_writing) },
		      { "listeners", json_integer(counts->listeners) },
		      { "clients", json_integer(counts->clients) },
		      { "outgoing", json_integer(counts->outgoing) },
		      { "replies", json_integer(counts->replies) },
		      { "ignores_client", json_boolean(counts->ignores_client) });
}

static json_t *party_record(const Party *party)
{
	return RECORD(
		{ "id", json_integer(party->id) },
		{ "role", json_string(party_role_names[party->role]) },
		{ "pid", positive_value(party->pid) }, { "tid", positive_value(party->tid) },
		{ "decisive", json_boolean(party->is_decisive) },
		{ "outsider", text_value(party->name) },
		{ "descendant", json_boolean(party->is_descendant) },
		{ "state", text_value(party->has_state ? thread_state_names[party->state] : NULL) },
		{ "wait", text_value(wait_kind_names[party->wait]) },
		{ "syscall", text_value(party->syscall) },
		{ "resource_id", ID_OF(party->resource) }, { "party_id", ID_OF(party->awaited) });
}

static json_t *sample_record(const Sample *sample, bool has_readings)
{
	const Party *awaited = sample->awaited;
	json_t *record = RECORD({ "shot", json_integer(sample->shot) },
				{ "count", json_integer(sample->count) },
				{ "time", json_real(MAX(sample->time, 0)) });
	EXTEND(with_thread(record, sample->thread), { "stack_id", json_integer(sample->stack->id) },
	       { "state", json_string(thread_state_names[sample->state]) },
	       { "wait", text_value(wait_kind_names[sample->wait]) },
	       { "syscall", text_value(sample->syscall) }, { "wchan", text_value(sample->wchan) },
	       { "waiting_on", text_value(waiting_on(sample)) },
	       { "resource_id", ID_OF(sample->resource) },
	       { "holder_tid", positive_value(holder_tid(awaited)) },
	       { "awaited_pid", positive_value(awaited ? awaited->pid : 0) },
	       { "awaited_tid", positive_value(awaited ? awaited->tid : 0) },
	       { "party_id", ID_OF(awaited) },
	       { "title", text_value(sample->title ? sample->title->text : NULL) },
	       { "idle", json_boolean(sample->idle) }, { "window", count_value(sample->window) },
	       { "last_time", real_value(sample->last_time > 0 ? sample->last_time : -1) },
	       { "continued", json_boolean(sample->is_continued) },
	       { "waits", if_known(sample->waits) });
	if (has_readings)
		EXTEND(record, { "reading_list_id", ID_OF(sample->readings) });
	return record;
}

static json_t *task_sample_record(const Sample *sample)
{
	const ProfileProcess *process = sample->thread->process;
	return RECORD(
		{ "shot", json_integer(sample->shot) }, { "count", json_integer(sample->count) },
		{ "time", json_real(MAX(sample->time, 0)) }, { "run", json_integer(process->run) },
		{ "pid", json_integer(process->pid) }, { "reuse", json_integer(process->reuse) },
		{ "tasks", json_integer(sample->tasks) },
		{ "root", text_value(sample->thread->name) },
		{ "stack_id", json_integer(sample->stack->id) },
		{ "created_by", ID_OF(sample->created_by) },
		{ "state", json_string(thread_state_names[sample->state]) },
		{ "wait", text_value(wait_kind_names[sample->wait]) },
		{ "reason", text_value(sample->reason) },
		{ "resource_id", ID_OF(sample->resource) }, { "idle", json_boolean(sample->idle) },
		{ "throughout", json_boolean(sample->is_unbroken) });
}

static json_t *reading_record(const Reading *reading)
{
	return RECORD(
		{ "id", json_integer(reading->id) }, { "depth", json_integer(reading->depth) },
		{ "argument", text_value(reading->path) }, { "value", text_value(reading->text) },
		{ "state", json_string(value_state_names[reading->state]) },
		{ "string", json_boolean(reading->is_string) });
}

static json_t *reading_list_record(const ReadingList *list)
{
	json_t *readings = json_array();
	for (uint32_t i = 0; i < list->count; i++)
		json_array_append_new(readings, json_integer(list->readings[i]->id));
	return RECORD({ "id", json_integer(list->id) }, { "readings", readings });
}

void write_recording(Document *document)
{
	JsonWriter *writer = &document->writer;
	table_begin(writer, "frames");
	for_each (Frame, frame, document->profile->frames)
		table_row(writer, frame_record(document, frame));
	table_end(writer);
	table_begin(writer, "stacks");
	for_each (Stack, stack, document->profile->stacks)
		table_row(writer, stack_record(document, stack));
	table_end(writer);
	table_begin(writer, "resources");
	for_each (Resource, resource, document->profile->resources)
		table_row(writer, resource_record(resource));
	table_end(writer);
	table_begin(writer, "parties");
	for_each (Party, party, document->profile->parties)
		table_row(writer, party_record(party));
	table_end(writer);
	table_begin(writer, "readings");
	for_each (Reading, reading, document->profile->readings)
		table_row(writer, reading_record(reading));
	table_end(writer);
	table_begin(writer, "reading_lists");
	for_each (ReadingList, list, document->profile->reading_lists)
		table_row(writer, reading_list_record(list));
	table_end(writer);
	table_begin(writer, "samples");
	for_each_sample (sample, document->profile)
		table_row(writer, sample_record(sample, document->profile->readings->len));
	table_end(writer);
	table_begin(writer, "task_samples");
	const Profile *tasks = profile_of_tasks(document->profile);
	for_each_sample (sample, tasks)
		table_row(writer, task_sample_record(sample));
	table_end(writer);
}
