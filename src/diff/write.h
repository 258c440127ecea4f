#pragma once

#include "diff/diff.h"
#include "print/page.h"
#include "print/report.h"
#include "print/units.h"

/* The writers take the `report` of one of these, whose profile is the later run. */
typedef struct {
	Report report;
	const Diff *diff;
} DiffReport;

static inline const Diff *diff_of(const Report *report)
{
	return ((const DiffReport *)report)->diff;
}

bool write_diff_text(const Report *report, FILE *out, GError **error);
bool write_diff_json(const Report *report, FILE *out, GError **error);

/* The parts of the text that the page has too. */
void print_diff_heading(Page *page, const Diff *diff, const View *view);
/* "-1.6 s" or "+12 pt", and the same without a sign. */
Phrase diff_change(const Diff *diff, const DiffRow *row);
Phrase diff_noise(const Diff *diff, const DiffRow *row);
char *diff_row_label(const DiffRow *row, RankKey key);
/* "new", "gone" or NULL */
const char *diff_row_fate(const DiffRow *row);
/* "No change is larger than the noise.", or NULL. */
const char *diff_verdict(const Diff *diff, const View *view);
