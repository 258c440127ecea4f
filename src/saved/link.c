/* Follows the references between a saved run's tables, and checks each. */
#include <string.h>

#include "profile/limits.h"
#include "saved/saved_run.h"

typedef struct {
	SavedRun *run;
	Profile *profile;
	GHashTable *modules_by_id, *modules_by_name;
	/* The profile's row for each in the file */
	GPtrArray *frames, *stacks, *resources, *parties, *readings, *reading_lists;
	GArray *name_bytes; /* of size_t, for each of the file's frames */
	uint64_t spelt_out_bytes, task_samples;
} Linker;

typedef bool (*LinkFunction)(Linker *linker, void *row, guint index, GError **error);

static bool check_index(const char *field, uint64_t index, uint64_t count, const char *things,
			GError **error)
{
	return index < count || fail(error,
				     "%s %" G_GUINT64_FORMAT
				     " is out of range: the file has %" G_GUINT64_FORMAT " %s",
				     field, index, count, things);
}

/* Were rows dropped or reordered, references to them would silently mean others. */
static bool check_id(int id, guint index, GError **error)
{
	return id == NOT_GIVEN || (guint)id == index ||
	       fail(error, "id is %d, not the row's index; rows must keep their order", id);
}

static bool check_run(const Linker *linker, uint32_t run, GError **error)
{
	return check_index("run", run, linker->profile->summary.runs, "runs", error);
}

static bool link_warning(Linker *linker, void *row, guint index, GError **error)
{
	warnings_add_copy(linker->profile->warnings, row);
	return true;
}

static bool link_module(Linker *linker, void *row, guint index, GError **error)
{
	const SavedModule *saved = row;
	const char *name = saved->module.name ? saved->module.name : "[unknown]";
	Module *module = profile_add_module(linker->profile, name, saved->module.path,
					    saved->module.build_id);
	module->is_interpreter = saved->module.is_interpreter;
	guint id = saved->id == NOT_GIVEN ? index : (guint)saved->id;
	if (!g_hash_table_contains(linker->modules_by_name, module->name))
		g_hash_table_insert(linker->modules_by_name, (void *)module->name, module);
	return g_hash_table_insert(linker->modules_by_id, GUINT_TO_POINTER(id), module) ||
	       fail(error, "id %u is used twice", id);
}

static bool link_process(Linker *linker, void *row, guint index, GError **error)
{
	const ProfileProcess *saved = row;
	ProfileProcess *process =
		profile_add_process(linker->profile, saved->run, saved->pid, saved->reuse);
	process->ppid = saved->ppid;
	process->start_ticks = saved->start_ticks;
	process->host = linker->profile->summary.runs > 1 ? saved->host : NULL;
	profile_set_command(&process->command, saved->command);
	return check_run(linker, saved->run, error);
}

static bool link_thread(Linker *linker, void *row, guint index, GError **error)
{
	const SavedThread *saved = row;
	ProfileProcess *process =
		profile_add_process(linker->profile, saved->run, saved->pid, saved->reuse);
	ProfileThread *thread = profile_add_thread(linker->profile, process, saved->thread.tid,
						   saved->thread.tid_reuse);
	thread->name = saved->thread.name;
	thread->cpu_seconds = saved->thread.cpu_seconds;
	thread->runnable_seconds = saved->thread.runnable_seconds;
	thread->turns = saved->thread.turns;
	thread->signal = saved->thread.signal;
	thread->signal_cause = saved->thread.signal_cause;
	return check_run(linker, saved->run, error);
}

static bool find_module(Linker *linker, const SavedFrame *saved, const Module **module,
			GError **error)
{
	if (saved->module_id != NOT_GIVEN) {
		*module = g_hash_table_lookup(linker->modules_by_id,
					      GINT_TO_POINTER(saved->module_id));
		return *module || fail(error, "module_id %d is out of range: no module has that id",
				       saved->module_id);
	}
	*module = g_hash_table_lookup(linker->modules_by_name, saved->module);
	if (!*module && saved->module)
		*module = profile_add_module(linker->profile, saved->module, NULL, NULL);
	return true;
}

