#include "base/base.h"

#include <fnmatch.h>
#include <time.h>
#include <unistd.h>

GQuark stackshot_error_domain(void)
{
	return g_quark_from_static_string("stackshot");
}

void set_error(GError **error, ErrorCode code, int errno_value, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	g_autofree char *message = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	g_set_error(error, STACKSHOT_ERROR, code, "%s%s%s", message, errno_value ? ": " : "",
		    errno_value ? g_strerror(errno_value) : "");
}

void close_descriptor(int *fd)
{
	int saved = errno;
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
	errno = saved;
}

static int64_t read_clock(clockid_t clock)
{
	struct timespec time;
	clock_gettime(clock, &time);
	return time.tv_sec * NS_PER_S + time.tv_nsec;
}

int64_t now_ns(void)
{
	return read_clock(CLOCK_MONOTONIC);
}

int64_t cpu_time_ns(void)
{
	return read_clock(CLOCK_THREAD_CPUTIME_ID);
}

void sleep_until(int64_t deadline_ns)
{
	struct timespec deadline = { deadline_ns / NS_PER_S, deadline_ns % NS_PER_S };
	while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &deadline, NULL) == EINTR)
		;
}

char *printable(const char *text)
{
	g_autofree char *valid = g_utf8_make_valid(text, -1);
	GString *result = g_string_new(NULL);
	for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
		gunichar character = g_utf8_get_char(at);
		GUnicodeType type = g_unichar_type(character);
		if (type == G_UNICODE_CONTROL)
			g_string_append_printf(result, "\\x%02x", character);
		else if (type == G_UNICODE_FORMAT || type == G_UNICODE_LINE_SEPARATOR ||
			 type == G_UNICODE_PARAGRAPH_SEPARATOR)
			g_string_append_printf(result, "\\u%04x", character);
		else
			g_string_append_unichar(result, character);
	}
	return g_string_free(result, FALSE);
}

/* GLib's matcher aborts on what is not UTF-8. */
bool matches_wildcards(const char *pattern, const char *text)
{
	g_autofree char *valid_pattern = g_utf8_make_valid(pattern, -1);
	g_autofree char *valid_text = g_utf8_make_valid(text, -1);
	return g_pattern_match_simple(valid_pattern, valid_text);
}

bool matches_any(const char *const *globs, const char *text)
{
	for (; text && *globs; globs++)
		if (fnmatch(*globs, text, 0) == 0)
			return true;
	return false;
}
