#include "record/result_waits.h"

#include <inttypes.h>

static char *futex_label(Symbolizer *symbolizer, const WaitRecord *record)
{
	uint64_t address = record->wait.resource.address;
	const LoadedImage *home = &record->futex_home;
	char *variable = home->image
				 ? symbolize_variable(symbolizer, home->image, address - home->bias)
				 : NULL;
	return variable ?: g_strdup_printf("0x%" PRIx64, address);
}

/* `process` is NULL for an outsider. */
static const Resource *name_resource(Profile *profile, Symbolizer *symbolizer,
				     const WaitRecord *record, const ProfileProcess *process)
{
	Resource resource = record->wait.resource;
	g_autofree char *label = NULL;
	if (!resource.label && resource.address && process)
		resource.label = label = futex_label(symbolizer, record);
	if (resource.address || resource.kind == RESOURCE_POLL_SET ||
	    resource.kind == RESOURCE_REPLY)
		resource.process = process;
	/* Its waiters sleep at several addresses. */
	if (resource.kind == RESOURCE_INTERPRETER_LOCK)
		resource.address = 0;
	return resource.label ? profile_add_resource(profile, &resource) : NULL;
}

static const Party *name_party(Profile *profile, Symbolizer *symbolizer, const PartyRecord *record)
{
	if (!record)
		return NULL;
	Party party = record->party;
	party.awaited = name_party(profile, symbolizer, record->awaited);
	if (record->wait) {
		party.wait = record->wait->wait.kind;
		party.syscall = syscall_name(record->wait->wait.call.number);
		party.resource = name_resource(profile, symbolizer, record->wait, NULL);
	}
	return profile_add_party(profile, &party);
}

/* Only its having a holder shows that a script's semaphore is one. */
static void take_for_lock(Profile *profile, Sample *sample)
{
	Resource lock = *sample->resource;
	lock.kind = RESOURCE_LOCK;
	sample->resource = profile_add_resource(profile, &lock);
	sample->wait = sample->awaited->is_decisive ? WAIT_LOCK : WAIT_FUTEX;
}

void name_wait(Profile *profile, Symbolizer *symbolizer, const Row *row, Sample *sample)
{
	const FileSubject *subject = &row->stack->subject;
	sample->wchan = row->kernel.wchan;
	if (row->wait)
		sample->wait =
			is_trusted(row->wait->trust_in_kind) ? row->wait->wait.kind : WAIT_OTHER;
	if (row->wait && is_trusted(row->wait->trust_in_resource)) {
		sample->awaited = name_party(profile, symbolizer, row->party);
		sample->resource =
			name_resource(profile, symbolizer, row->wait, sample->thread->process);
		if (row->wait->wait.lead.kind == LEAD_SCRIPT_LOCK && row->party)
			take_for_lock(profile, sample);
	} else if (subject->path && is_trusted(subject->trust)) {
		sample->resource = profile_add_resource(
			profile, &(Resource){ .kind = subject->kind, .label = subject->path });
	}
}
