#include "runtime/runtime.h"

#include "analysis/futex.h"
#include "image/go_table.h"
#include "image/symbols.h"
#include "runtime/go/goroutines.h"
#include "runtime/loaded_engine.h"
#include "runtime/native_outline.h"
#include "runtime/script_paths.h"
#include "runtime/shell/loaded_shell.h"
#include "runtime/thread_pointers.h"

static const Reader *const languages[] = { &python_reader, &ruby_reader, &perl_reader,
					   &php_reader };
enum { LANGUAGES = G_N_ELEMENTS(languages) };

struct Runtimes {
	FramePool *pool; /* NULL where only native frames are wanted */
	Memory *memory;
	GPtrArray *all_stats;
	Profile *shells; /* only its modules */
};

struct Runtime {
	Runtimes *runtimes;
	AddressSpace *space;
	pid_t inner_pid;
	bool has_searched;
	uint32_t generation; /* of the mappings that were searched */
	LoadedInterpreter *interpreters[LANGUAGES];
	LoadedShell *shell;
	LoadedEngine *engine;
	Goroutines *goroutines;
	ThreadPointers *threads;
	ScriptPaths *paths; /* NULL until there is an interpreter */
};

struct ScriptStack {
	size_t language;
	ScriptFrames *frames;
	StackChanges *changes; /* NULL unless the thread was moving */
};

bool image_runs_scripts(Image *image)
{
	for (size_t i = 0; i < LANGUAGES; i++)
		if (image_symbol_named(image, languages[i]->signature))
			return true;
	return image_has_engine(image);
}

Runtimes *runtimes_new(FramePool *pool)
{
	Runtimes *runtimes = g_new(Runtimes, 1);
	*runtimes =
		(Runtimes){ pool, memory_new(USUAL_LOOK_BUDGET, USUAL_LOOK_PAGES),
			    g_ptr_array_new_with_free_func(interpreter_stats_free), profile_new() };
	return runtimes;
}

void runtimes_free(Runtimes *runtimes)
{
	if (!runtimes)
		return;
	memory_free(runtimes->memory);
	g_ptr_array_unref(runtimes->all_stats);
	profile_free(runtimes->shells);
	g_free(runtimes);
}

void runtimes_describe(const Runtimes *runtimes, Profile *profile)
{
	for_each (InterpreterStats, stats, runtimes->all_stats)
		interpreter_stats_describe(stats, profile);
	for_each (Module, shell, runtimes->shells->modules)
		profile_add_module(profile, shell->name, shell->path, shell->build_id)
			->is_interpreter = true;
	if (runtimes->pool)
		frame_pool_warn(runtimes->pool, profile->warnings);
}

Runtime *runtime_new(Runtimes *runtimes, AddressSpace *space, pid_t inner_pid)
{
	Runtime *runtime = g_new(Runtime, 1);
	*runtime = (Runtime){ runtimes, space, inner_pid, .threads = thread_pointers_new() };
	return runtime;
}

void runtime_free(Runtime *runtime)
{
	if (!runtime)
		return;
	for (size_t i = 0; i < LANGUAGES; i++)
		loaded_interpreter_free(runtime->interpreters[i]);
	loaded_shell_free(runtime->shell);
	loaded_engine_free(runtime->engine);
	goroutines_free(runtime->goroutines);
	thread_pointers_free(runtime->threads);
	script_paths_free(runtime->paths);
	g_free(runtime);
}

static uint64_t find_libc_symbol(void *context, const char *name)
{
	const GArray *images = context;
	uint64_t address = 0;
	for (guint i = 0; i < images->len && !address; i++) {
		LoadedImage loaded = g_array_index(images, LoadedImage, i);
		const char *file = image_name(loaded.image);
		if (i == 0 || g_str_has_prefix(file, "libc.") || g_str_has_prefix(file, "libc-") ||
		    g_str_has_prefix(file, "libpthread") || g_str_has_prefix(file, "ld-"))
			address = loaded_symbol(loaded, name);
	}
	return address;
}