static size_t length_of(const char *text)
{
	return text ? strlen(text) : 0;
}

static bool link_frame(Linker *linker, void *row, guint index, GError **error)
{
	const SavedFrame *saved = row;
	Frame frame = saved->frame;
	if (!check_id(saved->id, index, error) || !find_module(linker, saved, &frame.module, error))
		return false;
	if (!frame.function)
		frame.function = "[unknown]";
	g_ptr_array_add(linker->frames, (void *)profile_add_frame(linker->profile, &frame));
	size_t name_bytes = length_of(frame.function) + length_of(frame.file) +
			    length_of(module_name_of(&frame));
	g_array_append_val(linker->name_bytes, name_bytes);
	return true;
}

static StackEnd end_of(Linker *linker, const SavedStack *saved)
{
	if (saved->complete)
		return END_ROOT;
	if (saved->end != NOT_GIVEN && saved->end != END_ROOT)
		return saved->end;
	warnings_add(
		linker->profile->warnings, WARNING_UNKNOWN_STACK_END,
		"some stacks are incomplete for a reason that this version does not know; they are shown as lacking unwind information");
	return END_NO_UNWIND_INFO;
}

static bool link_stack(Linker *linker, void *row, guint index, GError **error)
{
	SavedStack *saved = row;
	guint depth = saved->frames->len;
	g_autofree const Frame **frames = g_new(const Frame *, depth);
	for (guint i = 0; i < depth; i++) {
		uint32_t frame = g_array_index(saved->frames, uint32_t, i);
		if (!check_index("frame", frame, linker->frames->len, "frames", error))
			return false;
		frames[i] = linker->frames->pdata[frame];
		linker->spelt_out_bytes += g_array_index(linker->name_bytes, size_t, frame);
	}
	if (linker->spelt_out_bytes > LIMIT_SPELT_OUT_MIB * MIB)
		return fail(error,
			    "with their names spelt out, the stacks pass the limit of %d MiB",
			    LIMIT_SPELT_OUT_MIB);
	g_ptr_array_add(linker->stacks, (void *)profile_add_stack(linker->profile, frames, depth,
								  end_of(linker, saved)));
	g_clear_pointer(&saved->frames, g_array_unref);
	return check_id(saved->id, index, error);
}

static bool link_window(Linker *linker, void *row, guint index, GError **error)
{
	const SavedWindow *saved = row;
	g_array_append_val(linker->profile->windows, saved->window);
	return check_id(saved->id, index, error);
}

static bool link_resource(Linker *linker, void *row, guint index, GError **error)
{
	const SavedResource *saved = row;
	Resource resource = saved->resource;
	if (saved->pid != NOT_GIVEN)
		resource.process = profile_add_process(linker->profile, resource.run, saved->pid,
						       saved->reuse);
	g_ptr_array_add(linker->resources,
			(void *)profile_add_resource(linker->profile, &resource));
	return check_id(saved->id, index, error) && check_run(linker, resource.run, error);
}

static bool find_wait(const Linker *linker, int resource_id, int party_id,
		      const Resource **resource, const Party **party, GError **error)
{
	if ((resource_id != NOT_GIVEN &&
	     !check_index("resource_id", resource_id, linker->resources->len, "resources",
			  error)) ||
	    (party_id != NOT_GIVEN &&
	     !check_index("party_id", party_id, linker->parties->len, "parties before it", error)))
		return false;
	*resource = resource_id == NOT_GIVEN ? NULL : linker->resources->pdata[resource_id];
	*party = party_id == NOT_GIVEN ? NULL : linker->parties->pdata[party_id];
	return true;
}

static bool link_party(Linker *linker, void *row, guint index, GError **error)
{
	const SavedParty *saved = row;
	Party party = saved->party;
	party.has_state = saved->state != NOT_GIVEN;
	party.state = party.has_state ? saved->state : STATE_RUNNING;
	if (!find_wait(linker, saved->resource_id, saved->party_id, &party.resource, &party.awaited,
		       error))
		return false;
	g_ptr_array_add(linker->parties, (void *)profile_add_party(linker->profile, &party));
	return check_id(saved->id, index, error);
}

