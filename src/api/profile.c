#include <locale.h>

#include "analysis/rank.h"
#include "api/api.h"
#include "format/format.h"
#include "profile/secrets.h"
#include "saved/read.h"

struct stackshot_ranking {
	size_t count;
	stackshot_site sites[];
};

stackshot_profile *api_profile(Profile *profile, const GError *error)
{
	if (!profile)
		return api_fail(error);
	stackshot_profile *handle = g_new(stackshot_profile, 1);
	handle->profile = profile;
	return handle;
}

void stackshot_profile_free(stackshot_profile *profile)
{
	if (profile)
		profile_free(profile->profile);
	g_free(profile);
}

stackshot_profile *stackshot_read(const char *path)
{
	g_autoptr(GError) error = NULL;
	Profile *profile = NULL;
	if (path)
		profile = read_saved_run(path, &error);
	else
		(void)fail_usage(&error, "the path is NULL");
	return api_profile(profile, error);
}

static bool write_report(const Report *report, const char *name, FILE *out, GError **error)
{
	if (!name || !out)
		return fail_usage(error, "the %s is NULL", name ? "stream" : "format");
	const Format *format = format_named(name, error);
	if (!format)
		return false;
	/* The caller's locale may have a decimal comma, which no format allows. */
	locale_t plain = newlocale(LC_ALL_MASK, "C", NULL), callers = uselocale(plain);
	bool written = format->write(report, out, error);
	uselocale(callers);
	freelocale(plain);
	if (written && (fflush(out) || ferror(out)))
		return fail_with_errno(error, "cannot write the profile");
	return written;
}

int stackshot_write(const stackshot_profile *profile, const stackshot_options *options,
		    const char *format, FILE *out)
{
	if (!api_given(profile, "profile"))
		return -1;
	g_autoptr(GError) error = NULL;
	Report report = { .profile = profile->profile, .view = api_view(options) };
	profile_show_secrets(profile->profile, report.view->unmasked);
	if (write_report(&report, format, out, &error))
		return 0;
	api_fail(error);
	return -1;
}

static stackshot_site site_of(const RankedRow *row, RankKey key)
{
	stackshot_site site = {
		.callee = row->callee ? row->callee->function : NULL,
		.samples = row->samples,
		.self_samples = row->self_samples,
		.fraction = row->fraction,
		.low = row->interval.low,
		.high = row->interval.high,
	};
	if (!row->frame) {
		site.pid = row->thread->process->pid;
		site.tid = key == RANK_BY_THREAD ? row->thread->tid : 0;
		return site;
	}
	site.module = module_name_of(row->frame);
	if (key != RANK_BY_MODULE) {
		site.function = row->frame->function;
		site.file = row->frame->file;
		site.line = key == RANK_BY_FUNCTION ? 0 : row->frame->line;
	}
	return site;
}

stackshot_ranking *stackshot_rank(const stackshot_profile *profile,
				  const stackshot_options *options)
{
	if (!api_given(profile, "profile"))
		return NULL;
	const View *view = api_view(options);
	g_autoptr(Selection) selection = select_samples(profile->profile, view);
	g_autoptr(Ranking) ranked = rank(selection, view->by);
	stackshot_ranking *ranking =
		g_malloc0(sizeof *ranking + ranked->rows->len * sizeof *ranking->sites);
	for_each (RankedRow, row, ranked->rows)
		ranking->sites[ranking->count++] = site_of(row, view->by);
	return ranking;
}

const stackshot_site *stackshot_site_at(const stackshot_ranking *ranking, size_t index)
{
	return api_given(ranking, "ranking") && index < ranking->count ? &ranking->sites[index]
								       : NULL;
}

void stackshot_ranking_free(stackshot_ranking *ranking)
{
	g_free(ranking);
}
