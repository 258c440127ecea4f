#include "analysis/own.h"

#include <string.h>

/* clang-format off */
static const char *const libc_modules[] = {
	"libc.so*", "libc-[0-9]*", "libc.musl*", "ld-*.so*", "libpthread[.-]*", "libm.so*",
	"libm-[0-9]*", "libdl[.-]*", "librt[.-]*", "*vdso*", NULL,
};

static const char *const runtime_modules[] = {
	"libstdc++*", "libc++*", "libgcc_s*", "libstd-*", "libgomp*", "libomp*", "lib[atl]san*",
	"libjemalloc*", "libtcmalloc*", "libmimalloc*", "libjvm.so", "libjli.so", "libnode.so*",
	"node", NULL,
};

static const char *const installed_modules[] = {
	"/usr/lib*", "/lib/*", "/lib64/*", "/usr/bin/*", "/usr/sbin/*", "/bin/*", "/sbin/*",
	"/nix/store/*", "/snap/*", "*/site-packages/*", "*/dist-packages/*", "*/gems/*",
	"*/lib/ruby/*", "*/lib/perl5/*", "*/node_modules/*", NULL,
};

static const char *const runtime_sources[] = {
	"*/include/c++/*", "*/lib/gcc/*", "*/lib/clang/*", "/usr/include/*bits/*", "*/sysdeps/*",
	"/rustc/*", "/rust/deps/*", "/usr/src/rustc*", "*/library/std/src/*",
	"*/library/core/src/*", "*/library/alloc/src/*", "/usr/local/go/src/*",
	"/usr/lib/go*/src/*", "/usr/share/go-*/src/*", "<frozen *", "<internal:*", "node:*", NULL,
};

static const char *const installed_sources[] = {
	"/usr/include/*", "/usr/local/include/*", "/usr/lib*", "/usr/share/*", "/nix/store/*",
	"*/.cargo/*", "*/cargo/registry/*", "*/pkg/mod/*", "*/site-packages/*",
	"*/dist-packages/*", "*/lib/python[23]*", "*/gems/*", "*/lib/ruby/*", "*/lib/perl5/*",
	"/usr/local/*/perl/*", "*/node_modules/*", NULL,
};

/* For what the compiler and the linker put into the user's own file. */
static const char *const runtime_functions[] = {
	"_start", "__*", "_IO_*", "_int_*", "_dl_*", "start_thread", "clone", "clone3", "*@plt",
	"std::*", "core::*", "alloc::*", "slice::*", "str::*", "hashbrown::*", "runtime.*", NULL,
};
/* clang-format on */

bool is_nameless(const Frame *frame)
{
	const char *module = frame->module ? frame->module->name : NULL;
	return module && g_str_has_prefix(frame->function, module) &&
	       frame->function[strlen(module)] == '+';
}

bool is_part_of_interpreter(const Module *module)
{
	return module->is_interpreter || (module->path && strstr(module->path, "/lib-dynload/"));
}

static Tier judge_module(const Module *module)
{
	if (is_part_of_interpreter(module) || matches_any(libc_modules, module->name) ||
	    matches_any(runtime_modules, module->name))
		return TIER_RUNTIME;
	return matches_any(installed_modules, module->path) ? TIER_LIBRARY : TIER_OWN;
}

/* `known` maps the paths that were seen to their tier plus one. */
static Tier judge_source(GHashTable *known, const char *path)
{
	int found = GPOINTER_TO_INT(g_hash_table_lookup(known, path));
	if (found)
		return found - 1;
	Tier tier = matches_any(runtime_sources, path)	   ? TIER_RUNTIME
		    : matches_any(installed_sources, path) ? TIER_LIBRARY
							   : TIER_OWN;
	g_hash_table_insert(known, (void *)path, GINT_TO_POINTER(tier + 1));
	return tier;
}

static Tier judge_without_source(const Frame *frame)
{
	if (frame->language == LANGUAGE_JIT)
		return TIER_LIBRARY;
	/* With no module either, it is a script's built-in method, or no code that we know. */
	if (!frame->module || is_script_frame(frame))
		return TIER_RUNTIME;
	return matches_any(runtime_functions, frame->function) ? TIER_RUNTIME : TIER_OWN;
}

Tier *judge_frames(const Profile *profile)
{
	g_autofree Tier *module_tiers = g_new(Tier, profile->modules->len);
	for_each (Module, module, profile->modules)
		module_tiers[module->id] = judge_module(module);

	Tier *tiers = g_new(Tier, profile->frames->len);
	g_autofree bool *has_own_source = g_new0(bool, profile->modules->len);
	g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
	for_each (Frame, frame, profile->frames) {
		Tier tier = frame->file ? judge_source(known, frame->file)
					: judge_without_source(frame);
		if (frame->module && !is_script_frame(frame)) {
			has_own_source[frame->module->id] |= frame->file && tier == TIER_OWN;
			tier = MAX(tier, module_tiers[frame->module->id]);
		}
		tiers[frame->id] = tier;
	}

	/* Where the user's code has lines, code without them was linked in from a library. */
	for_each (Frame, frame, profile->frames)
		if (!frame->file && frame->module && has_own_source[frame->module->id])
			tiers[frame->id] = MAX(tiers[frame->id], TIER_LIBRARY);
	return tiers;
}

/* Even in a runtime's own thread, a call says more than the insides of libc. The root is left out,
 * as it is only _start. */
static uint32_t caller_of_libc(const Stack *stack)
{
	for (uint32_t i = 0; i + 1 < stack->depth; i++) {
		const Module *module = stack->frames[i]->module;
		bool is_new = i == 0 || module != stack->frames[i - 1]->module;
		if (is_new && !(module && matches_any(libc_modules, module->name)))
			return i;
	}
	return 0;
}

uint32_t innermost_own_frame(const Tier *tiers, const Stack *stack)
{
	uint32_t best = 0;
	for (uint32_t i = 1; i < stack->depth; i++)
		if (tiers[stack->frames[i]->id] < tiers[stack->frames[best]->id])
			best = i;
	return tiers[stack->frames[best]->id] == TIER_RUNTIME ? caller_of_libc(stack) : best;
}
