#include "profile/profile.h"

#include <math.h>
#include <string.h>

#include "profile/cut.h"
#include "profile/secrets.h"

const char *const stack_end_names[] = {
	"root",		"no_unwind_info",   "bad_unwind_info",
	"unknown_code", "unknown_register", "unreadable_stack",
	"too_deep",	"missed",	    "not_paused",
	"kernel",
};
const char *const thread_state_names[] = { "running", "blocked", "stopped" };
const char *const wait_kind_names[] = {
	NULL,	 "lock",  "futex", "file",  "socket",	  "pipe",  "terminal",
	"child", "sleep", "poll",  "event", "page_fault", "other",
};
const char *const resource_kind_names[] = {
	"other",  "lock",     "interpreter_lock", "futex",     "barrier", "thread",
	"child",  "file",     "mapped_file",	  "file_lock", "pipe",	  "listener",
	"client", "outgoing", "socket",		  "poll_set",  "reply",
};
const char *const party_role_names[] = { "holder", "peer", "listener", "ending", "team" };
const char *const window_outcome_names[] = { "kept", "cancelled", "too_fast", "unfinished" };

/* Each table maps the fields that identify a row, as GBytes, to the row. */
struct ProfileIndex {
	GStringChunk *strings;
	GHashTable *modules, *frames, *stacks, *processes, *threads, *resources, *parties, *titles,
		*task_groups, *readings, *reading_lists;
};

static GHashTable *index_new(void)
{
	return g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref,
				     NULL);
}

/* Returns the row with this key, or else a new one of zeros but for its leading id. */
static void *find_or_add(GPtrArray *table, GHashTable *index, const void *key, size_t key_size,
			 size_t row_size, bool *added)
{
	g_autoptr(GBytes) wanted = g_bytes_new(key, key_size);
	uint32_t *row = g_hash_table_lookup(index, wanted);
	*added = !row;
	if (!row) {
		row = g_malloc0(row_size);
		*row = table->len;
		g_ptr_array_add(table, row);
		g_hash_table_insert(index, g_steal_pointer(&wanted), row);
	}
	return row;
}

static void process_free(void *row)
{
	g_strfreev(((ProfileProcess *)row)->command);
	g_free(row);
}

Profile *profile_new(void)
{
	Profile *profile = g_new0(Profile, 1);
	profile->summary = (Summary){
		.pid = -1,
		.exit_code = -1,
		.seed = -1,
		.runs = 1,
		.cpu_seconds = -1,
		.runnable_seconds = -1,
		.independent_shots = -1,
		.unseen_seconds = -1,
		.unseen_running_seconds = -1,
		.pause_median_us = -1,
		.pause_max_us = -1,
		.cost_fraction = -1,
		.start_time = -1,
		.share_of_turns = 1,
	};
	profile->window_summary.watched_fraction = 1;
	profile->modules = g_ptr_array_new_with_free_func(g_free);
	profile->frames = g_ptr_array_new_with_free_func(g_free);
	profile->stacks = g_ptr_array_new_with_free_func(g_free);
	profile->processes = g_ptr_array_new_with_free_func(process_free);
	profile->threads = g_ptr_array_new_with_free_func(g_free);
	profile->resources = g_ptr_array_new_with_free_func(g_free);
	profile->parties = g_ptr_array_new_with_free_func(g_free);
	profile->titles = g_ptr_array_new_with_free_func(g_free);
	profile->readings = g_ptr_array_new_with_free_func(g_free);
	profile->reading_lists = g_ptr_array_new_with_free_func(g_free);
	profile->samples = g_array_new(FALSE, FALSE, sizeof(Sample));
	profile->windows = g_array_new(FALSE, FALSE, sizeof(Window));
	profile->task_samples = g_array_new(FALSE, FALSE, sizeof(Sample));
	profile->task_groups = g_ptr_array_new_with_free_func(g_free);
	profile->of_tasks = g_new(Profile, 1);
	profile->excerpt = excerpt_new();
	profile->warnings = warnings_new();
	profile->index = g_new(struct ProfileIndex, 1);
	*profile->index = (struct ProfileIndex){
		g_string_chunk_new(1 << 14),
		index_new(),
		index_new(),
		index_new(),
		index_new(),
		index_new(),
		index_new(),
		index_new(),
		index_new(),
		index_new(),
		index_new(),
		index_new(),
	};
	return profile;
}