static void search_images(Runtime *runtime)
{
	Runtimes *runtimes = runtime->runtimes;
	g_autoptr(GArray) images = address_space_images(runtime->space);
	if (!runtime->engine)
		runtime->engine = loaded_engine_new(runtime->space, images, runtimes->memory,
						    runtimes->all_stats);
	if (!runtimes->pool)
		return;
	if (!runtime->shell && images->len)
		runtime->shell =
			loaded_shell_new(runtime->space, g_array_index(images, LoadedImage, 0),
					 runtimes->memory, runtimes->shells);
	for (guint i = 0; i < images->len && !runtime->goroutines; i++)
		if (image_is_go(g_array_index(images, LoadedImage, i).image))
			runtime->goroutines = goroutines_new(g_array_index(images, LoadedImage, i),
							     runtimes->memory, address_space_read,
							     runtime->space);
	bool found_any = false;
	for (size_t i = 0; i < LANGUAGES; i++) {
		const LoadedImage *file = find_image_with(languages[i]->signature, images);
		LoadedInterpreter **known = &runtime->interpreters[i];
		if (*known && (!file || file->image != (*known)->loaded.file.image ||
			       file->bias != (*known)->loaded.file.bias))
			g_clear_pointer(known, loaded_interpreter_free);
		if (file && !*known)
			*known = loaded_interpreter_new(languages[i], runtime->space, *file,
							g_array_index(images, LoadedImage, 0),
							runtimes->memory, runtimes->all_stats);
		found_any |= file != NULL;
	}
	if (!runtime->paths && (found_any || runtime->engine))
		runtime->paths = script_paths_new(runtime->space);
	if (!found_any)
		return;
	memory_begin_look(runtimes->memory, address_space_read, runtime->space);
	thread_pointers_find_lists(runtime->threads,
				   &(Host){ runtimes->memory, find_libc_symbol, images });
}

bool runtime_prepare(Runtime *runtime, pid_t tid)
{
	uint32_t generation = address_space_generation(runtime->space);
	if (!runtime->has_searched || generation != runtime->generation) {
		runtime->has_searched = true;
		runtime->generation = generation;
		search_images(runtime);
	}
	loaded_engine_open(runtime->engine);
	bool has_interpreter = false;
	for (size_t i = 0; i < LANGUAGES; i++)
		if (runtime->interpreters[i]) {
			loaded_interpreter_open(runtime->interpreters[i], false);
			has_interpreter = true;
		}
	return has_interpreter;
}

static bool is_readable(const LoadedInterpreter *interpreter)
{
	return interpreter && interpreter->is_open;
}

bool runtime_is_global_lock(Runtime *runtime, uint64_t futex, const Frame *script)
{
	bool is_ruby = script && script->language == LANGUAGE_RUBY;
	ThreadIdentity holder;
	for (size_t i = 0; i < LANGUAGES; i++)
		if (is_readable(runtime->interpreters[i]) &&
		    is_ruby == (languages[i]->language == LANGUAGE_RUBY))
			return is_ruby ? ruby_purpose(script) == FUTEX_FOR_INTERPRETER
				       : script_lock_holder(runtime->interpreters[i]->reader, futex,
							    &holder);
	return false;
}

pid_t runtime_lock_holder(Runtime *runtime, uint64_t futex)
{
	ThreadIdentity holder;
	for (size_t i = 0; i < LANGUAGES; i++)
		if (is_readable(runtime->interpreters[i]) &&
		    script_lock_holder(runtime->interpreters[i]->reader, futex, &holder))
			return holder.tid ?: thread_with_pointer(runtime->threads, holder.pointer);
	return 0;
}

pid_t runtime_guard_holder(Runtime *runtime, uint64_t futex)
{
	ThreadIdentity holder = { 0 };
	for (size_t i = 0; i < LANGUAGES && !holder.pointer; i++)
		if (is_readable(runtime->interpreters[i]))
			holder = script_guard_holder(runtime->interpreters[i]->reader, futex);
	return thread_with_pointer(runtime->threads, holder.pointer);
}

bool runtime_is_shell(const Runtime *runtime)
{
	return runtime->shell;
}

GArray *runtime_shell_lines(Runtime *runtime, const ShellChild *child)
{
	return loaded_shell_lines(runtime->shell, runtime->runtimes->pool, child);
}

bool script_stack_has_frames(const ScriptStack *script)
{
	return script && script->frames->count;
}

void script_stack_free(ScriptStack *script)
{
	if (!script)
		return;
	script_frames_free(script->frames);
	g_free(script->changes);
	g_free(script);
}

/* Empty on a fiber's stack or a signal stack. A thread that moves may have gone deeper since. */
static Range own_stack(AddressSpace *space, const ThreadIdentity *thread, const Snapshot *snapshot,
		       bool moving)
{
	enum { MOVEMENT_BYTES = 16 << 10 };
	uint64_t sp = snapshot->registers.values[REGISTER_SP];
	const Mapping *mapping = address_space_mapping_at(space, sp);
	if (!mapping)
		return (Range){ 0 };
	uint64_t start = sp - (moving ? MOVEMENT_BYTES : RED_ZONE_BYTES);
	if (strcmp(mapping->path, "[stack]") == 0)
		return (Range){ start, mapping->end - start };
	/* A thread's control block lies just above its stack. */
	bool is_below_block =
		!thread->is_main && sp < thread->pointer && thread->pointer < mapping->end;
	return is_below_block ? (Range){ start, thread->pointer - start } : (Range){ 0 };
}

