/* The JSON inside the pages, which assets/run.js reads. What takes judgement is decided here, by
 * the code that the text uses. Only for a range that the user picks does outline.js nest rows. */
#pragma once

#include "print/json_writer.h"
#include "print/report.h"
#include "text/sections.h"

/* An array: the run's threads, its tasks, or both, with those that the page opens on first. */
void write_run_data(const Report *report, FILE *out);
void write_diff_data(const Report *report, FILE *out);

/* The choices of samples, each of which has the text's heading and rows. */
typedef enum { SCOPE_ACTIVE, SCOPE_IDLE, SCOPE_CPU, SCOPE_STALLS, SCOPE_COUNT } Scope;

typedef struct {
	JsonWriter writer;
	const Profile *run;
	const View *view;
	/* With the idle and the blocked too, so that the page can switch between them. */
	const Subject *included;
	const Ranking *rankings[RANK_BY_MODULE + 1];
} RunData;

/* html_code.c */
void write_code(RunData *data);
/* html_scopes.c; returns for each row of samples the bits of the scopes that rank it. */
uint8_t *write_scopes(RunData *data);
/* html_chains.c */
void write_chains(RunData *data);

/* Printable, or null. The second frees the text. */
json_t *shown_value(const char *text);
json_t *taken_value(char *text);
/* Of the text report, without the blank lines around it. */
json_t *section_value(void (*print)(Page *, const Subject *), const Subject *subject);
