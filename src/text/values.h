/* Values: the tables of --split, and the arguments of --args. */
#pragma once

#include "analysis/split_ranking.h"
#include "text/sections.h"

void print_splits(Page *page, const Subject *subject);

/* Whether the view shows arguments in whole stacks. */
bool shows_arguments(const Subject *subject);
/* Of GString: for each listed frame of a group's stack, as far as they have any, its arguments.
 * Where the samples differ, it has the commonest value with its share. */
GPtrArray *describe_arguments(const Subject *subject, const GPtrArray *samples);

/* A string is in quotes. */
char *value_label(const ValueRow *row);
/* NULL if the ranking has values to show. */
char *explain_lack_of_values(const SplitRanking *ranking);
