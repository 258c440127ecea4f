/* The report for a terminal. */
#pragma once

#include "print/report.h"

bool write_text(const Report *report, FILE *out, GError **error);