void profile_free(Profile *profile)
{
	if (!profile)
		return;
	secrets_free(profile->secrets);
	g_string_chunk_free(profile->index->strings);
	g_hash_table_unref(profile->index->modules);
	g_hash_table_unref(profile->index->frames);
	g_hash_table_unref(profile->index->stacks);
	g_hash_table_unref(profile->index->processes);
	g_hash_table_unref(profile->index->threads);
	g_hash_table_unref(profile->index->resources);
	g_hash_table_unref(profile->index->parties);
	g_hash_table_unref(profile->index->titles);
	g_hash_table_unref(profile->index->task_groups);
	g_hash_table_unref(profile->index->readings);
	g_hash_table_unref(profile->index->reading_lists);
	g_free(profile->index);
	g_ptr_array_unref(profile->modules);
	g_ptr_array_unref(profile->frames);
	g_ptr_array_unref(profile->stacks);
	g_ptr_array_unref(profile->processes);
	g_ptr_array_unref(profile->threads);
	g_ptr_array_unref(profile->resources);
	g_ptr_array_unref(profile->parties);
	g_ptr_array_unref(profile->titles);
	g_ptr_array_unref(profile->readings);
	g_ptr_array_unref(profile->reading_lists);
	g_array_unref(profile->samples);
	g_array_unref(profile->windows);
	g_array_unref(profile->task_samples);
	g_ptr_array_unref(profile->task_groups);
	g_free(profile->of_tasks);
	excerpt_free(profile->excerpt);
	warnings_free(profile->warnings);
	g_strfreev(profile->summary.command);
	g_strfreev(profile->summary.splits);
	g_free(profile);
}

const char *profile_intern(Profile *profile, const char *text)
{
	if (!text)
		return NULL;
	g_autofree char *valid = g_utf8_make_valid(text, -1);
	return g_string_chunk_insert_const(profile->index->strings, valid);
}

Quote profile_intern_quote(Profile *profile, Quote quote)
{
	return (Quote){ profile_intern(profile, quote.text), profile_intern(profile, quote.digest),
			quote.is_restricted };
}

Quote common_quote(Quote a, Quote b)
{
	bool is_restricted = a.is_restricted || b.is_restricted;
	bool is_denied = (a.is_restricted && !a.digest) || (b.is_restricted && !b.digest);
	if (is_denied || a.text != b.text)
		return (Quote){ .is_restricted = is_restricted };
	return (Quote){ a.text, a.digest ? a.digest : b.digest, is_restricted };
}

Module *profile_add_module(Profile *profile, const char *name, const char *path,
			   const char *build_id)
{
	const char *key[] = { profile_intern(profile, name), profile_intern(profile, path),
			      profile_intern(profile, build_id) };
	bool added;
	Module *module = find_or_add(profile->modules, profile->index->modules, key, sizeof key,
				     sizeof *module, &added);
	if (added)
		*module = (Module){ module->id, key[0], key[1], key[2] };
	return module;
}

const Frame *profile_add_frame(Profile *profile, const Frame *frame)
{
	Frame wanted = *frame;
	wanted.function = profile_intern(profile, frame->function);
	wanted.full_name = profile_intern(profile, frame->full_name);
	wanted.file = profile_intern(profile, frame->file);
	wanted.quote = profile_intern_quote(profile, frame->quote);
	uint64_t key[] = {
		(uintptr_t)wanted.function,
		(uintptr_t)wanted.full_name,
		(uintptr_t)wanted.file,
		(uintptr_t)wanted.module,
		wanted.address,
		wanted.offset,
		(uint64_t)wanted.line << 32 | wanted.language << 1 | wanted.inlined,
	};
	bool added;
	Frame *row = find_or_add(profile->frames, profile->index->frames, key, sizeof key,
				 sizeof *row, &added);
	wanted.id = row->id;
	if (added)
		*row = wanted;
	else
		row->quote = common_quote(row->quote, wanted.quote);
	return row;
}

