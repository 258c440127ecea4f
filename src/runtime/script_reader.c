#include "runtime/script_reader.h"

#include <string.h>

#include "runtime/script_values.h"

enum {
	CONFIRMATIONS_FOR_TRUST = 2,
	MAX_KNOWN_FRAMES = 8192,
	/* A read that straddles a call or a return mixes two stacks. Any one mixture comes up in at
	 * most a quarter of reads, so it passes once in four thousand tries. */
	AGREEING_READS = 6,
};

struct ScriptReader {
	const Reader *language;
	const Host *host;
	ReadFunction read;
	void *source;
	void *state;
	uint64_t look;
	GHashTable *known; /* by key */
	WalkedStack raw;
	FrameText text;
};

static guint key_hash(const void *data)
{
	const FrameKey *key = data;
	const uint64_t odd = 0x9e3779b97f4a7c15;
	return ((key->code * odd + key->position) * odd + key->detail) * odd >> 32;
}

static gboolean key_equal(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(FrameKey)) == 0;
}

static void known_frame_clear(void *data)
{
	KnownFrame *known = data;
	g_free(known->function);
	g_free(known->file);
}

static void known_frame_release(void *known)
{
	g_rc_box_release_full(known, known_frame_clear);
}

void script_frames_free(ScriptFrames *script)
{
	for (size_t i = 0; script && i < script->count; i++) {
		g_clear_pointer(&script->frames[i].known, known_frame_release);
		g_clear_pointer(&script->frames[i].values, value_set_release);
	}
	g_free(script);
}

ScriptReader *script_reader_new(const Reader *language, const Host *host, ReadFunction read,
				void *source)
{
	ScriptReader *reader = g_new(ScriptReader, 1);
	*reader = (ScriptReader){
		language,
		host,
		read,
		source,
		.known = g_hash_table_new_full(key_hash, key_equal, NULL, known_frame_release),
		.raw.frames = g_array_new(FALSE, FALSE, sizeof(WalkedFrame)),
		.text = { g_string_new(NULL), g_string_new(NULL) },
	};
	return reader;
}

static void close_state(ScriptReader *reader)
{
	if (reader->state && reader->language->close)
		reader->language->close(reader->state);
	g_clear_pointer(&reader->state, g_free);
}

void script_reader_free(ScriptReader *reader)
{
	close_state(reader);
	g_hash_table_unref(reader->known);
	g_array_unref(reader->raw.frames);
	g_string_free(reader->text.function, TRUE);
	g_string_free(reader->text.file, TRUE);
	g_free(reader);
}

static void begin_look(ScriptReader *reader)
{
	reader->look++;
	memory_begin_look(reader->host->memory, reader->read, reader->source);
}

OpenResult script_reader_open(ScriptReader *reader, GString *version)
{
	close_state(reader);
	reader->state = g_malloc0(reader->language->state_size);
	begin_look(reader);
	return reader->language->open(reader->state, reader->host, g_string_truncate(version, 0));
}

static bool read_text(ScriptReader *reader, const FrameKey *key)
{
	FrameText *text = &reader->text;
	*text = (FrameText){ g_string_truncate(text->function, 0),
			     g_string_truncate(text->file, 0) };
	return reader->language->name(reader->state, key, text) &&
	       !memory_is_exhausted(reader->host->memory) &&
	       strlen(text->function->str) == text->function->len &&
	       strlen(text->file->str) == text->file->len;
}

static bool has_text(const KnownFrame *known, const FrameText *text)
{
	return known->line == text->line && known->native_function == text->native_function &&
	       g_str_equal(known->function, text->function->str) &&
	       g_str_equal(known->file, text->file->str);
}

static KnownFrame *add_known(ScriptReader *reader, const FrameKey *key, bool is_unstable)
{
	const FrameText *text = &reader->text;
	KnownFrame *known = g_rc_box_new(KnownFrame);
	*known = (KnownFrame){
		*key,
		g_strdup(text->function->str),
		g_strdup(text->file->str),
		text->line,
		text->native_function,
		.is_unstable = is_unstable || text->is_transient,
	};
	if (g_hash_table_size(reader->known) >= MAX_KNOWN_FRAMES)
		g_hash_table_remove_all(reader->known);
	g_hash_table_replace(reader->known, &known->key, known);
	return known;
}

