/* What to sample, and how. */
#pragma once

#include "analysis/view.h"
#include "image/source.h"
#include "process/launch.h"
#include "process/selector.h"

enum { MAX_SHOTS = 1000000, MAX_RATE_HZ = 10000 };

typedef enum { METHOD_PAUSE, METHOD_NO_PAUSE, METHOD_PAUSE_ALL } Method;

typedef struct {
	char *begin, *end, *cancel, *during;
	int64_t slower_than_ns;
	bool process_scope;
} WindowOptions;

typedef struct {
	GArray *pids; /* of pid_t; empty when launching */
	GPtrArray *selectors; /* of Selector; likewise */
	LaunchOptions launch;
	char *core, *sysroot;
	uint32_t shots; /* 0 when not given, as are the next two */
	double rate_hz;
	int64_t duration_ns, delay_ns;
	int children; /* 1, 0, or -1 for the default */
	Method method;
	int64_t seed; /* -1 for a random one */
	bool native_only;
	bool endless; /* for the live view: an attached run that is thinned like a launched one */
	bool in_parts; /* it goes on until it is told to stop, at one rate */
	DebugOptions debug;
	WindowOptions windows;
	WantedValues values; /* this and the next are the view's */
	bool unmasked;
} RecordOptions;

void record_options_init(RecordOptions *options);
void record_options_clear(RecordOptions *options);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RecordOptions, record_options_clear)

extern const Option target_option_table[], core_option_table[], sampling_option_table[],
	window_option_table[], naming_option_table[];

/* Sets an option of those by its long name, without dashes. A flag's value is NULL. */
bool record_options_set(RecordOptions *options, const char *name, const char *value,
			GError **error);
/* Has the run read the values that the view shows. */
void record_options_serve_view(RecordOptions *options, const View *view);
/* Refuses combinations that make no sense. */
bool record_options_check(const RecordOptions *options, GError **error);

static inline bool attaches(const RecordOptions *options)
{
	return options->pids->len || options->selectors->len;
}

static inline bool has_windows(const RecordOptions *options)
{
	return options->windows.begin || options->windows.during;
}

static inline bool follows_children(const RecordOptions *options)
{
	return options->children < 0 ? options->launch.argv != NULL : options->children;
}