const Stack *profile_add_stack(Profile *profile, const Frame *const *frames, uint32_t depth,
			       StackEnd end)
{
	g_autofree uint32_t *key = g_new(uint32_t, depth + 1);
	for (uint32_t i = 0; i < depth; i++)
		key[i] = frames[i]->id;
	key[depth] = end;
	size_t frames_size = depth * sizeof *frames;
	bool added;
	Stack *stack = find_or_add(profile->stacks, profile->index->stacks, key,
				   (depth + 1) * sizeof *key, sizeof *stack + frames_size, &added);
	if (added) {
		stack->end = end;
		stack->depth = depth;
		memcpy(stack->frames, frames, frames_size);
	}
	return stack;
}

ProfileProcess *profile_add_process(Profile *profile, uint32_t run, int pid, uint32_t reuse)
{
	uint32_t key[] = { run, pid, reuse };
	bool added;
	ProfileProcess *process = find_or_add(profile->processes, profile->index->processes, key,
					      sizeof key, sizeof *process, &added);
	if (added)
		*process = (ProfileProcess){ process->id, run, .pid = pid, .reuse = reuse,
					     .command = g_new0(char *, 1) };
	return process;
}

ProfileThread *profile_add_thread(Profile *profile, const ProfileProcess *process, int tid,
				  uint32_t tid_reuse)
{
	uint32_t key[] = { process->id, tid, tid_reuse };
	bool added;
	ProfileThread *thread = find_or_add(profile->threads, profile->index->threads, key,
					    sizeof key, sizeof *thread, &added);
	if (added)
		*thread = (ProfileThread){ thread->id, process, tid, tid_reuse, NULL, -1, -1 };
	return thread;
}

const ProfileThread *profile_add_task_group(Profile *profile, const ProfileProcess *process,
					    const char *root)
{
	const void *key[] = { process, profile_intern(profile, root) };
	bool added;
	ProfileThread *group = find_or_add(profile->task_groups, profile->index->task_groups, key,
					   sizeof key, sizeof *group, &added);
	if (added)
		*group = (ProfileThread){ group->id, process, 0, 0, key[1], -1, -1 };
	return group;
}

const Profile *profile_of_tasks(const Profile *profile)
{
	if (is_of_tasks(profile))
		return profile;
	Profile *tasks = profile->of_tasks;
	*tasks = *profile;
	tasks->whole = profile;
	tasks->samples = profile->task_samples;
	tasks->threads = profile->task_groups;
	/* That is of threads, and most tasks have none. */
	tasks->summary.unseen_running_seconds = 0;
	return tasks;
}

const Resource *profile_add_resource(Profile *profile, const Resource *resource)
{
	if (!resource)
		return NULL;
	Resource wanted = *resource;
	wanted.label = profile_intern(profile, resource->label);
	const PollCounts *counts = &wanted.counts;
	uint64_t key[] = {
		wanted.kind,
		(uintptr_t)wanted.label,
		wanted.run,
		(uintptr_t)wanted.process,
		wanted.address,
		wanted.inode,
		wanted.is_for_writing,
		counts->listeners,
		counts->clients,
		counts->outgoing,
		counts->replies,
		counts->ignores_client,
	};
	bool added;
	Resource *row = find_or_add(profile->resources, profile->index->resources, key, sizeof key,
				    sizeof *row, &added);
	wanted.id = row->id;
	*row = wanted;
	return row;
}

