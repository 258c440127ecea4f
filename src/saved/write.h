/* Writes a run as JSON, which is also how it is saved. */
#pragma once

#include "print/report.h"

bool write_json(const Report *report, FILE *out, GError **error);
