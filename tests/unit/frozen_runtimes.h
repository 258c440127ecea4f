/* Reads real runtimes, which are kept stopped, through a memory that a string of edits damages.
 * Shared by a test and a fuzzer, which run from the root of the source tree. */
#pragma once

#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "arch/registers.h"
#include "process/task.h"
#include "runtime/engine.h"
#include "runtime/go/goroutines.h"
#include "runtime/loaded_runtime.h"
#include "runtime/script_reader.h"

typedef enum { FROZEN_GO, FROZEN_ASYNCIO, FROZEN_PHP, FROZEN_JAVA, FROZEN_V8, FROZEN_COUNT } Frozen;

/* Changes one word of one of the reads. */
typedef struct __attribute__((packed)) {
	uint16_t read, word, other;
	uint8_t how;
} Edit;

typedef struct {
	pid_t pid;
	AddressSpace *space;
	GArray *images;
	Host host;
	void *state; /* of an engine */
	const Edit *edits;
	size_t edit_count;
	uint32_t reads, clean_reads;
	uint32_t frames; /* that the last look named */
	uint64_t sum_of_lines; /* of an engine's */
	void (*tamper)(uint8_t *bytes, size_t size); /* with each read; may be NULL */
} FrozenRuntime;

static inline void damage(const Edit *edit, uint8_t *bytes, size_t words)
{
	uint8_t *word = bytes + 8 * (edit->word % words);
	if (edit->how % 3 == 0)
		memmove(word, bytes + 8 * (edit->other % words), 8);
	else if (edit->how % 3 == 1)
		word[edit->other % 8] ^= 1 << edit->how / 3 % 8;
	else
		memset(word, edit->other, 8);
}

static inline size_t read_edited(void *source, uint64_t address, void *buffer, size_t size)
{
	FrozenRuntime *frozen = source;
	size = address_space_read(frozen->space, address, buffer, size);
	for (size_t i = 0; size >= 8 && i < frozen->edit_count; i++)
		if (frozen->edits[i].read % frozen->clean_reads == frozen->reads)
			damage(&frozen->edits[i], buffer, size / 8);
	if (frozen->tamper)
		frozen->tamper(buffer, size);
	frozen->reads++;
	return size;
}

static inline uint64_t symbol_in_any_image(void *frozen, const char *name)
{
	const LoadedImage *image = find_image_with(name, ((FrozenRuntime *)frozen)->images);
	return image ? loaded_symbol(*image, name) : 0;
}

static inline bool never_stays(void *frozen, uint64_t id, uint64_t turn)
{
	return false;
}

static inline void count_task(void *frozen, uint64_t id, uint64_t turn, const TaskPlace *place)
{
	for (uint32_t i = 0; place && i < place->count; i++)
		((FrozenRuntime *)frozen)->frames +=
			place->locations[i].image || place->locations[i].named;
	g_assert(!place || (place->own <= place->count && (place->own || !place->count)));
}

static inline const Frame *any_frame(void *frozen, KnownFrame *known)
{
	static const Frame frame;
	return &frame;
}

static inline void read_goroutines(FrozenRuntime *frozen)
{
	Goroutines *goroutines = goroutines_new(g_array_index(frozen->images, LoadedImage, 0),
						frozen->host.memory, read_edited, frozen);
	goroutines_read(goroutines, &(TaskSink){ never_stays, count_task, frozen });
	goroutines_free(goroutines);
}

static inline void read_script(FrozenRuntime *frozen, const Reader *language)
{
	g_autoptr(ScriptReader) reader =
		script_reader_new(language, &frozen->host, read_edited, frozen);
	g_autoptr(GString) version = g_string_new(NULL);
	if (script_reader_open(reader, version) != OPEN_DONE)
		return;
	g_autoptr(ScriptFrames) script =
		script_read(reader, &(ThreadIdentity){ frozen->pid, .is_main = true });
	frozen->frames += script->result == WALK_DONE && !language->read_tasks ? script->count : 0;
	for (int shot = 0; shot < 2; shot++)
		script_read_tasks(reader, &(TaskSink){ never_stays, count_task, frozen }, any_frame,
				  frozen);
}

static inline bool find_frozen_code(void *frozen, uint64_t address, Image **image, uint64_t *bias)
{
	AddressSpace *space = ((FrozenRuntime *)frozen)->space;
	const Mapping *mapping = address_space_mapping_at(space, address);
	LoadedImage code = { 0 };
	if (!mapping || !mapping->executable)
		return false;
	bool is_in_file = address_space_image_at(space, address, &code);
	*image = is_in_file ? code.image : NULL;
	*bias = is_in_file ? code.bias : 0;
	return true;
}

static inline void count_frame(void *frozen, const EngineFrame *frame)
{
	((FrozenRuntime *)frozen)->frames += frame->line != 0;
	((FrozenRuntime *)frozen)->sum_of_lines += frame->line;
}

static inline GArray *walk_and_name(FrozenRuntime *frozen, const Engine *engine,
				    const Snapshot *snapshot)
{
	CodeMap code = { find_frozen_code,	 frozen,	false,
			 address_space_read,	 frozen->space, .step = engine->step,
			 .engine = frozen->state };
	GArray *frames = g_array_new(FALSE, FALSE, sizeof(NativeFrame));
	unwind(snapshot, &code, frames);
	for (guint i = 0; i < frames->len; i++)
		if (g_array_index(frames, NativeFrame, i).notes.kind)
			engine->name(frozen->state, &g_array_index(frames, NativeFrame, i),
				     &(EngineNames){ count_frame, frozen });
	return frames;
}

