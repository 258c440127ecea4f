/* The threads that one thread of ours has seized, and how a watchdog learns that it is stuck. */
#pragma once

#include <sys/types.h>

#include "base/base.h"

typedef struct {
	GMutex lock;
	GHashTable *seized; /* from tid to pid */
	GCond alarm;
	bool may_stall, needs_no_watchdog;
	_Atomic unsigned polls;
} Tracer;

void tracer_init(Tracer *tracer);
void tracer_clear(Tracer *tracer);
void tracer_add(Tracer *tracer, pid_t pid, pid_t tid);
void tracer_remove(Tracer *tracer, pid_t tid);
bool tracer_holds(const Tracer *tracer, pid_t tid);
guint tracer_count(const Tracer *tracer);
/* The tracing thread is about to do what could hold it up, and with it the threads it has seized.
 */
void tracer_expect_stall(Tracer *tracer);
void tracer_dismiss_watchdog(Tracer *tracer);

/* For a watchdog. Returns true once seized threads have gone unattended for a whole interval, and
 * false once it is dismissed. Unless a stall is expected, it sleeps until `wake_ns`. */
bool tracer_await_stall(Tracer *tracer, int64_t interval_ns, int64_t wake_ns);
/* For a watchdog too. A seize waits for an exec, which waits for us to reap traced threads. */
void tracer_reap(Tracer *tracer);

/* Whether the calling thread traces this process's main thread, as the kernel has it. */
bool traces_main_thread(pid_t pid);
/* Reaps the thread if it died while traced. */
void reap_traced(pid_t pid, pid_t tid);
