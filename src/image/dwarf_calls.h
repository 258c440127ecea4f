/* What DWARF says of an address: the function, the calls inlined there, and their lines. */
#pragma once

#include "image/dwarf_index.h"

typedef enum { SYNTAX_CXX, SYNTAX_RUST, SYNTAX_FORTRAN } NameSyntax;

/* Any of the strings may be NULL. */
typedef struct {
	char *linkage_name; /* the symbol */
	char *name; /* with its namespaces and types, unless the linkage name says as much */
	NameSyntax syntax;
	char *file;
	uint32_t line;
} DwarfCall;

/* Of DwarfCall, the innermost first and the real function last; NULL for code in no unit.
 * Sets *code to the piece of the function around the address, where that is known. */
GArray *dwarf_calls_at(DwarfIndex *index, uint64_t address, Range *code);
/* Of Dwarf_Die: the entries of those same calls, from the function inwards. */
GArray *dwarf_scopes_at(DwarfIndex *index, Dwarf_Die function, uint64_t address);
