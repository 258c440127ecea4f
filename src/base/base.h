/* The few idioms that every folder uses: errors, descriptors, arrays and the clock. */
#pragma once

#include <errno.h>
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define STACKSHOT_ERROR (stackshot_error_domain())
GQuark stackshot_error_domain(void);

typedef enum {
	ERROR_FAILED,
	ERROR_USAGE,
	ERROR_NOT_FOUND, /* of a program to launch */
	ERROR_NOT_EXECUTABLE,
} ErrorCode;

/* A message is one line that names the cause and, where there is one, the remedy. */
void set_error(GError **error, ErrorCode code, int errno_value, const char *format, ...)
	G_GNUC_PRINTF(4, 5);

/* Each sets *error and is false, for `return fail(...)`. */
#define fail(error, ...) (set_error(error, ERROR_FAILED, 0, __VA_ARGS__), failed())
#define fail_usage(error, ...) (set_error(error, ERROR_USAGE, 0, __VA_ARGS__), failed())
#define fail_with_errno(error, ...) (set_error(error, ERROR_FAILED, errno, __VA_ARGS__), failed())

static inline bool failed(void)
{
	return false;
}

/* Closes *fd if it is open and sets it to -1, leaving errno alone. */
void close_descriptor(int *fd);
#define auto_close __attribute__((cleanup(close_descriptor)))

static inline int steal_descriptor(int *fd)
{
	int stolen = *fd;
	*fd = -1;
	return stolen;
}

/* Visits a GPtrArray, none of whose elements is NULL: for_each (Thread, thread, threads) */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define for_each(Type, item, array)                                                                \
	for (Type * item, **item##_next = (Type **)(array)->pdata,                                 \
			  **item##_end = (array)->len ? item##_next + (array)->len : item##_next;  \
	     item##_next != item##_end && (item = *item##_next++);)
/* NOLINTEND(bugprone-macro-parentheses) */

/* A binary search: for how many of the indices below `count` the condition holds. Those must come
 * first. count_leading(i, array->len, starts[i] <= address) */
#define count_leading(index, count, condition)                                                     \
	({                                                                                         \
		size_t index##_low = 0, index##_high = (count);                                    \
		while (index##_low < index##_high) {                                               \
			size_t index = index##_low + (index##_high - index##_low) / 2;             \
			if (condition)                                                             \
				index##_low = (index) + 1;                                         \
			else                                                                       \
				index##_high = (index);                                            \
		}                                                                                  \
		index##_low;                                                                       \
	})

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#define NS_PER_US INT64_C(1000)
#define NS_PER_MS INT64_C(1000000)
#define NS_PER_S INT64_C(1000000000)

/* CLOCK_MONOTONIC */
int64_t now_ns(void);
/* Of the calling thread */
int64_t cpu_time_ns(void);
void sleep_until(int64_t deadline_ns);

/* A copy that is valid UTF-8, with control characters spelt out (\x1b), so that text from a
 * target cannot move the cursor or start a line. */
char *printable(const char *text);

/* Only * and ? are special, since names have brackets. Both may be any bytes. */
bool matches_wildcards(const char *pattern, const char *text);
/* The globs end with NULL. No text matches none. */
bool matches_any(const char *const *globs, const char *text);

/* Reads memory from somewhere, such as a target or a file.
 * Returns how many bytes it read, which is fewer than asked at the end of what is readable. */
typedef size_t (*ReadFunction)(void *source, uint64_t address, void *buffer, size_t size);
