#include "unwind/call_sites.h"

#include "image/go_table.h"
#include "image/plt.h"
#include "image/unwind_table.h"

enum { MOST_SCANNED_BYTES = 256 << 20, MOST_JUMPER_BYTES = 16 << 10, MOST_JUMPERS = 16 };
enum { MOST_TARGETS = 256, MOST_SITES = 4096, LONGEST_TAIL_CHAIN = 3 };
/* Scanning is so much quicker than the decoding in which work is counted. */
enum { SCANNED_PER_WORK = 256 };

bool function_around(Image *image, uint64_t address, Range *code)
{
	GoFrame go;
	if (image_go_frame_at(image, address, &go)) {
		*code = go.code;
		return true;
	}
	if (image_unwind_range(image, address, code))
		return true;
	const Symbol *symbol = image_symbol_at(image, address);
	*code = symbol ? (Range){ symbol->address, symbol->size } : (Range){ 0 };
	return range_contains(*code, address);
}

bool call_arrives_at(Image *image, uint64_t target, Range function)
{
	uint64_t reached[MOST_JUMPERS] = { target };
	Range called;
	for (size_t next = 0, count = 1; next < count; next++) {
		if (range_contains(function, reached[next]))
			return true;
		if (!function_around(image, reached[next], &called) ||
		    called.size > MOST_JUMPER_BYTES)
			continue;
		const uint8_t *code = image_bytes(image, called.address, called.size);
		for (uint64_t at = 0;
		     code && at + DIRECT_CALL_BYTES <= called.size && count < MOST_JUMPERS;
		     at += SHORTEST_INSTRUCTION_BYTES) {
			reached[count] = direct_jump_target(code + at, called.address + at);
			count += reached[count] && !range_contains(called, reached[count]);
		}
	}
	return false;
}

typedef struct {
	Image *image;
	GHashTable *targets; /* the function, and all that jump to it */
	uint64_t lowest, highest;
	GArray *sites;
	GPtrArray *names;
} Scan;

static void add_target(Scan *scan, uint64_t target)
{
	g_hash_table_add(scan->targets, GSIZE_TO_POINTER(target));
	scan->lowest = MIN(scan->lowest, target);
	scan->highest = MAX(scan->highest, target);
}

static bool is_target(const Scan *scan, uint64_t address)
{
	return scan->lowest <= address && address <= scan->highest &&
	       g_hash_table_contains(scan->targets, GSIZE_TO_POINTER(address));
}

static void add_stubs(Scan *scan, const char *name)
{
	g_autoptr(GArray) stubs = image_plt_stubs_to(scan->image, name);
	for (guint i = 0; i < stubs->len; i++)
		add_target(scan, g_array_index(stubs, uint64_t, i));
}

static void add_function(Scan *scan, uint64_t function)
{
	if (is_target(scan, function))
		return;
	add_target(scan, function);
	size_t count;
	const Symbol *symbols = image_symbols(scan->image, &count);
	for (size_t i = count_leading(at, count, symbols[at].address < function);
	     i < count && symbols[i].address == function && scan->names->len < MOST_TARGETS; i++) {
		if (!symbols[i].is_exported)
			continue;
		g_ptr_array_add(scan->names, g_strdup(symbols[i].name));
		add_stubs(scan, symbols[i].name);
	}
}

static void scan_segment(Scan *scan, const uint8_t *code, Range place)
{
	for (uint64_t at = 0; at + DIRECT_CALL_BYTES <= place.size;
	     at += SHORTEST_INSTRUCTION_BYTES) {
		uint64_t address = place.address + at, next = address + DIRECT_CALL_BYTES;
		Range jumper;
		if (is_target(scan, direct_call_target(code + at, address)))
			g_array_append_val(scan->sites, next);
		else if (is_target(scan, direct_jump_target(code + at, address)) &&
			 function_around(scan->image, address, &jumper))
			add_function(scan, jumper.address);
		if (scan->sites->len > MOST_SITES ||
		    g_hash_table_size(scan->targets) > MOST_TARGETS)
			return;
	}
}

/* False if it has met a limit. */
static bool scan_image(Scan *scan, uint64_t *work)
{
	size_t count;
	const Segment *segments = image_segments(scan->image, &count);
	uint64_t budget = MOST_SCANNED_BYTES;
	for (guint known = 0, pass = 0; known < g_hash_table_size(scan->targets); pass++) {
		if (pass > LONGEST_TAIL_CHAIN)
			return false;
		known = g_hash_table_size(scan->targets);
		g_array_set_size(scan->sites, 0);
		for (const Segment *segment = segments; segment < segments + count; segment++) {
			Range place = { segment->address, segment->file_size };
			if (segment->type != PT_LOAD || !(segment->flags & PF_X))
				continue;
			const uint8_t *code = image_bytes(scan->image, place.address, place.size);
			if (!code || place.size > budget)
				return false;
			budget -= place.size;
			*work += place.size / SCANNED_PER_WORK;
			scan_segment(scan, code, place);
		}
	}
	return scan->sites->len <= MOST_SITES && g_hash_table_size(scan->targets) <= MOST_TARGETS;
}

static void calls_free(void *element)
{
	Calls *calls = element;
	g_clear_pointer(&calls->sites, g_array_unref);
	g_ptr_array_unref(calls->names);
	g_free(calls);
}

static Scan scan_new(Image *image)
{
	return (Scan){ .image = image,
		       .targets = g_hash_table_new(NULL, NULL),
		       .lowest = UINT64_MAX,
		       .sites = g_array_new(FALSE, FALSE, sizeof(uint64_t)),
		       .names = g_ptr_array_new_with_free_func(g_free) };
}

static Calls *scan_finish(Scan *scan, uint64_t *work)
{
	if (!scan_image(scan, work))
		g_clear_pointer(&scan->sites, g_array_unref);
	g_hash_table_unref(scan->targets);
	return g_memdup2(&(Calls){ scan->sites, scan->names }, sizeof(Calls));
}

const Calls *calls_of_function(Image *image, uint64_t function, uint64_t *work)
{
	static const char key;
	GHashTable *known = image_attached_table(image, &key, calls_free);
	if (!g_hash_table_contains(known, GSIZE_TO_POINTER(function))) {
		Scan scan = scan_new(image);
		add_function(&scan, function);
		g_hash_table_insert(known, GSIZE_TO_POINTER(function), scan_finish(&scan, work));
	}
	return g_hash_table_lookup(known, GSIZE_TO_POINTER(function));
}

const Calls *calls_of_import(Image *image, const char *name, uint64_t *work)
{
	static const char key;
	GHashTable *known = image_attachment(image, &key);
	if (!known) {
		known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, calls_free);
		image_attach(image, &key, known, (GDestroyNotify)g_hash_table_unref);
	}
	if (!g_hash_table_contains(known, name)) {
		Scan scan = scan_new(image);
		add_stubs(&scan, name);
		g_hash_table_insert(known, g_strdup(name), scan_finish(&scan, work));
	}
	return g_hash_table_lookup(known, name);
}
