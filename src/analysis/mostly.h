#pragma once

#include "analysis/outline.h"

/* Fills `mostly` in the outline's rows. */
void find_what_rows_mostly_do(Outline *outline, const Selection *selection, const Tier *tiers);
