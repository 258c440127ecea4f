#include "symbolize/hints.h"

#define HOT_FRACTION 0.1

typedef struct {
	uint64_t samples;
	Detail detail;
} Blame;

/* What matters of time in these is who called them, and their exported names say the rest. */
static bool is_language_runtime(const Module *module)
{
	static const char *const patterns[] = {
		"libc.so*",	"libc-2.*",    "libm.so*",   "libm-2.*",
		"libmvec*",	"libpthread*", "librt.so*",  "libdl.so*",
		"ld-*",		"libgcc_s.*",  "libstdc++*", "libc++*",
		"libgfortran*", "libgomp*",    "libc.musl*", "[*",
	};
	for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++)
		if (matches_wildcards(patterns[i], module->name))
			return true;
	return module->is_interpreter;
}

/* The frame that a reader would want to look up: the innermost outside the runtime. */
static const Frame *frame_of_interest(const Stack *stack, const bool *is_runtime)
{
	for (uint32_t i = user_leaf(stack); i < stack->depth; i++) {
		const Frame *frame = stack->frames[i];
		if (!frame->module)
			return NULL;
		if (!is_runtime[frame->module->id] && !g_str_has_suffix(frame->function, "@plt"))
			return frame;
	}
	return NULL;
}

/* Counts samples by stack, leaving out idle ones unless there are no others. */
static uint64_t count_samples(const Profile *profile, uint64_t *by_stack)
{
	uint64_t total = 0;
	for (int idle = 0; idle <= 1 && !total; idle++)
		for (guint i = 0; i < profile->samples->len; i++) {
			const Sample *sample = profile_sample(profile, i);
			if (sample->idle == idle) {
				by_stack[sample->stack->id] += sample->count;
				total += sample->count;
			}
		}
	return total;
}

static bool is_from_package(const Module *module)
{
	const char *path = module->path;
	return (g_str_has_prefix(path, "/usr/") && !g_str_has_prefix(path, "/usr/local/")) ||
	       g_str_has_prefix(path, "/lib") || g_str_has_prefix(path, "/bin/") ||
	       g_str_has_prefix(path, "/sbin/");
}

static void warn_about(Profile *profile, const Module *module, Detail detail, bool asked_debuginfod)
{
	const char *lack = "has no source lines for its busiest code";
	const char *remedy = "Build it with -g, which does not slow it down, or use --debug-dir.";
	if (detail == DETAIL_STRIPPED) {
		lack = "is stripped, so only its exported functions have names";
		remedy = "Build it with -g, or name the place of its debug file with --debug-dir.";
	}
	if (detail == DETAIL_FILE_GONE) {
		lack = "was replaced, deleted or unreadable, so only exported functions have names";
		remedy = "Run as root, or name the place of the same build with --debug-dir.";
	} else if (is_from_package(module)) {
		remedy =
			asked_debuginfod
				? "Install its -dbgsym or -debuginfo package."
				: "Install its -dbgsym or -debuginfo package, or add --debuginfod.";
	}
	warnings_add(profile->warnings,
		     detail == DETAIL_NO_LINE ? WARNING_NO_DEBUG_INFO : WARNING_NO_SYMBOLS,
		     "%s %s. %s", module->name, lack, remedy);
}

void hint_at_debug_info(Profile *profile, bool asked_debuginfod, DetailFunction detail_of,
			void *context)
{
	g_autofree uint64_t *by_stack = g_new0(uint64_t, profile->stacks->len + 1);
	g_autofree Blame *blames = g_new0(Blame, profile->modules->len + 1);
	g_autofree bool *is_runtime = g_new0(bool, profile->modules->len + 1);
	uint64_t total = count_samples(profile, by_stack);
	for_each (Module, module, profile->modules)
		is_runtime[module->id] = is_language_runtime(module);

	const Module *worst = NULL;
	for_each (Stack, stack, profile->stacks) {
		const Frame *frame =
			by_stack[stack->id] ? frame_of_interest(stack, is_runtime) : NULL;
		Detail detail = frame ? detail_of(context, frame) : DETAIL_ENOUGH;
		if (detail == DETAIL_ENOUGH)
			continue;
		Blame *blame = &blames[frame->module->id];
		*blame = (Blame){ blame->samples + by_stack[stack->id], detail };
		if (!worst || blame->samples > blames[worst->id].samples)
			worst = frame->module;
	}
	if (worst && (double)blames[worst->id].samples >= HOT_FRACTION * (double)total)
		warn_about(profile, worst, blames[worst->id].detail, asked_debuginfod);
}
