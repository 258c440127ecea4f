#include "runtime/loaded_engine.h"

#include "image/symbols.h"
#include "runtime/native_outline.h"

#define OPENING_GAP_NS (2 * NS_PER_MS)
/* Of walks that came upon its code while it could not be opened */
enum { PATIENCE = 200 };

static const Engine *const engines[] = { &java_engine, &v8_engine };

struct LoadedEngine {
	const Engine *kind;
	LoadedRuntime loaded;
	void *state; /* NULL until it is open */
	int failures;
	int64_t tried_ns;
};

Language image_engine_language(Image *image)
{
	for (size_t i = 0; i < G_N_ELEMENTS(engines); i++)
		if (image_symbol_named(image, engines[i]->signature))
			return engines[i]->language;
	return LANGUAGE_NATIVE;
}

LoadedEngine *loaded_engine_new(AddressSpace *space, const GArray *images, Memory *memory,
				GPtrArray *all_stats)
{
	for (size_t i = 0; i < G_N_ELEMENTS(engines); i++) {
		const LoadedImage *file = find_image_with(engines[i]->signature, images);
		if (!file)
			continue;
		LoadedEngine *engine = g_new(LoadedEngine, 1);
		*engine = (LoadedEngine){ engines[i] };
		loaded_runtime_init(&engine->loaded, space, *file,
				    g_array_index(images, LoadedImage, 0), memory);
		engine->loaded.stats = interpreter_stats_of(all_stats, engines[i]->language,
							    engines[i]->versions, file->image);
		engine->loaded.stats->coarse_lines = engines[i]->coarse_lines;
		engine->loaded.stats->is_unported = !engines[i]->open;
		loaded_runtime_note_starter(&engine->loaded);
		return engine;
	}
	return NULL;
}

static void close_state(LoadedEngine *engine)
{
	if (engine->state)
		engine->kind->close(engine->state);
	g_clear_pointer(&engine->state, g_free);
}

void loaded_engine_free(LoadedEngine *engine)
{
	if (!engine)
		return;
	close_state(engine);
	loaded_runtime_clear(&engine->loaded);
	g_free(engine);
}

static void begin_look(LoadedEngine *engine)
{
	memory_begin_look(engine->loaded.host.memory, address_space_read, engine->loaded.space);
}

/* A failure is normal while the runtime starts. */
void loaded_engine_open(LoadedEngine *engine)
{
	if (!engine || !engine->kind->open || engine->state || engine->failures > PATIENCE ||
	    now_ns() - engine->tried_ns < OPENING_GAP_NS)
		return;
	InterpreterStats *stats = engine->loaded.stats;
	g_autoptr(GString) version = g_string_new(NULL);
	engine->state = g_malloc0(engine->kind->state_size);
	begin_look(engine);
	OpenResult result = engine->kind->open(engine->state, &engine->loaded.host, version);
	engine->tried_ns = now_ns();
	if (result == OPEN_FAILED)
		close_state(engine);
	g_free(stats->version);
	stats->version = g_strdup(version->str);
	stats->lacks_lines = result == OPEN_UNKNOWN_VERSION;
}

void loaded_engine_join_walk(LoadedEngine *engine, CodeMap *code)
{
	if (!engine || !engine->state)
		return;
	begin_look(engine);
	code->step = engine->kind->step;
	code->engine = engine->state;
}

static void note_unseen_waits(const LoadedEngine *engine)
{
	InterpreterStats *stats = engine->loaded.stats;
	stats->unseen_waits = stats->unseen_waits ?: engine->kind->unseen_waits(engine->state);
}

typedef struct {
	Language language;
	FramePool *pool;
	ScriptPaths *paths;
	GArray *locations;
	bool has_named;
} Namer;

static void add_frame(void *context, const EngineFrame *frame)
{
	Namer *namer = context;
	Frame wanted = { .function = frame->function,
			 .full_name = frame->full_name,
			 .file = frame->file ? script_paths_recall(namer->paths, frame->file)
					     : NULL,
			 .line = frame->line,
			 .inlined = frame->is_inlined,
			 .language = frame->is_stub ? LANGUAGE_NATIVE : namer->language };
	g_array_append_vals(namer->locations,
			    &(Location){ .named = frame_pool_add_script(namer->pool, &wanted) }, 1);
	namer->has_named |= frame->file != NULL;
}

static bool is_location_of(const Location *location, const NativeFrame *frame)
{
	return !location->named && location->image == frame->image &&
	       location->address == frame->address;
}

bool loaded_engine_name_frames(LoadedEngine *engine, FramePool *pool, ScriptPaths *paths,
			       const GArray *native_frames, GArray *locations)
{
	if (!engine)
		return false;
	InterpreterStats *stats = engine->loaded.stats;
	if (!engine->state) {
		engine->failures += has_frame_in(native_frames, NULL);
		stats->not_started += has_frame_in(native_frames, NULL);
		return false;
	}
	note_unseen_waits(engine);
	guint count = locations->len, next = 0;
	g_autofree Location *before = g_memdup2(locations->data, count * sizeof *before);
	Namer namer = { engine->kind->language, pool, paths, g_array_set_size(locations, 0) };
	EngineNames names = { add_frame, &namer };
	bool has_failed = false;
	for (guint i = 0; i < count; i++) {
		while (next < native_frames->len &&
		       !g_array_index(native_frames, NativeFrame, next).notes.kind)
			next++;
		const NativeFrame *frame =
			next < native_frames->len ? &g_array_index(native_frames, NativeFrame, next)
						  : NULL;
		bool is_ours = frame && is_location_of(&before[i], frame);
		guint length = locations->len;
		next += is_ours;
		if (is_ours && engine->kind->name(engine->state, frame, &names) && locations->len)
			continue;
		g_array_set_size(locations, length);
		/* Left out, it would seem that its caller had made its call. */
		if (is_ours && i > 0)
			add_frame(&namer, &(EngineFrame){ "[unknown]" });
		else
			g_array_append_val(locations, before[i]);
		has_failed |= is_ours && i > 0;
	}
	stats->still.read += namer.has_named && !has_failed;
	stats->still.failed += has_failed;
	stats->coarse += names.is_coarse;
	return namer.has_named;
}

char *loaded_engine_thread_name(LoadedEngine *engine, int tid)
{
	if (!engine || !engine->state || !engine->kind->thread_name)
		return NULL;
	begin_look(engine);
	g_autoptr(GString) name = g_string_new(NULL);
	bool has_name = engine->kind->thread_name(engine->state, tid, name);
	note_unseen_waits(engine);
	return has_name && *name->str ? g_strdup(name->str) : NULL;
}

bool loaded_engine_awaited_lock(LoadedEngine *engine, int tid, EngineLock *lock, GString *label)
{
	if (!engine || !engine->state || !engine->kind->awaited_lock)
		return false;
	begin_look(engine);
	*lock = (EngineLock){ 0 };
	return engine->kind->awaited_lock(engine->state, tid, lock, label);
}
