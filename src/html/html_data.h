/* The JSON inside the HTML page, which assets/run.js reads. It is no interface for others: it is
 * compact, already in words, and holds only what --thread and --focus let through. */
#pragma once

#include "print/report.h"

void write_html_data(const Report *report, FILE *out);
