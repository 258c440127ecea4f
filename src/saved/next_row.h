/* The rows of a table have the same names in the same order, and mostly plain values. To put those
 * into the last row's object is several times quicker than to have jansson parse a new one. */
#pragma once

#include <jansson.h>

/* Makes `row` what jansson would make of the object that `text` starts with, and returns the end of
 * that. NULL if it is not such a row, or not valid: `row` is then spoilt. The text ends in a NUL.
 */
const char *refill_row(json_t *row, const char *text);