const Party *profile_add_party(Profile *profile, const Party *party)
{
	if (!party)
		return NULL;
	Party wanted = *party;
	wanted.name = profile_intern(profile, party->name);
	wanted.syscall = profile_intern(profile, party->syscall);
	uint64_t key[] = {
		wanted.role,
		wanted.pid,
		wanted.tid,
		wanted.is_decisive,
		(uintptr_t)wanted.name,
		wanted.is_descendant,
		wanted.has_state,
		wanted.state,
		wanted.wait,
		(uintptr_t)wanted.syscall,
		(uintptr_t)wanted.resource,
		(uintptr_t)wanted.awaited,
	};
	bool added;
	Party *row = find_or_add(profile->parties, profile->index->parties, key, sizeof key,
				 sizeof *row, &added);
	wanted.id = row->id;
	*row = wanted;
	return row;
}

const Title *profile_add_title(Profile *profile, const char *text)
{
	if (!text)
		return NULL;
	const char *key = profile_intern(profile, text);
	bool added;
	Title *title = find_or_add(profile->titles, profile->index->titles, &key, sizeof key,
				   sizeof *title, &added);
	if (added)
		title->text = key;
	return title;
}

const Reading *profile_add_reading(Profile *profile, const Reading *reading)
{
	Reading wanted = *reading;
	wanted.path = profile_intern(profile, reading->path);
	wanted.text = profile_intern(profile, reading->text);
	uint64_t key[] = { wanted.depth, (uintptr_t)wanted.path, (uintptr_t)wanted.text,
			   wanted.state, wanted.is_string };
	bool added;
	Reading *row = find_or_add(profile->readings, profile->index->readings, key, sizeof key,
				   sizeof *row, &added);
	wanted.id = row->id;
	*row = wanted;
	return row;
}

const ReadingList *profile_add_reading_list(Profile *profile, const Reading *const *readings,
					    uint32_t count)
{
	if (!count)
		return NULL;
	size_t size = count * sizeof *readings;
	bool added;
	ReadingList *list = find_or_add(profile->reading_lists, profile->index->reading_lists,
					readings, size, sizeof *list + size, &added);
	list->count = count;
	memcpy(list->readings, readings, size);
	return list;
}

void profile_add_sample(Profile *profile, const Sample *sample)
{
	Sample row = *sample;
	row.syscall = profile_intern(profile, sample->syscall);
	row.wchan = profile_intern(profile, sample->wchan);
	row.reason = profile_intern(profile, sample->reason);
	g_array_append_val(row.tasks ? profile->task_samples : profile->samples, row);
}

static int by_shot(const void *a, const void *b)
{
	return COMPARE(((const Sample *)a)->shot, ((const Sample *)b)->shot);
}

/* Sorting takes memory, and is seldom needed. */
static void sort_by_shot(GArray *samples)
{
	const Sample *rows = (Sample *)samples->data;
	for (guint i = 1; i < samples->len; i++)
		if (by_shot(&rows[i - 1], &rows[i]) > 0) {
			g_array_sort(samples, by_shot);
			return;
		}
}

void profile_sort_samples(Profile *profile)
{
	sort_by_shot(profile->samples);
	sort_by_shot(profile->task_samples);
}

void profile_set_start(Profile *profile, double start_time)
{
	profile->summary.start_time = round(start_time * 1000) / 1000;
	g_autoptr(GDateTime) time =
		g_date_time_new_from_unix_utc((gint64)profile->summary.start_time);
	g_autofree char *text = time ? g_date_time_format_iso8601(time) : NULL;
	profile->summary.started = profile_intern(profile, text);
}

void profile_set_command(char ***field, char *const *command)
{
	g_autoptr(GStrvBuilder) valid = g_strv_builder_new();
	for (; command && *command; command++) {
		g_autofree char *word = g_utf8_make_valid(*command, -1);
		g_strv_builder_add(valid, word);
	}
	g_strfreev(*field);
	*field = g_strv_builder_end(valid);
}
