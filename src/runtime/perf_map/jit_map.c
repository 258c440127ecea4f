#include "runtime/perf_map/jit_map.h"

#include "runtime/perf_map/jit_name.h"
#include "runtime/perf_map/perf_map_file.h"

/* A JIT reuses addresses, so an open map is checked for each shot. Most processes have none. */
#define RECHECK_NS (1 * NS_PER_MS)
#define SEARCH_NS (100 * NS_PER_MS)

struct JitMap {
	PerfMapFile file;
	FramePool *pool;
	int64_t updated_ns;
};

JitMap *jit_map_new(AddressSpace *space, pid_t inner_pid, FramePool *pool, Warnings *warnings)
{
	JitMap *map = g_new0(JitMap, 1);
	map->file =
		(PerfMapFile){ space, warnings, g_strdup_printf("/tmp/perf-%d.map", inner_pid) };
	map->pool = pool;
	return map;
}

void jit_map_free(JitMap *map)
{
	if (!map)
		return;
	perf_map_file_clear(&map->file);
	g_free(map);
}

static void update_if_older(JitMap *map, int64_t age_ns)
{
	if (now_ns() - map->updated_ns < age_ns)
		return;
	perf_map_file_update(&map->file);
	map->updated_ns = now_ns();
}

bool jit_map_exists(JitMap *map)
{
	if (!map->file.names)
		update_if_older(map, SEARCH_NS);
	return map->file.names;
}

const Frame *jit_map_frame_at(JitMap *map, uint64_t address)
{
	update_if_older(map, RECHECK_NS);
	const char *name = map->file.names ? perf_map_name_at(map->file.names, address) : NULL;
	return name ? jit_frame_named(map->pool, name) : NULL;
}