static bool link_reading(Linker *linker, void *row, guint index, GError **error)
{
	const SavedReading *saved = row;
	g_ptr_array_add(linker->readings,
			(void *)profile_add_reading(linker->profile, &saved->reading));
	return check_id(saved->id, index, error);
}

static bool link_reading_list(Linker *linker, void *row, guint index, GError **error)
{
	const SavedReadingList *saved = row;
	guint count = saved->readings->len;
	g_autofree const Reading **readings = g_new(const Reading *, count);
	for (guint i = 0; i < count; i++) {
		uint32_t reading = g_array_index(saved->readings, uint32_t, i);
		if (!check_index("reading", reading, linker->readings->len, "readings", error))
			return false;
		readings[i] = linker->readings->pdata[reading];
	}
	g_ptr_array_add(linker->reading_lists,
			(void *)profile_add_reading_list(linker->profile, readings, count));
	return check_id(saved->id, index, error);
}

static bool find_readings(const Linker *linker, int id, Sample *sample, GError **error)
{
	if (id == NOT_GIVEN)
		return true;
	if (!check_index("reading_list_id", id, linker->reading_lists->len, "reading lists", error))
		return false;
	sample->readings = linker->reading_lists->pdata[id];
	return true;
}

/* For a run that was saved without resources and parties. */
static void migrate_wait(Profile *profile, const SampleLinks *links, Sample *sample)
{
	static const ResourceKind kinds[WAIT_COUNT] = {
		[WAIT_LOCK] = RESOURCE_LOCK, [WAIT_FUTEX] = RESOURCE_FUTEX,
		[WAIT_FILE] = RESOURCE_FILE, [WAIT_SOCKET] = RESOURCE_SOCKET,
		[WAIT_PIPE] = RESOURCE_PIPE, [WAIT_CHILD] = RESOURCE_CHILD,
	};
	if (sample->state == STATE_BLOCKED && !sample->wait && links->holder_tid)
		sample->wait = WAIT_LOCK;
	Party holder = { .role = PARTY_HOLDER,
			 .tid = links->holder_tid,
			 .is_decisive = sample->wait == WAIT_LOCK };
	if (!sample->awaited && links->holder_tid)
		sample->awaited = profile_add_party(profile, &holder);
	if (sample->resource || !links->waiting_on)
		return;
	Resource resource = { .kind = links->holder_tid ? RESOURCE_LOCK : kinds[sample->wait],
			      .label = links->waiting_on,
			      .run = links->run };
	if (resource.kind == RESOURCE_LOCK && *resource.label == '/')
		resource.kind = RESOURCE_FILE_LOCK;
	if (resource.kind == RESOURCE_LOCK || resource.kind == RESOURCE_FUTEX)
		resource.process = sample->thread->process;
	sample->resource = profile_add_resource(profile, &resource);
}

static bool check_shots(const Linker *linker, const Sample *sample, GError **error)
{
	if (!sample->count)
		return fail(error, "count is 0, and must be at least 1");
	return check_index(sample->count > 1 ? "its last shot" : "shot", end_shot(sample) - 1,
			   linker->profile->summary.shots, "shots", error);
}

static bool link_sample(Linker *linker, void *row, guint index, GError **error)
{
	const SampleLinks *links = row;
	Profile *profile = linker->profile;
	Sample *sample = profile_sample(profile, index);
	if (!check_run(linker, links->run, error) ||
	    !check_index("stack_id", links->stack_id, linker->stacks->len, "stacks", error) ||
	    !check_shots(linker, sample, error) ||
	    (sample->window != NO_WINDOW &&
	     !check_index("window", sample->window, profile->windows->len, "windows", error)) ||
	    !find_readings(linker, links->reading_list_id, sample, error) ||
	    !find_wait(linker, links->resource_id, links->party_id, &sample->resource,
		       &sample->awaited, error))
		return false;
	ProfileProcess *process =
		profile_add_process(profile, links->run, links->pid, links->reuse);
	sample->thread = profile_add_thread(profile, process, links->tid, links->tid_reuse);
	sample->stack = linker->stacks->pdata[links->stack_id];
	sample->title = profile_add_title(profile, links->title);
	migrate_wait(profile, links, sample);
	return true;
}

