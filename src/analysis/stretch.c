#include "analysis/stretch.h"

#include <math.h>
#include <string.h>

#include "base/quantities.h"

enum { DAY_SECONDS = 86400 };
/* A time of day so shortly before a run means its start, and not the day after. */
enum { LEAD_SECONDS = 3600 };

/* Local time, unless it names a zone. NAN if it is no time. */
static double parse_date(const char *date, const char *time_of_day)
{
	g_autofree char *text = g_strdup_printf("%sT%s", date, time_of_day);
	g_autoptr(GTimeZone) local = g_time_zone_new_local();
	g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(text, local);
	return time ? (double)g_date_time_to_unix(time) + g_date_time_get_microsecond(time) / 1e6
		    : NAN;
}

static bool parse_clock(const char *text, TimeMark *mark)
{
	g_autoptr(GRegex) form = g_regex_new(
		"^(\\d{4}-\\d\\d-\\d\\d|)[T ]?(\\d\\d?)(:\\d\\d)(:\\d\\d(?:\\.\\d{1,9})?|) ?(Z|[-+][\\d:]{2,5}|)$",
		G_REGEX_RAW, 0, NULL);
	g_auto(GStrv) parts = g_regex_split(form, text, 0);
	if (g_strv_length(parts) < 6)
		return false;
	g_snprintf(mark->time_of_day, sizeof mark->time_of_day, "%s%s%s%s%s",
		   parts[2][1] ? "" : "0", parts[2], parts[3], *parts[4] ? parts[4] : ":00",
		   parts[5]);
	mark->kind = *parts[1] ? MARK_DATE : MARK_TIME_OF_DAY;
	mark->seconds = parse_date(*parts[1] ? parts[1] : "2000-01-01", mark->time_of_day);
	return !isnan(mark->seconds);
}

bool set_time_mark(void *mark, const char *name, const char *value, GError **error)
{
	g_autofree char *text = g_strstrip(g_ascii_strup(value ?: "", -1));
	TimeMark parsed = { MARK_ELAPSED };
	int64_t elapsed_ns;
	if (parse_duration(name, text, true, &elapsed_ns, NULL))
		parsed.seconds = (double)elapsed_ns / 1e9;
	else if (!parse_clock(text, &parsed))
		return fail_usage(error,
				  "--%s takes a time from the start, such as 2.5 or 10m, or by the "
				  "clock, such as 14:03, 14:03:20Z or '2027-01-31 14:03', not '%s'",
				  name, value ?: "");
	*(TimeMark *)mark = parsed;
	return true;
}

bool stretch_check(const Stretch *stretch, GError **error)
{
	const TimeMark *from = &stretch->from, *to = &stretch->to;
	bool is_comparable = from->kind == to->kind && to->kind && to->kind != MARK_TIME_OF_DAY;
	return !is_comparable || from->seconds < to->seconds ||
	       fail_usage(error, "--to must be later than --from");
}

static bool is_by_clock(const TimeMark *mark)
{
	return mark->kind == MARK_TIME_OF_DAY || mark->kind == MARK_DATE;
}

bool stretch_needs_clock(const Stretch *stretch)
{
	return is_by_clock(&stretch->from) || is_by_clock(&stretch->to);
}

/* In another zone than ours, it can be yesterday or tomorrow. */
static TimeMark first_after(TimeMark mark, double earliest)
{
	for (int day = -1; mark.kind == MARK_TIME_OF_DAY && day <= 2; day++) {
		g_autoptr(GDateTime) then = g_date_time_new_from_unix_local(
			(gint64)earliest + (gint64)day * DAY_SECONDS);
		g_autofree char *date = then ? g_date_time_format(then, "%F") : NULL;
		double seconds = date ? parse_date(date, mark.time_of_day) : NAN;
		if (seconds > earliest)
			return (TimeMark){ MARK_DATE, seconds };
	}
	return mark;
}

Stretch stretch_on_date(Stretch stretch, double start_time)
{
	if (start_time <= 0)
		return stretch;
	stretch.from = first_after(stretch.from, start_time - LEAD_SECONDS);
	stretch.to = first_after(stretch.to, stretch.from.kind == MARK_DATE ? stretch.from.seconds
									    : start_time);
	return stretch;
}

static double seconds_into(const TimeMark *mark, const Summary *run, double earlier_seconds)
{
	return mark->seconds - (mark->kind == MARK_DATE ? run->start_time : earlier_seconds);
}

Period stretch_in(const Stretch *stretch, const Summary *run, double earlier_seconds)
{
	if (stretch_needs_clock(stretch) && !goes_by_clock(run))
		return (Period){ 0 };
	Stretch dated = stretch_on_date(*stretch, run->start_time);
	double from = dated.from.kind ? seconds_into(&dated.from, run, earlier_seconds) : 0;
	double to = dated.to.kind ? seconds_into(&dated.to, run, earlier_seconds) : INFINITY;
	from = CLAMP(from, 0, run->wall_seconds);
	return (Period){ from, CLAMP(to, from, run->wall_seconds) };
}
