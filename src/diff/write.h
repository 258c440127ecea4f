#pragma once

#include <stdio.h>

#include "diff/diff.h"

void write_diff_text(const Diff *diff, const View *view, bool colour, int columns, FILE *out);
void write_diff_json(const Diff *diff, FILE *out);