static bool link_tasks(Linker *linker, void *row, guint index, GError **error)
{
	const SavedTasks *saved = row;
	Profile *profile = linker->profile;
	Sample sample = saved->sample;
	if (!sample.tasks)
		return fail(error, "tasks is 0, and must be at least 1");
	if (!check_run(linker, saved->run, error) || !check_shots(linker, &sample, error) ||
	    !check_index("stack_id", saved->stack_id, linker->stacks->len, "stacks", error) ||
	    (saved->created_by != NOT_GIVEN &&
	     !check_index("created_by", saved->created_by, linker->frames->len, "frames", error)) ||
	    !find_wait(linker, saved->resource_id, NOT_GIVEN, &sample.resource, &sample.awaited,
		       error))
		return false;
	linker->task_samples += samples_in(&sample);
	if (linker->task_samples > LIMIT_TASK_SAMPLES)
		return fail(error, "the tasks pass the limit of %g samples", LIMIT_TASK_SAMPLES);
	sample.thread = profile_add_task_group(
		profile, profile_add_process(profile, saved->run, saved->pid, saved->reuse),
		saved->root);
	sample.stack = linker->stacks->pdata[saved->stack_id];
	if (saved->created_by != NOT_GIVEN)
		sample.created_by = linker->frames->pdata[saved->created_by];
	profile_add_sample(profile, &sample);
	return true;
}

static bool link_table(Linker *linker, TableId id, GError **error)
{
	static const LinkFunction link[] = {
		[TABLE_WARNINGS] = link_warning,
		[TABLE_MODULES] = link_module,
		[TABLE_PROCESSES] = link_process,
		[TABLE_THREADS] = link_thread,
		[TABLE_FRAMES] = link_frame,
		[TABLE_STACKS] = link_stack,
		[TABLE_WINDOWS] = link_window,
		[TABLE_SAMPLES] = link_sample,
		[TABLE_RESOURCES] = link_resource,
		[TABLE_PARTIES] = link_party,
		[TABLE_TASKS] = link_tasks,
		[TABLE_READINGS] = link_reading,
		[TABLE_READING_LISTS] = link_reading_list,
	};
	GArray *rows = linker->run->tables[id];
	if (!rows)
		return !saved_tables[id].required ||
		       fail(error, "the table %s is missing", saved_tables[id].name);
	size_t row_size = g_array_get_element_size(rows);
	for (guint i = 0; i < rows->len; i++)
		if (!link[id](linker, rows->data + i * row_size, i, error)) {
			g_prefix_error(error, "%s[%u]: ", saved_tables[id].name, i);
			return false;
		}
	return true;
}

bool link_saved_run(SavedRun *run, GError **error)
{
	g_autoptr(GHashTable) modules_by_id = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) modules_by_name = g_hash_table_new(NULL, NULL);
	g_autoptr(GPtrArray) frames = g_ptr_array_new();
	g_autoptr(GPtrArray) stacks = g_ptr_array_new();
	g_autoptr(GPtrArray) resources = g_ptr_array_new();
	g_autoptr(GPtrArray) parties = g_ptr_array_new();
	g_autoptr(GPtrArray) readings = g_ptr_array_new();
	g_autoptr(GPtrArray) reading_lists = g_ptr_array_new();
	g_autoptr(GArray) name_bytes = g_array_new(FALSE, FALSE, sizeof(size_t));
	Linker linker = { run,	    run->profile,  modules_by_id, modules_by_name,
			  frames,   stacks,	   resources,	  parties,
			  readings, reading_lists, name_bytes };
	for (TableId id = 0; id < TABLE_COUNT; id++)
		if (!link_table(&linker, id, error))
			return false;
	profile_sort_samples(run->profile);
	return true;
}
