/* Names for code that the linker and the dynamic linker put between a call and its function. */
#pragma once

#include "arch/instruction.h"
#include "image/symbols.h"

bool image_is_in_plt(Image *image, uint64_t address);

/* The stub of the procedure linkage table around an address. *target is the symbol that it leads
 * to, or NULL for the table's own code. */
bool image_plt_stub_at(Image *image, uint64_t address, Range *stub, const char **target);

/* Of uint64_t: the addresses of those that lead to this symbol. The caller frees the array. */
GArray *image_plt_stubs_to(Image *image, const char *name);

/* The symbol that a call or jump leads to: directly, by a stub or by a slot. NULL if unknown. */
const char *image_callee_of(Image *image, const Instruction *call);

/* The IFUNC, such as strlen, whose resolver can choose the function that starts here; or NULL. */
const Symbol *image_ifunc_implemented_at(Image *image, uint64_t start);
