#include "image/demangler.h"

#include <libiberty/demangle.h>
#include <pthread.h>
#include <setjmp.h>
#include <string.h>

#include "base/base.h"

enum {
	/* Past this, libiberty refuses a C++ symbol unless it is told that the stack is large. */
	ORDINARY_BYTES = DEMANGLE_RECURSION_LIMIT / 2,
	LARGE_STACK_BYTES = 256 << 20,
	MAX_CPU_MS = 50,
};

typedef int (*Demangler)(const char *, int, demangle_callbackref, void *);

typedef struct {
	Demangler demangler;
	const char *symbol;
	int options;
	char *text; /* allocated beforehand, so that the job can be abandoned at any point */
	size_t length;
	bool succeeded;
	jmp_buf give_up;
} Job;

/* Back references let a symbol of 200 bytes stand for terabytes. */
static void collect(const char *text, size_t length, void *data)
{
	Job *job = data;
	if (length > MAX_DEMANGLED_BYTES - job->length)
		longjmp(job->give_up, 1);
	if (length)
		memcpy(job->text + job->length, text, length);
	job->length += length;
}

static void run(Job *job)
{
	if (!setjmp(job->give_up))
		job->succeeded = job->demangler(job->symbol, job->options, collect, job);
}

static void *run_until_cancelled(void *job)
{
	/* NOLINTNEXTLINE: the demanglers hold no lock and keep their state on the stack. */
	pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
	run(job);
	pthread_setcanceltype(PTHREAD_CANCEL_DEFERRED, NULL);
	return NULL;
}

static bool has_time_left(pthread_t thread)
{
	clockid_t clock;
	struct timespec used;
	return pthread_getcpuclockid(thread, &clock) != 0 || clock_gettime(clock, &used) != 0 ||
	       used.tv_sec * NS_PER_S + used.tv_nsec < MAX_CPU_MS * NS_PER_MS;
}

static void run_supervised(Job *job)
{
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, LARGE_STACK_BYTES);
	pthread_t thread;
	bool running = pthread_create(&thread, &attributes, run_until_cancelled, job) == 0;
	pthread_attr_destroy(&attributes);
	while (running) {
		int64_t check_ns = g_get_real_time() * NS_PER_US + 10 * NS_PER_MS;
		struct timespec check = { check_ns / NS_PER_S, check_ns % NS_PER_S };
		running = pthread_timedjoin_np(thread, NULL, &check) == ETIMEDOUT;
		if (running && !has_time_left(thread))
			pthread_cancel(thread);
	}
}

static char *demangle(Demangler demangler, const char *symbol, int options, bool supervised)
{
	if (strlen(symbol) > MAX_MANGLED_BYTES)
		return NULL;
	g_autofree char *text = g_malloc(MAX_DEMANGLED_BYTES);
	Job job = { demangler, symbol, options, text };
	if (supervised)
		run_supervised(&job);
	else
		run(&job);
	return job.succeeded && job.length ? g_strndup(text, job.length) : NULL;
}

/* libiberty 20230104 counts out the lifetimes of a for<...>, however many, even where it prints
 * nothing. No program has thousands. */
static bool has_absurd_binder(const char *symbol)
{
	for (const char *at = symbol + 1; (at = strchr(at, 'G')); at++) {
		size_t digits = strspn(at + 1, G_CSET_DIGITS G_CSET_a_2_z G_CSET_A_2_Z);
		if (strchr("FD", at[-1]) && digits > 2 && at[1 + digits] == '_')
			return true;
	}
	return false;
}

char *run_rust_demangler(const char *symbol)
{
	if (g_str_has_prefix(symbol, "_R"))
		return demangle(rust_demangle_callback, symbol, 0, has_absurd_binder(symbol));
	if (g_str_has_prefix(symbol, "_ZN") && strstr(symbol, "17h"))
		return demangle(rust_demangle_callback, symbol, 0, false);
	return NULL;
}

/* The search for a parameter pack follows every back reference and prints nothing meanwhile. */
static bool may_search_for_long(const char *symbol)
{
	enum { HARMLESS_BYTES = 128 };
	return strlen(symbol) > HARMLESS_BYTES &&
	       (strstr(symbol, "Dp") || strstr(symbol, "sp") || strstr(symbol, "sZ"));
}

char *run_cxx_demangler(const char *symbol, bool with_parameters)
{
	if (!g_str_has_prefix(symbol, "_Z"))
		return NULL;
	bool is_long = strlen(symbol) > ORDINARY_BYTES;
	int options = DMGL_ANSI | (with_parameters ? DMGL_PARAMS : 0) |
		      (is_long ? DMGL_NO_RECURSE_LIMIT : 0);
	return demangle(cplus_demangle_v3_callback, symbol, options,
			is_long || may_search_for_long(symbol));
}
