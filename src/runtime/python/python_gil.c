/* CPython's global lock, found from the futex of a thread that waits for it. */
#include "runtime/python/python_layout.h"

/* It begins the same way in every version. */
enum { LOCK_INTERVAL = 0, LOCK_LAST_HOLDER = 8, LOCK_IS_LOCKED = 16, LOCK_CONDITION = 32 };
enum { LONGEST_INTERVAL_US = 1000000000 };
/* A condition's two futexes share a word, whose place depends on glibc's version. */
static const uint64_t futex_offsets[] = { 32, 40 };

static bool is_thread_state(const Python *python, uint64_t state)
{
	uint64_t pointer = state % 8 ? 0 : peek(python->memory, state + python->threads.pointer);
	return pointer && pointer % 8 == 0 &&
	       peek(python->memory, pointer + THREAD_MARK_OFFSET) == thread_mark(pointer);
}

bool python_lock_holder(void *state, uint64_t futex, ThreadIdentity *holder)
{
	const Python *python = state;
	Memory *memory = python->memory;
	for (size_t i = 0; i < G_N_ELEMENTS(futex_offsets); i++) {
		uint64_t lock = futex - futex % 8 - futex_offsets[i] - LOCK_CONDITION;
		uint64_t interval = peek(memory, lock + LOCK_INTERVAL);
		uint64_t last = peek(memory, lock + LOCK_LAST_HOLDER);
		uint32_t is_locked = peek32(memory, lock + LOCK_IS_LOCKED);
		if (!interval || interval > LONGEST_INTERVAL_US || is_locked > 1 ||
		    !is_thread_state(python, last))
			continue;
		holder->pointer = is_locked ? peek(memory, last + python->threads.pointer) : 0;
		return true;
	}
	return false;
}
