/* Ties one executable mapping to its image, and notices when other code has taken its place. For
 * code that was moved to anonymous memory, the file's next mapping stands in. */
#pragma once

#include "process/process_view.h"

typedef enum {
	CODE_UNOPENED,
	CODE_OPEN,
	CODE_UNAVAILABLE, /* not ELF, or beyond recovery */
	CODE_REPLACED, /* the mappings are out of date */
} CodeState;

typedef struct {
	const Mapping *mapping;
	CodeState state;
	LoadedImage loaded;
	const ProcessView *view; /* for which it uses the image */
	/* The file's first bytes, and where the process has them; of size 0 if it has not. */
	const uint8_t *header;
	Range header_in_process;
	bool awaits_confirmation;
} LoadedCode;

void loaded_code_open(LoadedCode *code, ProcessView *view);
/* Ends its use of the image, if it has one. */
void loaded_code_close(LoadedCode *code, CodeState state);
bool loaded_code_is_current(const LoadedCode *code, ProcessView *view);