/* Each frame also serves as a leaf, with registers that point anywhere into the stack. */
static inline void read_thread(FrozenRuntime *frozen, const Engine *engine, pid_t tid)
{
	static uint8_t stack[24 << 10];
	g_auto(Task) task = task_of(frozen->pid, tid);
	SyscallLine line;
	if (!task_read_syscall(&task, &line) || line.running)
		return;
	Snapshot snapshot = { .stack_address = line.sp, .stack = stack };
	registers_from_syscall(&line.call, line.sp, line.pc, &snapshot);
	snapshot.stack_size = read_edited(frozen, line.sp, stack, sizeof stack);
	g_autoptr(GArray) frames = walk_and_name(frozen, engine, &snapshot);
	for (size_t i = 0; i < MIN(frozen->edit_count, 2); i++) {
		const Edit *edit = &frozen->edits[i];
		const NativeFrame *frame =
			&g_array_index(frames, NativeFrame, edit->word % frames->len);
		for (Register which = 0; which < REGISTER_COUNT; which++)
			register_set(&snapshot.registers, which,
				     frame->sp + 8 * (uint64_t)(edit->other * (which + 1) % 32));
		register_set(&snapshot.registers, REGISTER_SP, frame->sp);
		register_set(&snapshot.registers, REGISTER_PC, frame->address + edit->how - 128);
		snapshot.in_syscall = false;
		g_array_unref(walk_and_name(frozen, engine, &snapshot));
	}
	g_autoptr(GString) text = g_string_new(NULL);
	if (engine->thread_name) {
		engine->thread_name(frozen->state, tid, text);
		engine->awaited_lock(frozen->state, tid, &(EngineLock){ 0 }, text);
	}
}

/* To open one is slow, so only some looks damage that. */
static inline void read_engine(FrozenRuntime *frozen, const Engine *engine, bool opens)
{
	memory_begin_look(frozen->host.memory, read_edited, frozen);
	void *kept = frozen->state;
	g_autoptr(GString) version = g_string_new(NULL);
	if (opens || !kept)
		frozen->state = g_malloc0(engine->state_size);
	bool is_open = frozen->state == kept ||
		       engine->open(frozen->state, &frozen->host, version) != OPEN_FAILED;
	g_autoptr(GArray) tids = list_threads(frozen->pid);
	for (guint i = 0; is_open && i < tids->len; i++)
		read_thread(frozen, engine, g_array_index(tids, pid_t, i));
	if (kept && frozen->state != kept) {
		engine->close(frozen->state);
		g_free(frozen->state);
		frozen->state = kept;
	}
}

static inline void look_at_frozen(FrozenRuntime *frozen, Frozen which, bool opens)
{
	frozen->sum_of_lines = frozen->reads = frozen->frames = 0;
	if (which == FROZEN_GO)
		read_goroutines(frozen);
	else if (which == FROZEN_ASYNCIO || which == FROZEN_PHP)
		read_script(frozen, which == FROZEN_PHP ? &php_reader : &python_reader);
	else
		read_engine(frozen, which == FROZEN_JAVA ? &java_engine : &v8_engine, opens);
}

static inline void die_with_parent(void *unused)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
}

static inline pid_t start_and_freeze(Frozen which)
{
	static const char *const commands[] = {
		"exec \"$0/../samples/go_tasks\" parked",
		"exec /usr/bin/python3 tests/targets/scripts/tasks.py parents",
		"exec php tests/targets/scripts/scenes.php plain",
		"exec java -Xbatch -XX:-UsePerfData -cp \"$0/../samples/java\" Scenes everything",
		"exec node --allow-natives-syntax tests/targets/scripts/scenes.js stop OptimizeFunctionOnNextCall",
	};
	g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
	g_autofree char *folder = g_path_get_dirname(self);
	GPid pid;
	int input, output;
	char said;
	g_assert_true(g_spawn_async_with_pipes(
		NULL, (char *[]){ "/bin/sh", "-c", (char *)commands[which], folder, NULL }, NULL,
		G_SPAWN_DO_NOT_REAP_CHILD, die_with_parent, NULL, &pid, &input, &output, NULL,
		NULL));
	do
		g_assert_true(read(output, &said, 1) == 1);
	while (said != '\n');
	g_usleep(200000);
	kill(pid, SIGSTOP);
	waitpid(pid, NULL, WUNTRACED);
	return pid;
}

/* It is started on first use, and ends with this process. */
static inline FrozenRuntime *frozen_runtime(Frozen which)
{
	static FrozenRuntime runtimes[FROZEN_COUNT];
	FrozenRuntime *frozen = &runtimes[which];
	if (frozen->pid)
		return frozen;
	frozen->pid = start_and_freeze(which);
	frozen->space = address_space_open(frozen->pid, frozen->pid, image_cache_new());
	frozen->images = address_space_images(frozen->space);
	frozen->host = (Host){ memory_new(USUAL_LOOK_BUDGET, USUAL_LOOK_PAGES), symbol_in_any_image,
			       frozen };
	for (int look = 0; look < 2; look++)
		look_at_frozen(frozen, which, false);
	frozen->clean_reads = MAX(frozen->reads, 1);
	return frozen;
}

/* The first byte chooses the runtime. Returns how many frames were named. */
static inline uint32_t read_damaged_runtime(const uint8_t *bytes, size_t size)
{
	if (!size)
		return 0;
	FrozenRuntime *frozen = frozen_runtime(bytes[0] % FROZEN_COUNT);
	frozen->edits = (const Edit *)(bytes + 1);
	frozen->edit_count = (size - 1) / sizeof(Edit);
	look_at_frozen(frozen, bytes[0] % FROZEN_COUNT, bytes[0] >= 240);
	return frozen->frames;
}
