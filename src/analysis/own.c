#include "analysis/own.h"

#include <string.h>

#include "analysis/scaffolding.h"

enum { MOST_ENVIRONMENTS = 16 };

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
	"*/lib/ruby/*", "*/lib/perl5/*", "*/node_modules/*", "*/envs/*/lib/*", "*conda*/lib/*",
	"*mamba*/lib/*", "*/miniforge*/lib/*", NULL,
};

static const char *const runtime_sources[] = {
	"*/include/c++/*", "*/lib/gcc/*", "*/lib/clang/*", "/usr/include/*bits/*", "*/sysdeps/*",
	"/rustc/*", "/rust/deps/*", "/usr/src/rustc*", "*/library/std/src/*",
	"*/library/core/src/*", "*/library/alloc/src/*", "/usr/local/go/src/*",
	"/usr/lib/go*/src/*", "/usr/share/go-*/src/*", "<frozen *", "<internal:*", "node:*",
	"java/*.java", "javax/*.java", "jdk/*.java", "sun/*.java", NULL,
};

static const char *const installed_sources[] = {
	"/usr/include/*", "/usr/local/include/*", "/usr/lib*", "/usr/share/*", "/nix/store/*",
	"*/.cargo/*", "*/cargo/registry/*", "*/pkg/mod/*", "*/site-packages/*",
	"*/dist-packages/*", "*/lib/python[23]*", "*/gems/*", "*/lib/ruby/*", "*/lib/perl5/*",
	"/usr/local/*/perl/*", "*/node_modules/*", "/usr/bin/*", "/usr/sbin/*",
	"*@v*/*.go", "*/vendor/*.go", "*/vendor/*.php", "com/sun/*.java", "jakarta/*", "kotlin*/*.kt",
	"scala/*", "org/apache/*", "org/eclipse/*", "org/springframework/*", "org/hibernate/*",
	"org/postgresql/*", "org/slf4j/*", "org/junit/*", "io/netty/*", "io/grpc/*", "com/google/*",
	"com/fasterxml/*", "com/mysql/*", "com/zaxxer/*", "ch/qos/*", "okhttp3/*", "okio/*",
	"reactor/*.java", NULL,
};

/* With -trimpath, the paths of Go's standard library begin with these. */
static const char *const go_packages[] = {
	"archive", "bufio", "bytes", "compress", "container", "context", "crypto", "database", "encoding",
	"errors", "fmt", "hash", "html", "image", "internal", "io", "iter", "log", "maps", "math", "mime",
	"net", "os", "path", "reflect", "regexp", "runtime", "slices", "sort", "strconv", "strings",
	"sync", "syscall", "testing", "text", "time", "unicode", "unique", "vendor", NULL,
};

/* For what the compiler and the linker put into the user's own file. */
static const char *const runtime_functions[] = {
	"_start", "__*", "_IO_*", "_int_*", "_dl_*", "start_thread", "clone", "clone3", "*@plt",
	"std::*", "core::*", "alloc::*", "slice::*", "str::*", "hashbrown::*", "runtime.*", NULL,
};
/* clang-format on */

bool is_nameless(const Frame *frame)
{
	const char *module = module_name_of(frame);
	return module && g_str_has_prefix(frame->function, module) &&
	       frame->function[strlen(module)] == '+';
}

bool is_part_of_interpreter(const Module *module)
{
	return module->is_interpreter || (module->path && strstr(module->path, "/lib-dynload/"));
}

bool is_libc(const Module *module)
{
	return matches_any(libc_modules, module->name);
}

/* An environment, such as conda's, can be anywhere. Its libraries lie beside its interpreter. */
static GStrv environment_libraries(const Profile *profile)
{
	g_autoptr(GStrvBuilder) globs = g_strv_builder_new();
	int count = 0;
	for_each (Module, module, profile->modules) {
		const char *path = module->is_interpreter ? module->path : NULL;
		const char *bin = path ? g_strrstr(path, "/bin/") : NULL;
		if (!bin || count++ >= MOST_ENVIRONMENTS)
			continue;
		g_autofree char *glob = g_strdup_printf("%.*s/lib/*", (int)(bin - path), path);
		g_strv_builder_add(globs, glob);
	}
	return g_strv_builder_end(globs);
}

static Tier judge_module(const Module *module, const char *const *environments)
{
	if (is_part_of_interpreter(module) || is_libc(module) ||
	    matches_any(runtime_modules, module->name))
		return TIER_RUNTIME;
	return matches_any(installed_modules, module->path) ||
			       matches_any(environments, module->path)
		       ? TIER_LIBRARY
		       : TIER_OWN;
}

