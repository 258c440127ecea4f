/* A perf map says the same whether it is read whole or in two pieces. */
#include "runtime/perf_map/jit_name.h"
#include "runtime/perf_map/perf_map.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const char *text = (const char *)data;
	g_autoptr(PerfMap) whole = perf_map_new();
	g_autoptr(PerfMap) pieces = perf_map_new();
	perf_map_add_text(whole, text, size);
	perf_map_add_text(pieces, text, size / 2);
	perf_map_add_text(pieces, text + size / 2, size - size / 2);

	g_autoptr(FramePool) pool = frame_pool_new();
	for (uint64_t address = 0; address < 256; address += 8) {
		const char *name = perf_map_name_at(whole, address);
		g_assert_cmpstr(name, ==, perf_map_name_at(pieces, address));
		if (name)
			g_assert_true(*jit_frame_named(pool, name)->function);
	}
	return 0;
}
