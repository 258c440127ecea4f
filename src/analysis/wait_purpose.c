#include "analysis/wait_purpose.h"

#include "analysis/own.h"

/* The wait is named this near the leaf, even under inlined templates. */
enum { FRAMES_TO_READ = 24 };

/* clang-format off */
static const char *const lock_functions[] = {
	"*pthread_mutex_*lock*", "*pthread_rwlock_*lock*", "*lll_lock_wait*", "*pthread_once*",
	"__cxa_guard_acquire", "*::lock_contended", "*::read_contended", "*::write_contended",
	"*::lock_slow", "*::lock_*_slow", "*Mutex::LockSlow*", "g_mutex_lock*", "runtime.lock2",
	"ObjectMonitor::[eE]nter*", "*ReentrantLock*lock*", "*ReadWriteLock*lock*", NULL,
};

static const char *const interpreter_lock_functions[] = { "take_gil", "gvl_acquire*", NULL };

static const char *const sleep_functions[] = { "JVM_Sleep*", NULL };

static const char *const work_functions[] = {
	"*pthread_cond_*wait*", "*pthread_*join*", "*pthread_barrier_wait", "cnd_*wait",
	"thrd_join", "g_cond_wait*", "*condition_variable*::wait*", "*::_M_futex_wait_until*",
	"*Condvar::wait*", "*::park", "*::park_timeout", "*::park_until", "runtime.notesleep",
	"runtime.notetsleep*", "gomp_*barrier_wait*", "__kmp_*suspend*",
	"PosixSemaphore::wait", NULL,
};

static const char *const python_waiting_files[] = {
	"*/threading.py", "*/queue.py", "*/concurrent/futures/*", "*/multiprocessing/*", NULL,
};

static const char *const python_waiting_functions[] = {
	"*wait", "*_wait_for_tstate_lock", "*join", "*get", "_worker", "worker", "_shutdown",
	"*_handle_tasks", NULL,
};

static const char *const ruby_waiting_methods[] = {
	"*Queue#pop", "*Queue#shift", "*Queue#deq", "*Thread#join", "*Thread#value", "*#wait",
	"*#wait_for_cond", "*Mutex#sleep", NULL,
};
/* clang-format on */

/* Python builds conditions, queues and joins from the same lock as threading.Lock. */
FutexPurpose python_purpose(const Frame *script)
{
	bool waits = matches_any(python_waiting_files, script->file) &&
		     matches_any(python_waiting_functions, script->function);
	return waits ? FUTEX_FOR_WORK : FUTEX_FOR_UNKNOWN;
}

/* Ruby waits on a condition for everything, its global lock included. */
FutexPurpose ruby_purpose(const Frame *script)
{
	static const char *const locks[] = { "*Mutex#*", "Monitor#*", "*Queue#*", NULL };
	if (matches_any(ruby_waiting_methods, script->function))
		return FUTEX_FOR_WORK;
	if (g_str_has_suffix(script->function, "sleep"))
		return FUTEX_FOR_TIME;
	return matches_any(locks, script->function) ? FUTEX_FOR_LOCK : FUTEX_FOR_INTERPRETER;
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
	while (i < stack->depth && !is_script_frame(stack->frames[i]) && stack->frames[i]->module &&
	       is_part_of_interpreter(stack->frames[i]->module))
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

/* The index of the function by which the stack entered its last module, libc as a rule. */
static uint32_t entry_of(const Stack *stack)
{
	uint32_t entry = 0;
	while (entry + 1 < stack->depth &&
	       stack->frames[entry + 1]->module == stack->frames[0]->module)
		entry++;
	return entry;
}

/* CPython's only condition is the GIL's, whose functions a stripped build does not name. */
static bool waits_for_gil(const Stack *stack, uint32_t entry)
{
	return entry + 1 < stack->depth && is_in_cpython(stack->frames[entry + 1]) &&
	       matches_wildcards("*pthread_cond_*", stack->frames[entry]->function);
}

/* The idle workers of a process pool queue for the lock under which one of them awaits a job. */
static bool awaits_python_queue(const Stack *stack)
{
	for (uint32_t i = 0; i < MIN(stack->depth, FRAMES_TO_READ); i++) {
		const Frame *frame = stack->frames[i];
		if (frame->language == LANGUAGE_PYTHON &&
		    !g_str_has_suffix(frame->file ?: "", "/multiprocessing/synchronize.py"))
			return python_purpose(frame) == FUTEX_FOR_WORK;
	}
	return false;
}

FutexPurpose futex_purpose(const Stack *stack)
{
	uint32_t entry = entry_of(stack);
	if (is_near_leaf(stack, interpreter_lock_functions) || waits_for_gil(stack, entry))
		return FUTEX_FOR_INTERPRETER;
	if (is_near_leaf(stack, lock_functions))
		return FUTEX_FOR_LOCK;
	if (is_near_leaf(stack, sleep_functions))
		return FUTEX_FOR_TIME;
	const Frame *script = calling_script(stack, entry);
	if (script && script->language == LANGUAGE_RUBY)
		return ruby_purpose(script);
	if (is_near_leaf(stack, work_functions))
		return FUTEX_FOR_WORK;
	return script && awaits_python_queue(stack) ? FUTEX_FOR_WORK : FUTEX_FOR_UNKNOWN;
}

JvmWait jvm_wait(const Stack *stack)
{
	static const char *const asked[] = { "*.wait*", "*.park*", "*.sleep*", "*.take*", NULL };
	uint32_t index = entry_of(stack) + 1;
	const Module *module = index < stack->depth ? stack->frames[index]->module : NULL;
	if (!module || !g_str_equal(module->name, "libjvm.so"))
		return JVM_WAIT_OTHER;
	while (index < stack->depth && stack->frames[index]->language != LANGUAGE_JAVA)
		index++;
	if (index == stack->depth)
		return stack->end == END_ROOT ? JVM_WAIT_OF_SERVICE : JVM_WAIT_OTHER;
	return matches_any(asked, stack->frames[index]->function) ? JVM_WAIT_OTHER
								  : JVM_WAIT_IMPOSED;
}

bool is_join(const Stack *stack)
{
	static const char *const joins[] = { "*pthread_*join*", "*_join",  "join",
					     "*.join",		"*::join", "*#join",
					     "*barrier_wait*",	NULL };
	return is_near_leaf(stack, joins);
}

bool is_ruby_timer(const Stack *stack)
{
	static const char *const modules[] = { "ruby", "ruby[0-9]*", "libruby*", NULL };
	bool has_ruby = false;
	for (uint32_t i = 0; i < stack->depth; i++) {
		const Module *module = stack->frames[i]->module;
		bool is_ruby =
			module && module->is_interpreter && matches_any(modules, module->name);
		if (!is_ruby && !(module && is_libc(module)))
			return false;
		has_ruby |= is_ruby;
	}
	return has_ruby;
}

bool is_runtime_at_rest(const Stack *stack)
{
	if (stack->depth > 1 && g_str_equal(stack->frames[1]->function, "runtime.sysmon"))
		return true;
	const Frame *script = calling_script(stack, entry_of(stack));
	return script && script->language == LANGUAGE_RUBY &&
	       ruby_purpose(script) == FUTEX_FOR_WORK;
}
