/* The few call sites that a person should read, as a tree: the rows of the text report. */
#pragma once

#include "analysis/own.h"
#include "analysis/rank.h"
#include "analysis/wait_purpose.h"

/* What more than half of a row's samples were doing. */
typedef struct {
	WaitKind wait; /* WAIT_NONE if they were not all in one kind of wait */
	const Resource *resource; /* one of those that have the label */
	double replies; /* that it awaits, on average */
	const char *function; /* below the callee */
	FutexPurpose futex; /* or 0 */
	const char *command; /* that a shell's line runs */
	const char *title; /* of their processes, or its end */
	bool title_is_cut;
	const char *reason; /* of tasks */
} Mostly;

typedef struct {
	const RankedRow *site;
	uint32_t indent; /* a row follows its caller, one level further in */
	bool has_children;
	const Frame *named_caller; /* of most samples, if its function has no name */
	Mostly mostly; /* zeros for a row that has children */
} OutlineRow;

typedef struct {
	Ranking *sites;
	GArray *rows; /* of OutlineRow */
	/* Own sites that are neither shown nor stood for by a row that is. */
	uint32_t left_out;
	double largest_left_out, threshold; /* shares */
} Outline;

enum { OUTLINE_MAX_ROWS = 12 };

Outline *outline_new(const Selection *selection, const Tier *tiers);
void outline_free(Outline *outline);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Outline, outline_free)

static inline OutlineRow *outline_row(const Outline *outline, uint32_t index)
{
	return &g_array_index(outline->rows, OutlineRow, index);
}
