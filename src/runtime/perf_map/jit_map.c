#include "runtime/perf_map/jit_map.h"

#include "process/task.h"
#include "runtime/perf_map/jit_name.h"
#include "runtime/perf_map/perf_map_file.h"

/* A JIT reuses addresses, so an open map is checked for each shot. Most processes never have one.
 */
#define RECHECK_NS (1 * NS_PER_MS)
#define SEARCH_NS (100 * NS_PER_MS)

typedef enum { JIT_UNKNOWN, JIT_NODE, JIT_JAVA } JitKind;

struct JitMap {
	PerfMapFile file;
	FramePool *pool;
	int64_t updated_ns;
	pid_t pid;
	char *command;
	uint32_t generation; /* of the mappings that were searched for a known runtime */
	JitKind kind;
	bool java_keeps_frame_pointers;
};

JitMap *jit_map_new(AddressSpace *space, pid_t inner_pid, char *const *command, FramePool *pool,
		    Warnings *warnings)
{
	JitMap *map = g_new0(JitMap, 1);
	map->file =
		(PerfMapFile){ space, warnings, g_strdup_printf("/tmp/perf-%d.map", inner_pid) };
	map->pool = pool;
	map->pid = address_space_pid(space);
	map->command = command ? g_strjoinv(" ", (char **)command) : g_strdup("");
	return map;
}

void jit_map_free(JitMap *map)
{
	if (!map)
		return;
	perf_map_file_clear(&map->file);
	g_free(map->command);
	g_free(map);
}

static void update_if_older(JitMap *map, int64_t age_ns)
{
	if (now_ns() - map->updated_ns < age_ns)
		return;
	perf_map_file_update(&map->file);
	map->updated_ns = now_ns();
}

static JitKind kind_of_file(const char *path)
{
	const char *name = strrchr(path, '/');
	if (!name)
		return JIT_UNKNOWN;
	if (strcmp(name, "/node") == 0 || strcmp(name, "/nodejs") == 0 ||
	    g_str_has_prefix(name, "/libnode.so"))
		return JIT_NODE;
	return strcmp(name, "/libjvm.so") == 0 ? JIT_JAVA : JIT_UNKNOWN;
}

/* The command line, after the variables from which node and java also take options. */
static char *start_up_options(const JitMap *map)
{
	static const char *const variables[] = { "JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS",
						 "_JAVA_OPTIONS", "NODE_OPTIONS" };
	g_auto(GStrv) environment = read_environment(address_space_thread(map->file.space));
	GString *options = g_string_new(NULL);
	for (size_t i = 0; i < G_N_ELEMENTS(variables); i++)
		g_string_append_printf(options, "%s ",
				       g_environ_getenv(environment, variables[i]) ?: "");
	g_string_append(options, map->command);
	/* V8 takes either spelling. */
	return g_strdelimit(g_string_free(options, FALSE), "_", '-');
}

static void check_node_options(JitMap *map, const char *options)
{
	if (!strstr(options, "--perf-basic-prof")) {
		/* Setting process.title wipes out the command line, so the map has the last word.
		 */
		update_if_older(map, 0);
		if (!map->file.names && !map->file.lacks_descriptors)
			warnings_add(map->file.warnings, WARNING_JIT_FLAGS,
				     "JavaScript functions have no names. Start node with "
				     "--perf-basic-prof --interpreted-frames-native-stack.");
	} else if (!strstr(options, "--interpreted-frames-native-stack")) {
		warnings_add(map->file.warnings, WARNING_JIT_FLAGS,
			     "JavaScript functions that are not compiled yet have no names. "
			     "Start node with --interpreted-frames-native-stack as well.");
	}
}

static void check_java_options(JitMap *map, const char *options)
{
	const char *last = g_strrstr(options, "PreserveFramePointer");
	map->java_keeps_frame_pointers = last && last > options && last[-1] == '+';
	if (!map->java_keeps_frame_pointers)
		warnings_add(map->file.warnings, WARNING_JIT_FLAGS,
			     "Stacks end at the first Java method. "
			     "Start java with -XX:+PreserveFramePointer.");
}

static void recognize_runtime(JitMap *map)
{
	AddressSpace *space = map->file.space;
	if (map->kind != JIT_UNKNOWN || map->generation == address_space_generation(space))
		return;
	map->generation = address_space_generation(space);
	size_t count;
	const Mapping *mappings = address_space_mappings(space, &count);
	for (size_t i = 0; i < count && map->kind == JIT_UNKNOWN; i++)
		if (mappings[i].executable)
			map->kind = kind_of_file(mappings[i].path);
	if (map->kind == JIT_UNKNOWN)
		return;

	g_autofree char *options = start_up_options(map);
	if (map->kind == JIT_NODE)
		check_node_options(map, options);
	else
		check_java_options(map, options);
}

bool jit_map_keeps_frame_pointers(JitMap *map)
{
	recognize_runtime(map);
	if (map->kind != JIT_UNKNOWN)
		return map->kind == JIT_NODE || map->java_keeps_frame_pointers;
	/* A runtime writes a map for perf, which walks by frame pointers. */
	if (!map->file.names)
		update_if_older(map, SEARCH_NS);
	return map->file.names;
}

const Frame *jit_map_frame_at(JitMap *map, uint64_t address)
{
	recognize_runtime(map);
	update_if_older(map, RECHECK_NS);
	if (!map->file.names) {
		if (map->kind == JIT_JAVA && !map->file.lacks_descriptors)
			warnings_add(map->file.warnings, WARNING_NO_PERF_MAP,
				     "Java methods have no names. Once the program has warmed up, "
				     "run `jcmd %d Compiler.perfmap`, then sample it with -p.",
				     map->pid);
		return NULL;
	}
	const char *name = perf_map_name_at(map->file.names, address);
	return name ? jit_frame_named(map->pool, name) : NULL;
}
