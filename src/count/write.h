/* Writes exact counts, as text or JSON. */
#pragma once

#include "count/counts.h"
#include "print/report.h"

/* Can stand wherever a Report is wanted, for the two writers below. */
typedef struct {
	Report report;
	const Counts *counts;
} CountsReport;

bool write_counts_text(const Report *report, FILE *out, GError **error);
bool write_counts_json(const Report *report, FILE *out, GError **error);
