/* One page that holds a run, and all that it takes to explore it. */
#pragma once

#include "print/report.h"

bool write_html(const Report *report, FILE *out, GError **error);
