#include "image/dwarf_index.h"

#include <dwarf.h>

enum { MAX_NESTING = 64, NO_PARENT = -1 };

/* A piece of a unit's or a function's code. */
typedef struct {
	uint64_t start, end;
	uint64_t reach; /* the highest end up to here, once sorted */
	uint32_t owner;
} Span;

typedef struct {
	void *entry; /* a Dwarf_Die's addr */
	int parent;
} Scope;

typedef struct {
	Dwarf_Die root;
	GArray *scopes; /* in the order of the file */
	GArray *functions; /* of Span, whose owners are scopes */
	void *last_visited;
} Tree;

typedef struct {
	Dwarf_Die die;
	Tree *tree; /* NULL until needed */
} Unit;

struct DwarfIndex {
	Image *image;
	DwarfFile *file;
	GArray *units;
	GArray *spans; /* whose owners are units */
	GHashTable *trees; /* by Dwarf_CU */
	/* Entries can share a list of ranges, so a small file could name billions. */
	size_t ranges_left;
};

static void tree_free(void *data)
{
	Tree *tree = data;
	g_array_unref(tree->scopes);
	g_array_unref(tree->functions);
	g_free(tree);
}

/* Leaves out the ranges of code that the linker dropped, which start at 0 or in no code. */
static void add_spans(DwarfIndex *index, GArray *spans, Dwarf_Die *die, uint32_t owner)
{
	Dwarf_Addr base, start, end;
	for (ptrdiff_t next = 0;
	     index->ranges_left && (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;) {
		index->ranges_left--;
		const Segment *segment = image_segment_at(index->image, start);
		Span span = { start, end, .owner = owner };
		if (start && start < end && segment && (segment->flags & PF_X))
			g_array_append_val(spans, span);
	}
}

/* Of the units that claim one inline function, the linker kept the first; the search runs back. */
static int compare_spans(const void *first, const void *second)
{
	const Span *a = first, *b = second;
	return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(b->owner, a->owner);
}

static void sort_spans(GArray *spans)
{
	g_array_sort(spans, compare_spans);
	uint64_t reach = 0;
	for (guint i = 0; i < spans->len; i++) {
		Span *span = &g_array_index(spans, Span, i);
		span->reach = reach = MAX(reach, span->end);
	}
}

static const Span *span_at(const GArray *spans, uint64_t address)
{
	const Span *all = (const Span *)spans->data;
	size_t low = count_leading(i, spans->len, all[i].start <= address);
	while (low-- > 0 && all[low].reach > address)
		if (all[low].end > address)
			return &all[low];
	return NULL;
}

DwarfIndex *dwarf_index_new(Image *image, DwarfFile *file)
{
	enum { MAX_RANGES = 1 << 24 };
	DwarfIndex *index = g_new(DwarfIndex, 1);
	*index = (DwarfIndex){ image,
			       file,
			       .units = g_array_new(FALSE, FALSE, sizeof(Unit)),
			       .spans = g_array_new(FALSE, FALSE, sizeof(Span)),
			       .trees = g_hash_table_new_full(NULL, NULL, NULL, tree_free),
			       .ranges_left = MAX_RANGES };
	Dwarf *handle = dwarf_file_handle(file);
	Unit unit = { 0 };
	uint8_t type;
	for (Dwarf_CU *at = NULL;
	     dwarf_get_units(handle, at, &at, NULL, &type, &unit.die, NULL) == 0;) {
		if (type != DW_UT_compile && type != DW_UT_skeleton)
			continue;
		add_spans(index, index->spans, &unit.die, index->units->len);
		g_array_append_val(index->units, unit);
	}
	sort_spans(index->spans);
	return index;
}

void dwarf_index_free(DwarfIndex *index)
{
	if (!index)
		return;
	g_array_unref(index->units);
	g_array_unref(index->spans);
	g_hash_table_unref(index->trees);
	g_free(index);
}

DwarfFile *dwarf_index_file(const DwarfIndex *index)
{
	return index->file;
}

bool die_advance(Dwarf_Die *die)
{
	Dwarf_Die next;
	if (dwarf_siblingof(die, &next) != 0 || next.addr <= die->addr)
		return false;
	*die = next;
	return true;
}

static bool is_named_scope(int tag)
{
	return tag == DW_TAG_subprogram || tag == DW_TAG_namespace || tag == DW_TAG_module ||
	       tag == DW_TAG_class_type || tag == DW_TAG_structure_type ||
	       tag == DW_TAG_union_type || tag == DW_TAG_enumeration_type;
}

static void add_children(DwarfIndex *index, Tree *tree, Dwarf_Die *die, int parent, int depth)
{
	Dwarf_Die child;
	if (depth > MAX_NESTING || dwarf_child(die, &child) != 0)
		return;
	do {
		/* False sibling links could have us read the same entries over and over. */
		if (child.addr <= tree->last_visited)
			return;
		tree->last_visited = child.addr;
		int tag = dwarf_tag(&child), id = (int)tree->scopes->len;
		if (tag == DW_TAG_lexical_block)
			add_children(index, tree, &child, parent, depth + 1);
		if (!is_named_scope(tag))
			continue;
		Scope scope = { child.addr, parent };
		g_array_append_val(tree->scopes, scope);
		if (tag == DW_TAG_subprogram)
			add_spans(index, tree->functions, &child, id);
		add_children(index, tree, &child, id, depth + 1);
	} while (die_advance(&child));
}

static Tree *tree_around(DwarfIndex *index, Dwarf_Die *die)
{
	Tree *tree = g_hash_table_lookup(index->trees, die->cu);
	if (tree)
		return tree;
	tree = g_new(Tree, 1);
	*tree = (Tree){ .scopes = g_array_new(FALSE, FALSE, sizeof(Scope)),
			.functions = g_array_new(FALSE, FALSE, sizeof(Span)) };
	g_hash_table_insert(index->trees, die->cu, tree);
	if (dwarf_diecu(die, &tree->root, NULL, NULL))
		add_children(index, tree, &tree->root, NO_PARENT, 0);
	sort_spans(tree->functions);
	return tree;
}

static Dwarf_Die scope_die(const Tree *tree, size_t id)
{
	return (Dwarf_Die){ .addr = g_array_index(tree->scopes, Scope, id).entry,
			    .cu = tree->root.cu };
}

bool dwarf_index_find(DwarfIndex *index, uint64_t address, DwarfPlace *place)
{
	const Span *span = span_at(index->spans, address);
	if (!span || !dwarf_file_handle(index->file))
		return false;
	Unit *unit = &g_array_index(index->units, Unit, span->owner);
	if (!unit->tree) {
		Dwarf_Die root;
		if (!dwarf_file_prepare_unit(index->file, &unit->die, &root))
			return false;
		unit->tree = tree_around(index, &root);
	}
	*place = (DwarfPlace){ unit->die };
	span = span_at(unit->tree->functions, address);
	if (span) {
		place->function = scope_die(unit->tree, span->owner);
		place->code = (Range){ span->start, span->end - span->start };
	}
	return true;
}

bool dwarf_index_has_read(const DwarfIndex *index, uint64_t address)
{
	const Span *span = span_at(index->spans, address);
	return !span || g_array_index(index->units, Unit, span->owner).tree;
}

static int compare_scopes(const void *a, const void *b)
{
	return COMPARE(((const Scope *)a)->entry, ((const Scope *)b)->entry);
}

bool dwarf_index_parent(DwarfIndex *index, Dwarf_Die *die, Dwarf_Die *parent)
{
	Tree *tree = tree_around(index, die);
	guint id;
	if (!g_array_binary_search(tree->scopes, &(Scope){ die->addr }, compare_scopes, &id))
		return false;
	int parent_id = g_array_index(tree->scopes, Scope, id).parent;
	if (parent_id != NO_PARENT)
		*parent = scope_die(tree, parent_id);
	return parent_id != NO_PARENT;
}
