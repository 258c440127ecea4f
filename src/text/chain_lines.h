/* The lines that follow a wait to its end, under its row. */
#pragma once

#include "analysis/chains.h"
#include "text/sections.h"

typedef struct {
	uint64_t samples;
	int depth; /* from 1 */
	char *text, *remark; /* the second may be NULL */
} ChainLine;

/* Of ChainLine, for each row of the outline. Between them they are few enough for a screen. */
typedef struct {
	GArray *of_row[OUTLINE_MAX_ROWS];
	char *remarks[OUTLINE_MAX_ROWS]; /* what the row mostly does, and with whom; or NULL */
	int count;
} ChainLines;

ChainLines *chain_lines_new(const Subject *subject, const Outline *outline, const Chains *chains);
void chain_lines_free(ChainLines *lines);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ChainLines, chain_lines_free)

/* A line's text and remark. `named` is the party that the line above has named, or NULL. */
char *link_text(const Subject *subject, const Link *link, const char *named);
char *link_remark(const Link *link, bool leads_on);
