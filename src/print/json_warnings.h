/* The table that every document has. */
#pragma once

#include "print/json_writer.h"
#include "profile/profile.h"

void write_warning_table(JsonWriter *writer, const Warnings *warnings);