static ThreadIdentity identify(Runtime *runtime, pid_t tid, const Snapshot *snapshot, bool moving)
{
	memory_begin_look(runtime->runtimes->memory, address_space_read, runtime->space);
	ThreadIdentity thread = identify_thread(runtime->threads, tid, snapshot->thread_pointer);
	thread.is_main = tid == runtime->inner_pid;
	if (!moving)
		thread.registers = snapshot->registers;
	thread.stack = own_stack(runtime->space, &thread, snapshot, moving);
	return thread;
}

void runtime_rehearse(Runtime *runtime, pid_t tid, const Snapshot *last)
{
	for (size_t i = 0; i < LANGUAGES; i++) {
		if (!is_readable(runtime->interpreters[i]))
			continue;
		ThreadIdentity thread = identify(runtime, tid, last, true);
		script_rehearse(runtime->interpreters[i]->reader, &thread);
	}
}

static ScriptStack *capture_language(Runtime *runtime, size_t language, pid_t tid,
				     const Snapshot *snapshot, bool moving)
{
	const LoadedInterpreter *interpreter = runtime->interpreters[language];
	if (!is_readable(interpreter))
		return NULL;
	ThreadIdentity thread = identify(runtime, tid, snapshot, moving);
	ScriptStack *script = g_new(ScriptStack, 1);
	*script = (ScriptStack){ language, moving ? script_read_moving(interpreter->reader, &thread)
						  : script_read(interpreter->reader, &thread) };
	if (moving)
		script->changes = stack_changes_since(snapshot, runtime->space);
	return script;
}

/* Of several interpreters in one process, the first that has frames for this thread is taken. */
ScriptStack *runtime_capture(Runtime *runtime, pid_t tid, const Snapshot *snapshot, bool moving)
{
	ScriptStack *script = NULL;
	for (size_t i = 0; i < LANGUAGES && !script_stack_has_frames(script); i++) {
		ScriptStack *found = capture_language(runtime, i, tid, snapshot, moving);
		if (found) {
			script_stack_free(script);
			script = found;
		}
	}
	return script;
}

void runtime_read_values(Runtime *runtime, const WantedValues *wanted, ScriptStack *script)
{
	if (script_stack_has_frames(script))
		script_read_values(runtime->interpreters[script->language]->reader, wanted,
				   script->frames);
}

char *runtime_thread_name(Runtime *runtime, pid_t tid, const ScriptStack *script)
{
	if (!script_stack_has_frames(script))
		return loaded_engine_thread_name(runtime->engine, tid);
	const LoadedInterpreter *interpreter = runtime->interpreters[script->language];
	return is_readable(interpreter) ? script_thread_name(interpreter->reader, script->frames)
					: NULL;
}

static Location location_of(Runtime *runtime, Language language, KnownFrame *known, bool has_line)
{
	const Frame **pooled = has_line ? &known->pooled : &known->pooled_without_line;
	if (!*pooled) {
		g_autofree char *path = script_paths_find(runtime->paths, known->file);
		*pooled = frame_pool_add_script(runtime->runtimes->pool,
						&(Frame){ .function = known->function,
							  .file = path ?: known->file,
							  .line = has_line ? known->line : 0,
							  .language = language });
	}
	return (Location){ .named = *pooled };
}

bool runtime_may_have_tasks(const Runtime *runtime)
{
	for (size_t i = 0; i < LANGUAGES; i++)
		if (is_readable(runtime->interpreters[i]) && languages[i]->read_tasks)
			return true;
	return runtime->goroutines;
}

typedef struct {
	Runtime *runtime;
	Language language;
} Pooler;

static const Frame *pool_frame(void *context, KnownFrame *known)
{
	const Pooler *pooler = context;
	return location_of(pooler->runtime, pooler->language, known, true).named;
}

TasksResult runtime_read_tasks(Runtime *runtime, const TaskSink *sink)
{
	TasksResult result =
		runtime->goroutines ? goroutines_read(runtime->goroutines, sink) : TASKS_ABSENT;
	for (size_t i = 0; i < LANGUAGES; i++) {
		if (!is_readable(runtime->interpreters[i]))
			continue;
		TasksResult more =
			script_read_tasks(runtime->interpreters[i]->reader, sink, pool_frame,
					  &(Pooler){ runtime, languages[i]->language });
		result = MAX(result, more);
	}
	return result;
}

