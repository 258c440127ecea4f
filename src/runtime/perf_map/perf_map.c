#include "runtime/perf_map/perf_map.h"

/* What later lines have left of a line. */
typedef struct {
	uint64_t start, end;
	char *name; /* a GRefString */
} Piece;

struct PerfMap {
	GTree *pieces; /* which never overlap */
	GString *line;
};

static int compare_ends(const void *a, const void *b, void *unused)
{
	return COMPARE(((const Piece *)a)->end, ((const Piece *)b)->end);
}

static void piece_free(void *piece)
{
	g_ref_string_release(((Piece *)piece)->name);
	g_free(piece);
}

PerfMap *perf_map_new(void)
{
	PerfMap *map = g_new(PerfMap, 1);
	*map = (PerfMap){ g_tree_new_full(compare_ends, NULL, piece_free, NULL), g_string_new("") };
	return map;
}

void perf_map_free(PerfMap *map)
{
	if (!map)
		return;
	g_tree_unref(map->pieces);
	g_string_free(map->line, TRUE);
	g_free(map);
}

static Piece *first_ending_after(const PerfMap *map, uint64_t address)
{
	GTreeNode *node = g_tree_upper_bound(map->pieces, &(Piece){ .end = address });
	return node ? g_tree_node_key(node) : NULL;
}

static void insert(PerfMap *map, Piece piece)
{
	g_ref_string_acquire(piece.name);
	g_tree_insert(map->pieces, g_memdup2(&piece, sizeof(piece)), NULL);
}

static void clear_range(PerfMap *map, uint64_t start, uint64_t end)
{
	for (Piece *old; (old = first_ending_after(map, start)) && old->start < end;) {
		if (old->start < start)
			insert(map, (Piece){ old->start, start, old->name });
		if (old->end > end)
			old->start = end;
		else
			g_tree_remove(map->pieces, old);
	}
}

static bool take_hex(char **at, uint64_t *value)
{
	if (!g_ascii_isxdigit(**at))
		return false;
	*value = g_ascii_strtoull(*at, at, 16);
	size_t spaces = strspn(*at, " \t");
	*at += spaces;
	return spaces > 0;
}

static void add_line(PerfMap *map, char *line)
{
	uint64_t start, size;
	g_strstrip(line);
	if (!take_hex(&line, &start) || !take_hex(&line, &size) || start + size <= start)
		return;
	g_autoptr(GRefString) name = g_ref_string_new(line);
	clear_range(map, start, start + size);
	insert(map, (Piece){ start, start + size, name });
}

void perf_map_add_text(PerfMap *map, const char *text, size_t size)
{
	for (const char *end = text + size; text < end;) {
		const char *newline = memchr(text, '\n', end - text);
		size_t length = (newline ? newline : end) - text;
		g_string_append_len(map->line, text,
				    MIN(length, MAX_PERF_MAP_LINE_BYTES - map->line->len));
		if (!newline)
			return;
		add_line(map, map->line->str);
		g_string_truncate(map->line, 0);
		text = newline + 1;
	}
}

size_t perf_map_size(const PerfMap *map)
{
	return g_tree_nnodes(map->pieces);
}

const char *perf_map_name_at(const PerfMap *map, uint64_t address)
{
	const Piece *piece = first_ending_after(map, address);
	return piece && piece->start <= address ? piece->name : NULL;
}