static bool name_frame(ScriptReader *reader, const FrameKey *key, bool may_trust,
		       ScriptFrame *frame)
{
	KnownFrame *known = g_hash_table_lookup(reader->known, key);
	bool is_checked = known && known->checked_in_look == reader->look;
	frame->is_on_trust = may_trust && known && !is_checked && !known->is_unstable &&
			     known->confirmations >= CONFIRMATIONS_FOR_TRUST;
	if (!is_checked && !frame->is_on_trust) {
		if (!read_text(reader, key))
			return false;
		if (known && has_text(known, &reader->text))
			known->confirmations += known->confirmations < CONFIRMATIONS_FOR_TRUST;
		else
			known = add_known(reader, key, known != NULL);
		known->checked_in_look = reader->look;
	}
	if (*known->function)
		frame->known = g_rc_box_acquire(known);
	return true;
}

/* The leaf may have been caught half made or half undone, and is then left out. */
static bool name_frames(ScriptReader *reader, ScriptFrames *script, bool may_drop_leaf)
{
	for (size_t i = 0; i < script->count; i++) {
		const WalkedFrame *raw = &g_array_index(reader->raw.frames, WalkedFrame, i);
		ScriptFrame *frame = &script->frames[i];
		frame->starts_loop = raw->starts_loop;
		frame->loop_stack_address = raw->loop_stack_address;
		frame->address = raw->address;
		if (key_equal(&raw->key, &(FrameKey){ 0 }) ||
		    name_frame(reader, &raw->key, true, frame))
			continue;
		if (i > 0 || !may_drop_leaf || script->count == 1)
			return false;
	}
	return true;
}

static WalkResult walk_frames(ScriptReader *reader, const ThreadIdentity *thread)
{
	begin_look(reader);
	reader->raw = (WalkedStack){ g_array_set_size(reader->raw.frames, 0) };
	WalkResult result = reader->language->walk(reader->state, thread, &reader->raw);
	return memory_is_exhausted(reader->host->memory) ? WALK_FAILED : result;
}

void script_rehearse(ScriptReader *reader, const ThreadIdentity *thread)
{
	walk_frames(reader, thread);
}

static ScriptFrames *read_once(ScriptReader *reader, const ThreadIdentity *thread, bool is_still)
{
	WalkResult result = walk_frames(reader, thread);
	const WalkedStack *raw = &reader->raw;
	size_t count = result == WALK_DONE ? raw->frames->len : 0;
	ScriptFrames *script = g_malloc0(sizeof *script + count * sizeof *script->frames);
	*script = (ScriptFrames){ result,	    raw->loop_code, raw->loop_restarter,
				  raw->root_object, count,	    raw->is_presumed };
	if (!name_frames(reader, script, is_still))
		script->result = WALK_FAILED;
	return script;
}

ScriptFrames *script_read(ScriptReader *reader, const ThreadIdentity *thread)
{
	return read_once(reader, thread, true);
}

void script_read_values(ScriptReader *reader, const WantedValues *wanted, ScriptFrames *script)
{
	if (reader->language->values && script->result == WALK_DONE)
		read_script_values(reader->language->values, reader->state, wanted, script);
}

static size_t leaf_of(const ScriptFrames *script)
{
	size_t i = 0;
	while (i < script->count && !script->frames[i].known)
		i++;
	return i;
}

/* Only the leaf's line may differ. */
static bool agree(const ScriptFrames *a, const ScriptFrames *b)
{
	if (a->result != b->result || a->count != b->count)
		return false;
	size_t leaf = leaf_of(a);
	for (size_t i = 0; i < a->count; i++) {
		const KnownFrame *x = a->frames[i].known, *y = b->frames[i].known;
		if (a->frames[i].starts_loop != b->frames[i].starts_loop || !x != !y)
			return false;
		if (x && y &&
		    (!g_str_equal(x->function, y->function) || !g_str_equal(x->file, y->file) ||
		     (i != leaf && x->line != y->line)))
			return false;
	}
	return true;
}

