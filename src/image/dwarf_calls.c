#include "image/dwarf_calls.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

#include "image/demangle.h"

enum { MAX_NESTING = 512, MAX_QUALIFIERS = 32 };

static void call_clear(void *data)
{
	DwarfCall *call = data;
	g_free(call->linkage_name);
	g_free(call->name);
	g_free(call->file);
}

/* The entry that stands where the source declared it, inside its class or namespace. */
static Dwarf_Die declaration_of(DwarfFile *dwarf, Dwarf_Die die)
{
	for (int i = 0; i < MAX_DIE_LINKS && die_follow_link(dwarf, &die); i++)
		;
	return die;
}

static NameSyntax syntax_of(Dwarf_Die *declaration)
{
	Dwarf_Die unit;
	switch (dwarf_diecu(declaration, &unit, NULL, NULL) ? dwarf_srclang(&unit) : -1) {
	case DW_LANG_Rust:
		return SYNTAX_RUST;
	case DW_LANG_Fortran77:
	case DW_LANG_Fortran90:
	case DW_LANG_Fortran95:
	case DW_LANG_Fortran03:
	case DW_LANG_Fortran08:
		return SYNTAX_FORTRAN;
	default:
		return SYNTAX_CXX;
	}
}

static const char *scope_name(DwarfFile *dwarf, Dwarf_Die *scope, const char *member)
{
	const char *name = die_string(dwarf, scope, DW_AT_name);
	if (name)
		return name;
	if (dwarf_tag(scope) == DW_TAG_namespace)
		return "(anonymous namespace)";
	return g_str_has_prefix(member, "operator()") ? "{lambda}" : "{unnamed type}";
}

/* GCC gives no linkage name to what is local to a file, which includes most lambdas. */
static char *qualified_name(DwarfIndex *index, Dwarf_Die die, const char *name)
{
	DwarfFile *dwarf = dwarf_index_file(index);
	GString *qualified = g_string_new(name);
	Dwarf_Die parent;
	for (int i = 0; i < MAX_QUALIFIERS && dwarf_index_parent(index, &die, &parent); i++) {
		/* A function nested in another goes by its own name, as its symbol does. */
		if (dwarf_tag(&die) == DW_TAG_subprogram && dwarf_tag(&parent) == DW_TAG_subprogram)
			break;
		die = declaration_of(dwarf, parent);
		const char *scope = scope_name(dwarf, &die, qualified->str);
		g_string_prepend(qualified, "::");
		g_string_prepend(qualified, scope);
	}
	return g_string_free(qualified, FALSE);
}

static bool demangles(const char *symbol)
{
	g_autofree char *demangled = symbol && is_mangled(symbol) ? demangle_short(symbol) : NULL;
	return demangled && !is_mangled(demangled);
}

static void name_call(DwarfCall *call, DwarfIndex *index, Dwarf_Die *die)
{
	DwarfFile *dwarf = dwarf_index_file(index);
	const char *linkage_name = die_string(dwarf, die, DW_AT_linkage_name);
	if (!linkage_name)
		linkage_name = die_string(dwarf, die, DW_AT_MIPS_linkage_name);
	call->linkage_name = g_strdup(linkage_name);
	Dwarf_Die declaration = declaration_of(dwarf, *die);
	call->syntax = syntax_of(&declaration);
	const char *name = die_string(dwarf, die, DW_AT_name);
	if (name && !demangles(linkage_name))
		call->name = qualified_name(index, declaration, name);
}

static char *full_path(DwarfFile *dwarf, Dwarf_Die *unit, const char *file)
{
	const char *directory = die_string(dwarf, unit, DW_AT_comp_dir);
	if (!file || !*file)
		return NULL;
	if (!g_path_is_absolute(file) && !(directory && g_path_is_absolute(directory)))
		return g_strdup(file);
	g_autofree char *joined =
		g_path_is_absolute(file) ? g_strdup(file) : g_build_filename(directory, file, NULL);
	g_autofree char *plain = g_canonicalize_filename(joined, "/");
	/* After a symbolic link, ".." leads elsewhere: clang writes /bin/../lib/gcc/../../include
	 */
	if (strstr(joined, "/../") && !g_file_test(plain, G_FILE_TEST_EXISTS)) {
		char *real = realpath(joined, NULL);
		if (real)
			return real;
	}
	return g_steal_pointer(&plain);
}

static void place_at_address(DwarfFile *dwarf, DwarfCall *call, DwarfPlace *place, uint64_t address)
{
	Dwarf_Line *row = dwarf_getsrc_die(&place->unit, address);
	int line;
	if (!row || dwarf_lineno(row, &line) != 0)
		return;
	call->file = full_path(dwarf, &place->unit, dwarf_linesrc(row, NULL, NULL));
	call->line = call->file ? MAX(line, 0) : 0;
}

