/* Parses a command line, and prints --help from the same tables. */
#pragma once

#include "base/option.h"
#include "cli/cli.h"

typedef struct {
	const char *title;
	const Option *options; /* NULL ends a list of groups */
	OptionSetter set;
	void *target;
} OptionGroup;

#define JSON_OPTION                                                                                \
	{                                                                                          \
		"json", 'j', NULL, "JSON on standard output in place of the text"                  \
	}

typedef struct {
	GPtrArray *words; /* those that are not options; borrowed from argv */
	char **after_dashes; /* what follows "--", or NULL */
} Operands;

void operands_clear(Operands *operands);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Operands, operands_clear)

/* For commands to which "--" only ends the options: adds what follows it to the words. */
void operands_join(Operands *operands);

/* For --help it prints `usage` and the groups, and for --version the version, and exits. */
bool parse_arguments(int argc, char **argv, const char *usage, const OptionGroup *groups,
		     Operands *operands, GError **error);

OptionGroup target_options(RecordOptions *options); /* -p, -c */
OptionGroup core_options(RecordOptions *options);
OptionGroup sampling_options(RecordOptions *options);
OptionGroup window_options(RecordOptions *options);
OptionGroup naming_options(RecordOptions *options); /* --debug-dir, --debuginfod */
OptionGroup view_options(View *view);
OptionGroup json_option(bool *json); /* -j alone, for commands that have no other format */

/* Takes the program after "--" as the target, and refuses stray words and a missing target. */
bool take_target(RecordOptions *options, const Operands *operands, GError **error);