ScriptFrames *script_read_moving(ScriptReader *reader, const ThreadIdentity *thread)
{
	ScriptFrames *script = read_once(reader, thread, false);
	for (int i = 1; i < AGREEING_READS && script->result == WALK_DONE; i++) {
		g_autoptr(ScriptFrames) again = read_once(reader, thread, false);
		if (!agree(script, again))
			script->result = WALK_FAILED;
	}
	size_t leaf = leaf_of(script);
	if (script->result == WALK_DONE && leaf < script->count &&
	    reader->language->position_is_in_code &&
	    !reader->language->position_is_in_code(reader->state, &script->frames[leaf].known->key))
		script->result = WALK_FAILED;
	return script;
}

char *script_thread_name(ScriptReader *reader, const ScriptFrames *script)
{
	const KnownFrame *root = NULL;
	for (size_t i = script->count; !root && i-- > 0;)
		root = script->frames[i].known;
	if (!reader->language->thread_name || script->result != WALK_DONE || !root)
		return NULL;
	begin_look(reader);
	g_autoptr(GString) name = g_string_new(NULL);
	bool has_name = reader->language->thread_name(reader->state, root->function,
						      script->root_object, name);
	return has_name && *name->str ? g_strdup(name->str) : NULL;
}

bool script_lock_holder(ScriptReader *reader, uint64_t futex, ThreadIdentity *holder)
{
	*holder = (ThreadIdentity){ 0 };
	begin_look(reader);
	return reader->language->lock_holder &&
	       reader->language->lock_holder(reader->state, futex, holder);
}

ThreadIdentity script_guard_holder(ScriptReader *reader, uint64_t futex)
{
	ThreadIdentity holder = { 0 };
	begin_look(reader);
	if (reader->language->guard_holder)
		reader->language->guard_holder(reader->state, futex, &holder);
	return holder;
}

const char *script_unseen_waits(ScriptReader *reader, const AddressSpace *space)
{
	g_auto(GStrv) environment =
		reader->language->unseen_waits ? address_space_environment(space) : NULL;
	return environment ? reader->language->unseen_waits(reader->state, environment) : NULL;
}

typedef struct {
	ScriptReader *reader;
	const Frame *(*pool)(void *context, KnownFrame *known);
	void *context;
} TaskNamer;

static const Frame *name_task_frame(void *context, const FrameKey *key)
{
	const TaskNamer *namer = context;
	ScriptFrame frame = { 0 };
	if (!name_frame(namer->reader, key, false, &frame) || !frame.known)
		return NULL;
	const Frame *pooled = namer->pool(namer->context, frame.known);
	known_frame_release(frame.known);
	return pooled;
}

TasksResult script_read_tasks(ScriptReader *reader, const TaskSink *sink,
			      const Frame *(*pool)(void *context, KnownFrame *known), void *context)
{
	if (!reader->language->read_tasks)
		return TASKS_ABSENT;
	begin_look(reader);
	ScriptTasks out = { sink, reader->read, reader->source, name_task_frame,
			    &(TaskNamer){ reader, pool, context } };
	return reader->language->read_tasks(reader->state, reader->host, &out);
}

/* Objects that are gone by now, as when the process has exited, were not yet gone when their frame
 * was running. But if others have taken their place, there is no telling when they did. */
bool script_confirm(ScriptReader *reader, const ScriptFrames *script)
{
	begin_look(reader);
	for (size_t i = 0; i < script->count; i++) {
		KnownFrame *known = script->frames[i].known;
		if (!known || !script->frames[i].is_on_trust ||
		    known->checked_in_look == reader->look)
			continue;
		known->checked_in_look = reader->look;
		bool is_there = read_text(reader, &known->key);
		if (is_there && has_text(known, &reader->text))
			continue;
		known->is_unstable = true;
		if (is_there)
			return false;
	}
	return true;
}
