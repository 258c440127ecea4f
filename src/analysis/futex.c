#include "analysis/futex.h"

#include "analysis/own.h"

/* The wait is named this near the leaf, even under inlined templates. */
enum { FRAMES_TO_READ = 24 };

static const char *const lock_functions[] = {
	"*pthread_mutex_*lock*",
	"*pthread_rwlock_*lock*",
	"*lll_lock_wait*",
	"*pthread_once*",
	"__cxa_guard_acquire",
	"*::lock_contended",
	"*::read_contended",
	"*::write_contended",
	"*::lock_slow",
	"*::lock_*_slow",
	"*Mutex::LockSlow*",
	"g_mutex_lock*",
	"take_gil",
	"gvl_acquire*",
	"runtime.lock2",
	"ObjectMonitor::[eE]nter*",
	"*ReentrantLock*lock*",
	"*ReadWriteLock*lock*",
	NULL,
};

static const char *const sleep_functions[] = { "JVM_Sleep*", NULL };

static const char *const work_functions[] = {
	"*pthread_cond_*wait*",
	"*pthread_*join*",
	"*pthread_barrier_wait",
	"cnd_*wait",
	"thrd_join",
	"g_cond_wait*",
	"*condition_variable*::wait*",
	"*::_M_futex_wait_until*",
	"*Condvar::wait*",
	"*::park",
	"*::park_timeout",
	"*::park_until",
	"runtime.notesleep",
	"runtime.notetsleep*",
	"gomp_*barrier_wait*",
	"__kmp_*suspend*",
	NULL,
};

/* Python builds conditions, queues and joins from the same lock as threading.Lock. */
static FutexPurpose python_purpose(const Frame *script)
{
	static const char *const files[] = { "*/threading.py", "*/queue.py",
					     "*/concurrent/futures/*", "*/multiprocessing/*",
					     NULL };
	static const char *const functions[] = {
		"*wait",     "*_wait_for_tstate_lock", "*join", "*get", "_worker", "worker",
		"_shutdown", "*_handle_tasks",	       NULL
	};
	return matches_any(files, script->file) && matches_any(functions, script->function)
		       ? FUTEX_FOR_WORK
		       : FUTEX_FOR_UNKNOWN;
}

/* Ruby waits on a condition for everything, its global lock included. */
static FutexPurpose ruby_purpose(const Frame *script)
{
	static const char *const waits[] = { "*Queue#*",
					     "*Thread#join",
					     "*Thread#value",
					     "*#wait",
					     "*#wait_for_cond",
					     "pop",
					     "shift",
					     "deq",
					     "join",
					     "value",
					     "wait",
					     NULL };
	if (matches_any(waits, script->function))
		return FUTEX_FOR_WORK;
	return g_str_has_suffix(script->function, "sleep") ? FUTEX_FOR_TIME : FUTEX_FOR_LOCK;
}

static bool is_in_cpython(const Frame *frame)
{
	static const char *const modules[] = { "python[23]*", "python", "libpython*", NULL };
	return frame->module && matches_any(modules, frame->module->name);
}

/* The script frame on whose behalf the interpreter called the frame at this index, or NULL. */
static const Frame *calling_script(const Stack *stack, uint32_t index)
{
	uint32_t i = index + 1;
	while (i < stack->depth && is_interpreter_frame(stack->frames[i]))
		i++;
	return i < stack->depth && is_script_frame(stack->frames[i]) ? stack->frames[i] : NULL;
}

static bool is_near_leaf(const Stack *stack, const char *const *functions)
{
	for (uint32_t i = 0; i < MIN(stack->depth, FRAMES_TO_READ); i++)
		if (matches_any(functions, stack->frames[i]->function))
			return true;
	return false;
}

FutexPurpose futex_purpose(const Stack *stack)
{
	if (is_near_leaf(stack, lock_functions))
		return FUTEX_FOR_LOCK;
	if (is_near_leaf(stack, sleep_functions))
		return FUTEX_FOR_TIME;
	bool is_condition = is_near_leaf(stack, work_functions);

	uint32_t entry = 0; /* into libc, as a rule */
	while (entry + 1 < stack->depth &&
	       stack->frames[entry + 1]->module == stack->frames[0]->module)
		entry++;
	/* CPython's only condition is the GIL's, whose functions a stripped build does not name. */
	if (is_condition && entry + 1 < stack->depth && is_in_cpython(stack->frames[entry + 1]) &&
	    g_pattern_match_simple("*pthread_cond_*", stack->frames[entry]->function))
		return FUTEX_FOR_LOCK;
	const Frame *script = calling_script(stack, entry);
	if (script && script->language == LANGUAGE_RUBY)
		return ruby_purpose(script);
	if (script && script->language == LANGUAGE_PYTHON && !is_condition)
		return python_purpose(script);
	return is_condition ? FUTEX_FOR_WORK : FUTEX_FOR_UNKNOWN;
}
