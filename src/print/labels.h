/* How reports name things. Results are printable and of bounded length; free them with g_free. */
#pragma once

#include "analysis/outline.h"
#include "analysis/places.h"

/* Stands where the callers of a stack that did not reach its root would be, so that its outermost
 * known frame does not pass for a root. */
#define INCOMPLETE_LABEL "[incomplete]"

/* "main  index.cc:15 -> rank", or without lines "main  +0x2b in indexer -> rank".
 * `callee` may be NULL. */
char *site_label(const Frame *frame, const Frame *callee);
/* The same, but silent about a module that the reader has just been told of. */
char *site_label_within(const Frame *frame, const Frame *callee, const Module *known);
/* The same for a ranking by line, where the callee only tells whether the offset counts. */
char *line_label(const Frame *frame, const Frame *callee);
/* "rank  index.cc", or "rank  in indexer" */
char *function_label(const Frame *frame);

/* "eval ... server+0x15e670 -> memcpy". Takes the label over; the caller may be NULL. */
char *under_caller(const Frame *named_caller, char *label);
char *place_label(const Place *place);

/* "mostly memcpy", "/var/wal.log" or "asleep"; NULL if there is nothing to add. */
char *mostly_label(const Mostly *mostly);
/* The same for one sample. */
char *wait_label(const Sample *sample);
/* "title: ... UPDATE waiting", or NULL. */
char *title_label(const Mostly *mostly);

/* "4250 pool-7" */
char *thread_label(const ProfileThread *thread);
/* The name of the program, without its folder and arguments. */
char *command_name(char *const *command);

/* "on a lock", "asleep": each follows "3 threads". */
extern const char *const wait_phrases[WAIT_COUNT];
/* "no unwind information": why a stack is incomplete. */
extern const char *const stack_end_phrases[END_COUNT];
