#include "capture/tracer.h"

#include <sys/wait.h>
#include <unistd.h>

#include "process/task.h"

void tracer_init(Tracer *tracer)
{
	*tracer = (Tracer){ .seized = g_hash_table_new(NULL, NULL) };
	g_mutex_init(&tracer->lock);
	g_cond_init(&tracer->alarm);
}

void tracer_clear(Tracer *tracer)
{
	g_cond_clear(&tracer->alarm);
	g_mutex_clear(&tracer->lock);
	g_hash_table_unref(tracer->seized);
}

void tracer_add(Tracer *tracer, pid_t pid, pid_t tid)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&tracer->lock);
	g_hash_table_insert(tracer->seized, GINT_TO_POINTER(tid), GINT_TO_POINTER(pid));
}

void tracer_remove(Tracer *tracer, pid_t tid)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&tracer->lock);
	g_hash_table_remove(tracer->seized, GINT_TO_POINTER(tid));
}

bool tracer_holds(const Tracer *tracer, pid_t tid)
{
	return g_hash_table_contains(tracer->seized, GINT_TO_POINTER(tid));
}

guint tracer_count(const Tracer *tracer)
{
	return g_hash_table_size(tracer->seized);
}

static void raise_alarm(Tracer *tracer, bool *flag)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&tracer->lock);
	if (!*flag)
		g_cond_signal(&tracer->alarm);
	*flag = true;
}

void tracer_expect_stall(Tracer *tracer)
{
	if (tracer_count(tracer))
		raise_alarm(tracer, &tracer->may_stall);
}

void tracer_dismiss_watchdog(Tracer *tracer)
{
	raise_alarm(tracer, &tracer->needs_no_watchdog);
}

bool tracer_await_stall(Tracer *tracer, int64_t interval_ns, int64_t wake_ns)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&tracer->lock);
	while (!tracer->needs_no_watchdog) {
		unsigned polls = tracer->polls;
		bool was_holding = tracer_count(tracer);
		int64_t until_ns = MAX(now_ns() + interval_ns, tracer->may_stall ? 0 : wake_ns);
		if (g_cond_wait_until(&tracer->alarm, &tracer->lock, until_ns / NS_PER_US))
			continue;
		tracer->may_stall = tracer_count(tracer);
		if (was_holding && tracer->may_stall && polls == tracer->polls)
			return true;
	}
	return false;
}

static bool has_status(pid_t pid, const char *field, pid_t wanted)
{
	g_auto(Task) leader = task_of(pid, pid);
	uint64_t value;
	return task_read_status(&leader, field, 10, &value) && (pid_t)value == wanted;
}

bool traces_main_thread(pid_t pid)
{
	return has_status(pid, "TracerPid", gettid());
}

void reap_traced(pid_t pid, pid_t tid)
{
	siginfo_t info = { 0 };
	int flags = WEXITED | WNOHANG | __WALL;
	if (waitid(P_PID, tid, &info, flags | WNOWAIT) || !info.si_pid ||
	    info.si_code == CLD_TRAPPED)
		return;
	/* A tracer's wait hands a process on to its parent, but our own child's status would be
	 * lost.
	 */
	if (tid != pid || !has_status(pid, "PPid", getpid()))
		waitid(P_PID, tid, &info, flags);
}

void tracer_reap(Tracer *tracer)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&tracer->lock);
	GHashTableIter each;
	g_hash_table_iter_init(&each, tracer->seized);
	for (void *tid, *pid; g_hash_table_iter_next(&each, &tid, &pid);)
		reap_traced(GPOINTER_TO_INT(pid), GPOINTER_TO_INT(tid));
}