/* Go can be installed anywhere. NULL unless a frame shows where. */
static char *go_sources_of(const Profile *profile)
{
	for_each (Frame, frame, profile->frames) {
		const char *end = g_str_equal(frame->function, "runtime.goexit") && frame->file
					  ? g_strrstr(frame->file, "/runtime/")
					  : NULL;
		if (end)
			return g_strndup(frame->file, end + 1 - frame->file);
	}
	return NULL;
}

static bool is_of_go_itself(const char *path, const char *go_sources)
{
	g_autofree char *first = g_strndup(path, strcspn(path, "/"));
	return (g_str_has_suffix(path, ".go") || g_str_has_suffix(path, ".s")) &&
	       (go_sources ? g_str_has_prefix(path, go_sources)
			   : g_strv_contains(go_packages, first));
}

/* `known` maps the paths that were seen to their tier plus one. */
static Tier judge_source(GHashTable *known, const char *path, const char *go_sources)
{
	int found = GPOINTER_TO_INT(g_hash_table_lookup(known, path));
	if (found)
		return found - 1;
	Tier tier = matches_any(runtime_sources, path) || is_of_go_itself(path, go_sources)
			    ? TIER_RUNTIME
		    : matches_any(installed_sources, path) ? TIER_LIBRARY
							   : TIER_OWN;
	g_hash_table_insert(known, (void *)path, GINT_TO_POINTER(tier + 1));
	return tier;
}

static Tier judge_without_source(const Frame *frame)
{
	if (frame->language == LANGUAGE_KERNEL)
		return TIER_KERNEL;
	if (frame->language == LANGUAGE_JIT)
		return TIER_LIBRARY;
	/* With no module either, it is a script's built-in method, or no code that we know. */
	if (!frame->module || is_script_frame(frame))
		return TIER_RUNTIME;
	return matches_any(runtime_functions, frame->function) ? TIER_RUNTIME : TIER_OWN;
}

Tier *judge_frames_by_path(const Profile *profile)
{
	g_auto(GStrv) environments = environment_libraries(profile);
	g_autofree Tier *module_tiers = g_new(Tier, profile->modules->len);
	for_each (Module, module, profile->modules)
		module_tiers[module->id] = judge_module(module, (const char *const *)environments);

	g_autofree char *go_sources = go_sources_of(profile);
	Tier *tiers = g_new(Tier, profile->frames->len);
	g_autofree bool *has_own_source = g_new0(bool, profile->modules->len);
	g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
	for_each (Frame, frame, profile->frames) {
		Tier tier = frame->file ? judge_source(known, frame->file, go_sources)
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

Tier *judge_frames(const Profile *profile)
{
	Tier *tiers = judge_frames_by_path(profile);
	demote_scaffolding(profile, tiers);
	return tiers;
}

const Frame *named_caller(const Tier *tiers, const Stack *stack, uint32_t index)
{
	if (!is_nameless(stack->frames[index]))
		return NULL;
	while (++index < stack->depth) {
		const Frame *frame = stack->frames[index];
		if (!is_nameless(frame) && tiers[frame->id] < TIER_RUNTIME &&
		    !is_script_frame(frame))
			return frame;
	}
	return NULL;
}

/* Even in a runtime's own thread, a call says more than the insides of libc. The root is left out,
 * as it is only _start. */
static uint32_t caller_of_libc(const Stack *stack)
{
	uint32_t leaf = user_leaf(stack);
	for (uint32_t i = leaf; i + 1 < stack->depth; i++) {
		const Module *module = stack->frames[i]->module;
		bool is_new = i == leaf || module != stack->frames[i - 1]->module;
		if (is_new && !(module && is_libc(module)))
			return i;
	}
	return leaf;
}

uint32_t innermost_own_frame(const Tier *tiers, const Stack *stack)
{
	uint32_t best = 0, i = 1;
	for (; i < stack->depth && stack->frames[i]->language != LANGUAGE_SHELL; i++)
		if (tiers[stack->frames[i]->id] < tiers[stack->frames[best]->id])
			best = i;
	bool is_runtime = tiers[stack->frames[best]->id] >= TIER_RUNTIME;
	if (i < stack->depth && (is_runtime || is_nameless(stack->frames[best])))
		return i;
	for (i = 0; is_runtime && i < stack->depth; i++)
		if (is_script_frame(stack->frames[i]) && stack->frames[i]->line)
			return i;
	return is_runtime ? caller_of_libc(stack) : best;
}
