#include "runtime/native_outline.h"

#include <string.h>

#include "image/symbols.h"
#include "image/unwind_table.h"
#include "runtime/loop_code.h"

static bool has_frame_within(const GArray *native_frames, const Image *image, Range code)
{
	for (guint i = 0; i < native_frames->len; i++) {
		const NativeFrame *frame = &g_array_index(native_frames, NativeFrame, i);
		if (frame->image == image && range_contains(code, frame->address))
			return true;
	}
	return false;
}

bool has_frame_in(const GArray *native_frames, const Image *image)
{
	return has_frame_within(native_frames, image, (Range){ 0, UINT64_MAX });
}

bool is_running_script(const LoadedInterpreter *interpreter, const GArray *native_frames)
{
	Image *image = interpreter->loaded.file.image;
	const Symbol *runner = image_symbol_named(image, interpreter->language->signature);
	return runner &&
	       has_frame_within(native_frames, image, (Range){ runner->address, runner->size });
}

/* Native frames are relative to their files, so each method's function says where its file is. */
static GHashTable *biases_of_methods(AddressSpace *space, const ScriptFrames *script)
{
	GHashTable *biases = g_hash_table_new(NULL, NULL);
	for (size_t i = 0; i < script->count; i++) {
		const KnownFrame *known = script->frames[i].known;
		LoadedImage loaded;
		if (known && known->native_function &&
		    address_space_image_at(space, known->native_function, &loaded))
			g_hash_table_insert(biases, loaded.image, GSIZE_TO_POINTER(loaded.bias));
	}
	return biases;
}

OutlineFrame *outline_native_frames(const LoadedInterpreter *interpreter,
				    const ScriptFrames *script, const GArray *native_frames)
{
	LoadedImage file = interpreter->loaded.file;
	const LoopCode *loop = loop_code_of(file.image, script->loop_code - file.bias,
					    script->loop_restarter - file.bias);
	g_autoptr(GHashTable) biases = biases_of_methods(interpreter->loaded.space, script);
	OutlineFrame *outline_frames = g_new(OutlineFrame, native_frames->len);
	for (guint i = 0; i < native_frames->len; i++) {
		const NativeFrame *frame = &g_array_index(native_frames, NativeFrame, i);
		outline_frames[i] =
			(OutlineFrame){ is_loop_frame(loop, native_frames, i), frame->sp };
		void *bias;
		Range function;
		if (g_hash_table_lookup_extended(biases, frame->image, NULL, &bias) &&
		    image_unwind_range(frame->image, frame->address, &function))
			outline_frames[i].function = function.address + GPOINTER_TO_SIZE(bias);
	}
	/* A walk ends at what a JIT has compiled, which runs script frames as the loop does. */
	guint last = native_frames->len - 1;
	if (interpreter->language->always_in_loop &&
	    !g_array_index(native_frames, NativeFrame, last).image)
		outline_frames[last].is_loop = true;
	return outline_frames;
}

struct StackChanges {
	uint64_t address;
	size_t size;
	const uint8_t *before; /* the snapshot's */
	uint8_t differences[]; /* the two copies, exclusive-ored */
};

StackChanges *stack_changes_since(const Snapshot *snapshot, AddressSpace *space)
{
	StackChanges *changes = g_malloc(sizeof *changes + snapshot->stack_size);
	changes->address = snapshot->stack_address;
	changes->before = snapshot->stack;
	changes->size = address_space_read(space, snapshot->stack_address, changes->differences,
					   snapshot->stack_size);
	for (size_t i = 0; i < changes->size; i++)
		changes->differences[i] ^= snapshot->stack[i];
	return changes;
}

static bool has_word(const StackChanges *changes, uint64_t address)
{
	uint64_t offset = address - changes->address;
	return offset <= changes->size && changes->size - offset >= WORD_BYTES;
}

static uint64_t word_of(const StackChanges *changes, const uint8_t *copy, uint64_t address)
{
	uint64_t word;
	memcpy(&word, copy + (address - changes->address), sizeof word);
	return word;
}

static bool is_unchanged(const StackChanges *changes, uint64_t address)
{
	return has_word(changes, address) && !word_of(changes, changes->differences, address);
}

/* Where calls push none, it is anywhere in the frame, or in a register that cannot be checked. */
static bool keeps_return_address(const StackChanges *changes, const NativeFrame *frame,
				 const NativeFrame *caller)
{
	if (PUSHED_BY_CALL)
		return is_unchanged(changes, caller->sp - PUSHED_BY_CALL);
	for (uint64_t slot = frame->sp; slot < caller->sp; slot += WORD_BYTES) {
		if (!has_word(changes, slot))
			return false;
		uint64_t word = without_signature(word_of(changes, changes->before, slot));
		if (word == caller->bias + caller->address + 1)
			return is_unchanged(changes, slot);
	}
	return true;
}

bool stacks_fit(const LoadedInterpreter *interpreter, const ScriptFrames *script,
		const GArray *native_frames, const NativeOutline *native,
		const StackChanges *changes)
{
	size_t native_loops = count_native_loops(native), script_loops = count_script_loops(script);
	if (native->is_complete ? native_loops != script_loops : native_loops > script_loops)
		return false;
	bool must_be_there = false;
	for (size_t i = 0; i + 1 < native->count; i++) {
		const NativeFrame *frame = &g_array_index(native_frames, NativeFrame, i);
		must_be_there |=
			native->frames[i].is_loop || frame->image != interpreter->loaded.file.image;
		if (must_be_there && !keeps_return_address(changes, frame, frame + 1))
			return false;
	}
	return true;
}
