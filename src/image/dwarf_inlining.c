#include "image/dwarf_inlining.h"

#include <dwarf.h>

#include "image/dwarf_index.h"

typedef struct {
	DwarfIndex *index;
	Dwarf_Die origin;
} Search;

static bool origin_of(DwarfIndex *index, Dwarf_Die *function, Dwarf_Die *origin)
{
	*origin = *function;
	return function->addr && dwarf_hasattr(function, DW_AT_abstract_origin) &&
	       die_follow_link(dwarf_index_file(index), origin);
}

/* A copy inside the function itself comes from recursion or splitting, and hides no call. */
static int stop_at_foreign_copy(Dwarf_Die *copy, void *data)
{
	Search *search = data;
	Dwarf_Addr base, start, end;
	DwarfPlace place;
	Dwarf_Die origin;
	if (dwarf_ranges(copy, 0, &base, &start, &end) <= 0 ||
	    !dwarf_index_find(search->index, start, &place))
		return DWARF_CB_OK;
	return origin_of(search->index, &place.function, &origin) &&
			       origin.addr == search->origin.addr
		       ? DWARF_CB_OK
		       : DWARF_CB_ABORT;
}

bool dwarf_has_inlined_copies(Image *image, uint64_t address)
{
	Search search = { image_dwarf_index(image) };
	DwarfPlace place;
	return search.index && dwarf_index_find(search.index, address, &place) &&
	       origin_of(search.index, &place.function, &search.origin) &&
	       dwarf_func_inline_instances(&search.origin, stop_at_foreign_copy, &search) ==
		       DWARF_CB_ABORT;
}
