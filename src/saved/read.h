/* Reads a saved run. The file is untrusted. */
#pragma once

#include <stdio.h>

#include "profile/profile.h"

/* It may be gzipped, and "-" is standard input. An error begins with the file's name. */
Profile *read_saved_run(const char *path, GError **error);
Profile *read_saved_stream(FILE *in, GError **error);

typedef struct {
	bool (*wants)(void *context, const Summary *summary);
	void *context;
} RunFilter;

/* Of a run that is not wanted, only the summary is read. */
Profile *read_saved_run_if(const char *path, const RunFilter *filter, GError **error);

/* What messages call the file. */
const char *saved_run_name(const char *path);
