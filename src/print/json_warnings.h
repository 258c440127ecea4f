/* The table that every document has. */
#pragma once

#include "print/json_writer.h"
#include "profile/profile.h"

/* `warnings` is an array of Warning. */
void write_warning_table(JsonWriter *writer, const GArray *warnings);
