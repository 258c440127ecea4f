#include "analysis/task_waits.h"

enum { FRAMES_TO_READ = 8 };

typedef struct {
	const char *file, *function, *reason;
	WaitKind wait;
} AwaitRule;

/* clang-format off */
static const AwaitRule awaits[] = {
	{ "*/asyncio/tasks.py", "sleep", "sleep", WAIT_SLEEP },
	{ "*/asyncio/locks.py", "*acquire", "lock or semaphore", WAIT_LOCK },
	{ "*/asyncio/locks.py", "*wait", "event or condition", WAIT_FUTEX },
	{ "*/asyncio/queues.py", "*put", "queue put", WAIT_FUTEX },
	{ "*/asyncio/queues.py", "*get", "queue get", WAIT_FUTEX },
	{ "*/asyncio/threads.py", "*", "thread", WAIT_FUTEX },
	{ "*/asyncio/*subprocess.py", "*wait", "child", WAIT_CHILD },
	{ "*/asyncio/streams.py", "*", "stream", WAIT_SOCKET },
	{ "*/asyncio/*_events.py", "*sock_*", "socket", WAIT_SOCKET },
	{ "*", "*", "future", WAIT_FUTEX },
};

static const char *const go_locks[] = { "sync.(*Mutex).*ock*", "sync.(*RWMutex).*Lock", NULL };

static const char *const waits_for_work[] = {
	"runtime.chanrecv*", "runtime.selectgo", "runtime.block", "time.Sleep", "sync.(*).Wait",
	"*.Accept*", "*.Serve", "*.ServeTLS", "*.ListenAndServe*", "*.Run", "*.Read*", "*.Scan*", "*.Recv*",
	"*.Decode", "sleep", "*Queue.get", "get", "*wait", "*serve_forever", "*serve", "*sock_accept",
	"*Reader.read*", "read*", "*recv", "*receive*", "*__anext__", NULL,
};
/* clang-format on */

bool is_asyncio_frame(const Frame *frame)
{
	return frame->language == LANGUAGE_PYTHON &&
	       matches_wildcards("*/asyncio/*", frame->file ?: "");
}

/* A plain `get` is a queue's only in asyncio. */
bool awaits_work(const Frame *callee)
{
	return matches_any(waits_for_work, callee->function) &&
	       (!g_str_equal(callee->function, "get") || is_asyncio_frame(callee));
}

static WaitKind go_wait(const Sample *sample)
{
	for (uint32_t i = 0; i < MIN(sample->stack->depth, FRAMES_TO_READ); i++)
		if (matches_any(go_locks, sample->stack->frames[i]->function))
			return WAIT_LOCK;
	if (!g_strcmp0(sample->reason, "IO wait"))
		return WAIT_SOCKET;
	return g_strcmp0(sample->reason, "sleep") ? WAIT_FUTEX : WAIT_SLEEP;
}

void explain_task_wait(Sample *sample)
{
	const Frame *leaf = sample->stack->frames[0];
	if (sample->state == STATE_RUNNING) {
		sample->reason = is_stackless(sample->stack) ? NULL : "ready to run";
	} else if (leaf->language == LANGUAGE_PYTHON) {
		const AwaitRule *rule = awaits;
		while (!matches_wildcards(rule->file, leaf->file ?: "") ||
		       !matches_wildcards(rule->function, leaf->function))
			rule++;
		sample->reason = rule->reason;
		sample->wait = rule->wait;
	} else {
		sample->wait = go_wait(sample);
	}
}

bool is_held_up_task(const Sample *sample)
{
	static const char *const sends[] = { "chan send*", "queue put", NULL };
	return sample->wait == WAIT_LOCK || matches_any(sends, sample->reason);
}
