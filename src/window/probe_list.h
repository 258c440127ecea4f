/* Writes the USDT probes of a set of files, as text or JSON. */
#pragma once

#include <stdio.h>

#include "image/source.h"

typedef struct {
	const DebugOptions *debug;
	const char *glob; /* for provider:name, or either alone; NULL for all */
	GPtrArray *images;
	GPtrArray *missing; /* the names of libraries that could not be searched */
	bool may_load_more; /* the program is not running, and might load other libraries */
} ProbeList;

ProbeList probe_list_new(const DebugOptions *debug);
void probe_list_clear(ProbeList *list);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ProbeList, probe_list_clear)

void probe_list_add(ProbeList *list, Image *image);

void probe_list_write_text(const ProbeList *list, FILE *out, bool colour);
void probe_list_write_json(const ProbeList *list, FILE *out);
