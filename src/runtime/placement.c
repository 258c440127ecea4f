/* Script frames are placed from the root down. A frame that was called from C goes just inside the
 * call of the loop that runs it, and the frames that it calls follow it. A method written in C goes
 * just outside the function that implements it. */
#include "runtime/placement.h"

/* How far above its sp the outermost frame of a stack that was cut short is taken to reach. */
enum { LAST_FRAME_BYTES = 1024 };

size_t count_native_loops(const NativeOutline *native)
{
	size_t count = 0;
	for (size_t i = 0; i < native->count; i++)
		count += native->frames[i].is_loop;
	return count;
}

size_t count_script_loops(const ScriptFrames *script)
{
	size_t count = 0;
	for (size_t i = 0; i < script->count; i++)
		count += script->frames[i].starts_loop;
	return count;
}

typedef struct {
	const NativeOutline *native;
	size_t place;
	size_t next_loop; /* one past the next frame of the loop before `place`, or 0 */
} Cursor;

static void move_to(Cursor *cursor, size_t place)
{
	cursor->place = place;
	cursor->next_loop = MIN(cursor->next_loop, place);
	while (cursor->next_loop && !cursor->native->frames[cursor->next_loop - 1].is_loop)
		cursor->next_loop--;
}

static void enter_next_loop(Cursor *cursor)
{
	if (cursor->next_loop)
		move_to(cursor, cursor->next_loop - 1);
}

static void enter_frame_around(Cursor *cursor, uint64_t stack_address)
{
	const OutlineFrame *frames = cursor->native->frames;
	size_t place = cursor->place;
	if (!place || stack_address < frames[0].sp)
		return;
	uint64_t end = place < cursor->native->count ? frames[place].sp
						     : frames[place - 1].sp + LAST_FRAME_BYTES;
	if (stack_address >= end)
		return;
	do
		place--;
	while (frames[place].sp > stack_address);
	move_to(cursor, place);
}

/* The function has no frame if it ended in a jump to another. */
static size_t place_method(Cursor *cursor, uint64_t function)
{
	enum { MAX_FRAMES_BEFORE_METHOD = 32 };
	size_t start = cursor->place;
	for (size_t place = start;
	     place > cursor->next_loop && start - place < MAX_FRAMES_BEFORE_METHOD; place--)
		if (cursor->native->frames[place - 1].function == function) {
			move_to(cursor, place - 1);
			return place;
		}
	return start;
}

size_t *place_script_frames(const ScriptFrames *script, const NativeOutline *native)
{
	Cursor cursor = { native, .next_loop = native->count };
	move_to(&cursor, native->count);

	/* The counts differ by one at the leaf while a loop is being entered or left, so the roots
	 * are paired. If either stack lacks its root, only the leaves can be. */
	size_t native_loops = count_native_loops(native), script_loops = count_script_loops(script);
	size_t unseen_loops = 0;
	if (!native->is_complete && script_loops > native_loops)
		unseen_loops = script_loops - native_loops;
	size_t unused_loops = native_loops > script_loops + 1 ? native_loops - script_loops : 0;

	size_t *places = g_new(size_t, script->count);
	for (size_t i = script->count; i-- > 0;) {
		const ScriptFrame *frame = &script->frames[i];
		if (frame->loop_stack_address) {
			enter_frame_around(&cursor, frame->loop_stack_address);
		} else if (frame->starts_loop && unseen_loops) {
			unseen_loops--;
		} else if (frame->starts_loop) {
			for (; unused_loops; unused_loops--)
				enter_next_loop(&cursor);
			enter_next_loop(&cursor);
		}
		bool is_method = frame->known && frame->known->native_function && !unseen_loops;
		places[i] = is_method ? place_method(&cursor, frame->known->native_function)
				      : cursor.place;
	}
	return places;
}
