#include "runtime/runtime.h"

struct Runtimes {
	FramePool *pool;
};

struct Runtime {
	Runtimes *runtimes;
	AddressSpace *space;
};

Runtimes *runtimes_new(FramePool *pool)
{
	Runtimes *runtimes = g_new0(Runtimes, 1);
	runtimes->pool = pool;
	return runtimes;
}

void runtimes_free(Runtimes *runtimes)
{
	g_free(runtimes);
}

void runtimes_describe(const Runtimes *runtimes, Profile *profile)
{
}

Runtime *runtime_new(Runtimes *runtimes, AddressSpace *space)
{
	Runtime *runtime = g_new0(Runtime, 1);
	runtime->runtimes = runtimes;
	runtime->space = space;
	return runtime;
}

void runtime_free(Runtime *runtime)
{
	g_free(runtime);
}

bool runtime_prepare(Runtime *runtime, pid_t tid)
{
	return false;
}

ScriptStack *runtime_capture(Runtime *runtime, pid_t tid, const Snapshot *snapshot, bool moving)
{
	return NULL;
}

void script_stack_free(ScriptStack *script)
{
	g_free(script);
}

void runtime_interleave(Runtime *runtime, const ScriptStack *script, const GArray *native_frames,
			StackEnd end, GArray *locations)
{
}
