#include "runtime/runtime.h"

#include "analysis/wait_purpose.h"
#include "image/go_table.h"
#include "image/symbols.h"
#include "runtime/go/goroutines.h"
#include "runtime/join.h"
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

Language image_language(Image *image)
{
	for (size_t i = 0; i < LANGUAGES; i++)
		if (image_symbol_named(image, languages[i]->signature))
			return languages[i]->language;
	return image_engine_language(image);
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

bool runtime_prepare(Runtime *runtime)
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

bool runtime_has_engine(const Runtime *runtime)
{
	return runtime && runtime->engine;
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

bool runtime_may_have_tasks(const Runtime *runtime)
{
	for (size_t i = 0; i < LANGUAGES; i++)
		if (is_readable(runtime->interpreters[i]) && languages[i]->read_tasks)
			return true;
	return runtime->goroutines;
}

static Joiner joiner_of(const Runtime *runtime, size_t language)
{
	return (Joiner){ runtime->interpreters[language], runtime->runtimes->pool, runtime->paths };
}

static const Frame *pool_frame(void *joiner, KnownFrame *known)
{
	return joiner_pool_frame(joiner, known, true);
}

TasksResult runtime_read_tasks(Runtime *runtime, const TaskSink *sink)
{
	TasksResult result =
		runtime->goroutines ? goroutines_read(runtime->goroutines, sink) : TASKS_ABSENT;
	for (size_t i = 0; i < LANGUAGES; i++) {
		if (!is_readable(runtime->interpreters[i]))
			continue;
		Joiner joiner = joiner_of(runtime, i);
		TasksResult more =
			script_read_tasks(joiner.interpreter->reader, sink, pool_frame, &joiner);
		result = MAX(result, more);
	}
	return result;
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
		Joiner joiner = joiner_of(runtime, i);
		if (!interpreter->is_open &&
		    has_frame_in(native_frames, interpreter->loaded.file.image))
			loaded_interpreter_open(interpreter, true);
		else if (interpreter->is_open && script && script->language == i)
			joiner_join(&joiner, script->frames, script->changes, native_frames, end,
				    locations);
	}
	return loaded_engine_name_frames(runtime->engine, runtime->runtimes->pool, runtime->paths,
					 native_frames, locations) ||
	       script_stack_has_frames(script);
}
