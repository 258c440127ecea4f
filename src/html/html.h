#pragma once

#include "print/report.h"

bool write_html(const Report *report, FILE *out, GError **error);
/* For the report of a DiffReport. */
bool write_diff_html(const Report *report, FILE *out, GError **error);