static void place_at_call(DwarfFile *dwarf, DwarfCall *call, Dwarf_Die *unit, Dwarf_Die *inlined)
{
	Dwarf_Attribute attribute;
	Dwarf_Word file, line;
	Dwarf_Files *files;
	Dwarf_Half version;
	if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &file) != 0 ||
	    dwarf_getsrcfiles(unit, &files, NULL) != 0 ||
	    dwarf_cu_info(unit->cu, &version, NULL, NULL, NULL, NULL, NULL, NULL) != 0 ||
	    (file == 0 && version < 5))
		return;
	call->file = full_path(dwarf, unit, dwarf_filesrc(files, file, NULL, NULL));
	if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &line) == 0 &&
	    call->file && line <= INT32_MAX)
		call->line = line;
}

/* Replaces *scope with the inlined call inside it that holds the address. */
static bool enter_inlined_call(Dwarf_Die *scope, uint64_t address, void **last_visited, int depth)
{
	Dwarf_Die child;
	if (depth > MAX_NESTING || dwarf_child(scope, &child) != 0)
		return false;
	do {
		if (child.addr <= *last_visited)
			return false;
		*last_visited = child.addr;
		int tag = dwarf_tag(&child);
		Dwarf_Die inner = child;
		/* Blocks are searched whatever their ranges say: GCC's do not always cover the
		 * calls inside them. */
		if ((tag == DW_TAG_inlined_subroutine && dwarf_haspc(&child, address) > 0) ||
		    ((tag == DW_TAG_lexical_block || tag == DW_TAG_try_block ||
		      tag == DW_TAG_catch_block) &&
		     enter_inlined_call(&inner, address, last_visited, depth + 1))) {
			*scope = inner;
			return true;
		}
	} while (die_advance(&child));
	return false;
}

static bool have_equal_numbers(Dwarf_Die *a, unsigned in_a, Dwarf_Die *b, unsigned in_b)
{
	Dwarf_Attribute attribute;
	Dwarf_Word first, second;
	return dwarf_formudata(dwarf_attr_integrate(a, in_a, &attribute), &first) == 0 &&
	       dwarf_formudata(dwarf_attr_integrate(b, in_b, &attribute), &second) == 0 &&
	       first == second;
}

/* When GCC splits a function and then joins it again, it describes the second part as a call of the
 * function by itself, from the spot where its name is declared. */
static bool is_rejoined_part(DwarfFile *dwarf, Dwarf_Die *inlined, Dwarf_Die *caller)
{
	return declaration_of(dwarf, *inlined).addr == declaration_of(dwarf, *caller).addr &&
	       have_equal_numbers(inlined, DW_AT_call_line, caller, DW_AT_decl_line) &&
	       have_equal_numbers(inlined, DW_AT_call_column, caller, DW_AT_decl_column);
}

static bool enter_real_call(DwarfFile *dwarf, Dwarf_Die *scope, uint64_t address,
			    void **last_visited)
{
	Dwarf_Die caller = *scope;
	while (enter_inlined_call(scope, address, last_visited, 0))
		if (!is_rejoined_part(dwarf, scope, &caller))
			return true;
	return false;
}

GArray *dwarf_calls_at(DwarfIndex *index, uint64_t address, Range *code)
{
	DwarfPlace place;
	if (!dwarf_index_find(index, address, &place))
		return NULL;
	DwarfFile *dwarf = dwarf_index_file(index);
	*code = place.code;
	GArray *calls = g_array_new(FALSE, FALSE, sizeof(DwarfCall));
	g_array_set_clear_func(calls, call_clear);
	Dwarf_Die scope = place.function;
	void *last_visited = NULL;
	for (bool has_inner = true; has_inner;) {
		DwarfCall call = { 0 };
		if (scope.addr)
			name_call(&call, index, &scope);
		has_inner = scope.addr && calls->len < MAX_NESTING &&
			    enter_real_call(dwarf, &scope, address, &last_visited);
		if (has_inner)
			place_at_call(dwarf, &call, &place.unit, &scope);
		else
			place_at_address(dwarf, &call, &place, address);
		g_array_prepend_val(calls, call);
	}
	return calls;
}

GArray *dwarf_scopes_at(DwarfIndex *index, Dwarf_Die function, uint64_t address)
{
	Dwarf_Die scope = function;
	GArray *scopes = g_array_new(FALSE, FALSE, sizeof scope);
	void *last_visited = NULL;
	do
		g_array_append_val(scopes, scope);
	while (scopes->len <= MAX_NESTING &&
	       enter_real_call(dwarf_index_file(index), &scope, address, &last_visited));
	return scopes;
}
