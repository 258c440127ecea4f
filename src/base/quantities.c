#include "base/quantities.h"

#include <math.h>

#define MAX_DURATION_SECONDS (366 * 86400.0)

bool parse_integer(const char *name, const char *value, int64_t least, int64_t most,
		   int64_t *number, GError **error)
{
	g_autofree char *trimmed = g_strstrip(g_strdup(value));
	return g_ascii_string_to_signed(trimmed, 10, least, most, number, NULL) ||
	       fail_usage(error,
			  "--%s takes a whole number from %" G_GINT64_FORMAT " to %" G_GINT64_FORMAT
			  ", not '%s'",
			  name, least, most, value);
}

char *split_quantity(const char *value, double *number)
{
	char *unit;
	*number = g_ascii_strtod(value, &unit);
	if (unit == value)
		*number = NAN;
	return g_strstrip(g_ascii_strdown(unit, -1));
}

bool parse_duration(const char *name, const char *value, bool may_be_zero, int64_t *duration_ns,
		    GError **error)
{
	static const struct {
		const char *name;
		double seconds;
	} units[] = { { "", 1 },      { "s", 1 },  { "sec", 1 },  { "ms", 1e-3 }, { "us", 1e-6 },
		      { "µs", 1e-6 }, { "m", 60 }, { "min", 60 }, { "h", 3600 },  { "d", 86400 } };
	double number, seconds = NAN;
	g_autofree char *unit = split_quantity(value, &number);
	for (size_t i = 0; i < G_N_ELEMENTS(units); i++)
		if (g_str_equal(unit, units[i].name))
			seconds = number * units[i].seconds;
	if (!(seconds >= (may_be_zero ? 0 : 1e-6) && seconds <= MAX_DURATION_SECONDS))
		return fail_usage(error,
				  "--%s takes a time such as 10, 10s, 1.5m or 250ms, not '%s'",
				  name, value);
	*duration_ns = llround(seconds * 1e9);
	return true;
}
