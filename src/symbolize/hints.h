/* Finds the module whose lack of names or lines costs a report most. */
#pragma once

#include "profile/profile.h"

typedef enum {
	DETAIL_ENOUGH, /* a line, or code that never has one */
	DETAIL_NO_LINE,
	DETAIL_STRIPPED, /* no line, in a module that names only what it exports */
	DETAIL_FILE_GONE, /* the same, because the module had to be read from memory */
} Detail;

typedef Detail (*DetailFunction)(void *context, const Frame *frame);

/* Adds at most one warning, no_symbols or no_debug_info. */
void hint_at_debug_info(Profile *profile, bool asked_debuginfod, DetailFunction detail_of,
			void *context);
