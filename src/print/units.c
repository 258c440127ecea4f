#include "print/units.h"

#include <inttypes.h>
#include <math.h>

G_GNUC_PRINTF(1, 2) static Phrase phrase(const char *format, ...)
{
	Phrase result;
	va_list arguments;
	va_start(arguments, format);
	g_vsnprintf(result.text, sizeof result.text, format, arguments);
	va_end(arguments);
	return result;
}

Phrase percent(double fraction)
{
	if (fraction > 0 && fraction < 0.005)
		return phrase("<1%%");
	if (fraction >= 0.995 && fraction < 1)
		return phrase(">99%%");
	return phrase("%.0f%%", round(100 * fraction));
}

Phrase percent_range(double low, double high)
{
	return phrase("%.0f-%.0f%%", MIN(round(100 * low), 99), MAX(round(100 * high), 1));
}

static Phrase in_unit(double amount, const char *unit)
{
	return phrase("%.*f %s", amount < 9.95, amount, unit);
}

Phrase duration(double seconds)
{
	if (seconds <= 0)
		return phrase("0 s");
	if (seconds < 99.5e-6)
		return in_unit(seconds * 1e6, "us");
	if (seconds < 0.9995)
		return in_unit(seconds * 1e3, "ms");
	if (seconds < 300)
		return in_unit(seconds, "s");
	return seconds < 3 * 3600 ? in_unit(seconds / 60, "min") : in_unit(seconds / 3600, "h");
}

Phrase local_time(double unix_time, const char *format)
{
	g_autoptr(GDateTime) time = g_date_time_new_from_unix_local((gint64)unix_time);
	g_autofree char *text = time ? g_date_time_format(time, format) : NULL;
	return phrase("%s", text ?: "?");
}

Phrase moment_label(const Summary *summary, double seconds)
{
	if (!summary->recording || !goes_by_clock(summary))
		return phrase("%.1f s", summary->cut_seconds + seconds);
	double tenths = round(10 * (summary->start_time + seconds));
	return phrase("%s.%.0f", local_time(tenths / 10, "%T").text, fmod(tenths, 10));
}

Phrase grouped(uint64_t count)
{
	return count < 1000 ? phrase("%" PRIu64, count)
			    : phrase("%s,%03" PRIu64, grouped(count / 1000).text, count % 1000);
}

Phrase mean_number(double mean)
{
	return mean < 99.95 ? phrase("%.1f", mean) : grouped(llround(mean));
}

Phrase counted(uint64_t count, const char *noun)
{
	const char *plural = g_str_has_suffix(noun, "s") ? "es" : "s";
	return phrase("%" PRIu64 " %s%s", count, noun, count == 1 ? "" : plural);
}