/* Compiled code notes its position only before some calls, so the innermost frame's may be old. */
static bool leaf_line_is_stale(const ScriptFrames *script, const NativeOutline *native,
			       const Location *natives)
{
	size_t loop = 0;
	while (loop < native->count && !native->frames[loop].is_loop)
		loop++;
	return loop < native->count && !natives[loop].image && script->frames[0].known &&
	       script->frames[0].known->line;
}

static bool is_trampoline(const Reader *language, const Location *location)
{
	return language->trampoline_prefix && location->named &&
	       g_str_has_prefix(location->named->function, language->trampoline_prefix);
}

/* Returns whether any frame was shown. */
static bool insert_frames(Runtime *runtime, const ScriptStack *script, const NativeOutline *native,
			  GArray *locations)
{
	const ScriptFrames *frames = script->frames;
	g_autofree size_t *places = place_script_frames(frames, native);
	g_autofree Location *natives = g_memdup2(locations->data, native->count * sizeof *natives);
	const Reader *language = languages[script->language];
	bool is_stale = leaf_line_is_stale(frames, native, natives), has_shown = false;
	runtime->interpreters[script->language]->loaded.stats->had_stale_line |= is_stale;
	g_array_set_size(locations, 0);
	size_t next = 0;
	for (size_t i = 0; i <= frames->count; i++) {
		for (; next < (i < frames->count ? places[i] : native->count); next++)
			if (!is_trampoline(language, &natives[next]))
				g_array_append_val(locations, natives[next]);
		if (i < frames->count && frames->frames[i].known) {
			Location location =
				location_of(runtime, language->language, frames->frames[i].known,
					    i > 0 || !is_stale);
			location.values = frames->frames[i].values;
			g_array_append_val(locations, location);
			has_shown = true;
		}
	}
	return has_shown;
}

static void join_stacks(Runtime *runtime, LoadedInterpreter *interpreter, const ScriptStack *script,
			const GArray *native_frames, StackEnd end, GArray *locations)
{
	InterpreterStats *stats = interpreter->loaded.stats;
	ReadCounts *tally = script->changes ? &stats->moving : &stats->still;
	const ScriptFrames *frames = script->frames;
	if (frames->result != WALK_DONE) {
		bool has_started = frames->result == WALK_FAILED ||
				   is_running_script(interpreter, native_frames);
		*(has_started ? &tally->failed : &stats->not_started) +=
			has_frame_in(native_frames, interpreter->loaded.file.image);
		return;
	}

	g_autofree OutlineFrame *outline_frames =
		outline_native_frames(interpreter, frames, native_frames);
	NativeOutline native = { outline_frames, native_frames->len, end == END_ROOT };
	if (!frames->count) {
		tally->failed += count_native_loops(&native) > 0;
		return;
	}
	/* A thread that waits to be reused still points at a context, now perhaps another's. */
	bool must_show_loop = frames->is_presumed ||
			      (interpreter->language->always_in_loop && native.is_complete);
	if (must_show_loop && !script->changes && count_script_loops(frames) &&
	    !count_native_loops(&native) && !has_frame_in(native_frames, NULL)) {
		tally->failed++;
		return;
	}
	/* Some of them are then run by another thread. */
	if (frames->is_presumed && native.is_complete &&
	    count_script_loops(frames) > count_native_loops(&native)) {
		tally->failed++;
		return;
	}
	if ((script->changes &&
	     !stacks_fit(interpreter, frames, native_frames, &native, script->changes)) ||
	    !script_confirm(interpreter->reader, frames))
		tally->failed++;
	else
		tally->read += insert_frames(runtime, script, &native, locations);
}

void runtime_join_walk(Runtime *runtime, CodeMap *code)
{
	loaded_engine_join_walk(runtime->engine, code);
}

bool runtime_awaited_lock(Runtime *runtime, pid_t tid, EngineLock *lock, GString *label)
{
	return loaded_engine_awaited_lock(runtime->engine, tid, lock, label);
}

bool runtime_interleave(Runtime *runtime, const ScriptStack *script, const GArray *native_frames,
			StackEnd end, GArray *locations)
{
	if (!runtime->runtimes->pool)
		return false;
	for (size_t i = 0; i < LANGUAGES; i++) {
		LoadedInterpreter *interpreter = runtime->interpreters[i];
		if (!interpreter || interpreter->is_refused)
			continue;
		if (!interpreter->is_open &&
		    has_frame_in(native_frames, interpreter->loaded.file.image))
			loaded_interpreter_open(interpreter, true);
		else if (interpreter->is_open && script && script->language == i)
			join_stacks(runtime, interpreter, script, native_frames, end, locations);
	}
	return loaded_engine_name_frames(runtime->engine, runtime->runtimes->pool, runtime->paths,
					 native_frames, locations) ||
	       script_stack_has_frames(script);
}
