#include "image/demangler.h"

#include <libiberty/demangle.h>
#include <setjmp.h>
#include <string.h>

#include "base/bounded.h"

/* Past this, libiberty refuses a C++ symbol unless it is told that the stack is large. */
enum { ORDINARY_BYTES = DEMANGLE_RECURSION_LIMIT / 2 };
#define MOST_CPU_NS (50 * NS_PER_MS)

typedef int (*Demangler)(const char *, int, demangle_callbackref, void *);

typedef struct {
	Demangler demangler;
	const char *symbol;
	int options;
	char *text; /* allocated beforehand, so that the job can be abandoned at any point */
	size_t length;
	bool succeeded;
	jmp_buf *give_up; /* NULL in run_bounded */
} Job;

/* Back references let a symbol of 200 bytes stand for terabytes. */
static void collect(const char *text, size_t length, void *data)
{
	Job *job = data;
	if (length > MAX_DEMANGLED_BYTES - job->length) {
		if (job->give_up)
			longjmp(*job->give_up, 1);
		abandon_bounded();
	}
	if (length)
		memcpy(job->text + job->length, text, length);
	job->length += length;
}

static void run(void *data)
{
	Job *job = data;
	job->succeeded = job->demangler(job->symbol, job->options, collect, job);
}

static void run_here(Job *job)
{
	jmp_buf give_up;
	job->give_up = &give_up;
	if (!setjmp(give_up))
		run(job);
	job->give_up = NULL;
}

static char *demangle(Demangler demangler, const char *symbol, int options, bool may_not_end)
{
	if (strlen(symbol) > MAX_MANGLED_BYTES)
		return NULL;
	g_autofree char *text = g_malloc(MAX_DEMANGLED_BYTES);
	Job job = { demangler, symbol, options, text };
	if (may_not_end)
		run_bounded(run, &job, MOST_CPU_NS);
	else
		run_here(&job);
	return job.succeeded && job.length ? g_strndup(text, job.length) : NULL;
}

/* libiberty 20230104 counts out the lifetimes of a for<...>, however many, even where it prints
 * nothing. No program has thousands. What looks like such a count may be part of a name, though:
 * then the symbol is still valid with that letter changed. */
static bool has_absurd_binder(const char *symbol)
{
	g_autofree char *changed = g_strdup(symbol);
	for (char *at = changed + 1; (at = strchr(at, 'G')); at++) {
		size_t digits = strspn(at + 1, G_CSET_DIGITS G_CSET_a_2_z G_CSET_A_2_Z);
		if (strchr("FD", at[-1]) && digits > 2 && at[1 + digits] == '_')
			*at = 'g';
	}
	if (g_str_equal(changed, symbol))
		return false;
	g_autofree char *name = demangle(rust_demangle_callback, changed, 0, false);
	return !name;
}

char *run_rust_demangler(const char *symbol)
{
	if (g_str_has_prefix(symbol, "_R"))
		return strlen(symbol) > MAX_MANGLED_BYTES || has_absurd_binder(symbol)
			       ? NULL
			       : demangle(rust_demangle_callback, symbol, 0, false);
	if (g_str_has_prefix(symbol, "_ZN") && strstr(symbol, "17h"))
		return demangle(rust_demangle_callback, symbol, 0, false);
	return NULL;
}

/* The search for a parameter pack follows every back reference and prints nothing meanwhile, and
 * nor does a pack that is empty. This demangler allocates nothing, so it can be ended anywhere. */
static bool may_search_for_long(const char *symbol)
{
	enum { HARMLESS_BYTES = 128 };
	return strlen(symbol) > HARMLESS_BYTES && (strstr(symbol, "Dp") || strstr(symbol, "sp") ||
						   strstr(symbol, "sZ") || strstr(symbol, "JE"));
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
