/* libstackshot: sample a process's stacks, rank its call sites, and read and write saved runs.
 *
 * Build with `pkg-config --cflags --libs stackshot`.
 *
 * The library never prints, exits, installs a signal handler or reaps a child that it did not
 * launch. A function that fails returns NULL or -1, and stackshot_error() says why. A function
 * that is given NULL in place of a recorder, a profile or a ranking fails too and keeps that
 * message, so a chain of calls can be checked once, at its end.
 *
 * Use an object from one thread at a time; only stackshot_stop() is exempt. Strings that are
 * passed in are copied. Strings that come out are UTF-8, but may come from the target, and so
 * may hold control characters. */
#ifndef STACKSHOT_H
#define STACKSHOT_H

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef struct stackshot_options stackshot_options;
typedef struct stackshot_recorder stackshot_recorder;
typedef struct stackshot_profile stackshot_profile;
typedef struct stackshot_ranking stackshot_ranking;

/* One line on this thread's last failure, valid until its next. "" if there has been none. */
const char *stackshot_error(void);

/* Options for sampling and for views. Wherever options are taken, NULL gives the defaults. */
stackshot_options *stackshot_options_new(void);
/* Sets an option of the command line by its long name: ("shots", "50"), ("by", "function"), or for
 * a flag ("idle", NULL). Returns 0, or -1 with the options unchanged. */
int stackshot_options_set(stackshot_options *options, const char *name, const char *value);
/* Like the other functions that free, it takes NULL. */
void stackshot_options_free(stackshot_options *options);

/* Prepares to sample a running process, which cannot be the caller's own. `pid` can be 0 if the
 * options name the processes, with "pid" or "cgroup", or a core file, with "core". */
stackshot_recorder *stackshot_attach(pid_t pid, const stackshot_options *options);
/* Starts a program, looked up in PATH, with the caller's streams. `argv` ends with NULL. */
stackshot_recorder *stackshot_launch(const char *const *argv, const stackshot_options *options);
/* Samples until the shots are taken, the time is up, the target exits or stackshot_stop() is
 * called. Meanwhile no thread of the caller may wait for any child (wait, or waitpid of -1), and
 * SIGCHLD may arrive. */
stackshot_profile *stackshot_run(stackshot_recorder *recorder);
/* Makes stackshot_run() return soon, with what it has. Safe in a signal handler and from another
 * thread. The target runs on. */
void stackshot_stop(stackshot_recorder *recorder);
/* The process that was launched or attached to. */
pid_t stackshot_pid(const stackshot_recorder *recorder);
/* Waits for a launched program to end, and returns its status, or 128 plus the signal that killed
 * it. */
int stackshot_wait(stackshot_recorder *recorder);
/* A launched program that has not been waited for may still run, and is then the caller's child to
 * reap. */
void stackshot_recorder_free(stackshot_recorder *recorder);

/* Reads a run that was saved as JSON. "-" is standard input. */
stackshot_profile *stackshot_read(const char *path);
/* Writes and flushes a profile as "text", "json", "html", "svg", "folded", "pprof", "speedscope" or
 * "gecko", in the view that the options give. Secrets in command lines are masked, unless these
 * options have "unmasked". Returns 0 or -1. */
int stackshot_write(const stackshot_profile *profile, const stackshot_options *options,
		    const char *format, FILE *out);
void stackshot_profile_free(stackshot_profile *profile);

/* A row of a ranking. Only the library makes these, and later versions may add fields at the end.
 * What is unknown, or does not apply to the ranking's key, is NULL or 0. */
typedef struct stackshot_site {
	const char *function;
	const char *file;
	unsigned line;
	const char *callee; /* NULL for time spent on the line itself */
	const char *module;
	pid_t pid, tid; /* when ranked by process or by thread */
	uint64_t samples, self_samples;
	double fraction; /* of the ranked samples, those whose stack holds the site */
	double low, high; /* its 95% interval */
} stackshot_site;

/* Ranks the call sites, or what the option "by" names. The profile must outlive the ranking. */
stackshot_ranking *stackshot_rank(const stackshot_profile *profile,
				  const stackshot_options *options);
/* Index 0 has the most samples. Past the last row it returns NULL, which is no failure. */
const stackshot_site *stackshot_site_at(const stackshot_ranking *ranking, size_t index);
void stackshot_ranking_free(stackshot_ranking *ranking);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
