/* The own call sites that are large enough for the outline, and how they nest. */
#pragma once

#include "analysis/own.h"
#include "analysis/rank.h"

/* Comparing them takes a table of pairs, so their number is bounded. */
enum { MAX_CANDIDATES = 256 };

/* Counts are of the samples in which the site is of the best tier that the stack has. */
typedef struct {
	const RankedRow *site;
	uint64_t samples;
	uint64_t innermost_samples; /* with no own site below it */
	uint64_t tier_samples; /* all whose stacks are of this site's tier */
	double depth; /* its mean position from the root */
} Candidate;

typedef struct {
	uint32_t count;
	Candidate at[MAX_CANDIDATES]; /* most samples first; no two have just the same samples */
	uint64_t above[MAX_CANDIDATES]
		      [MAX_CANDIDATES]; /* samples where the first is nearer the root */
	uint32_t rejected; /* too small, or too many */
	uint64_t largest_rejected;
} Candidates;

/* Free the result with g_free. */
Candidates *find_candidates(const Selection *selection, const Ranking *sites, const Tier *tiers,
			    uint64_t min_samples);
