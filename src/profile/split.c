#include "profile/split.h"

#include <string.h>

enum { MAX_SPLIT_BYTES = 1024 };

void split_free(Split *split)
{
	if (!split)
		return;
	for (uint32_t i = 0; i < split->step_count; i++)
		g_free(split->steps[i].member);
	g_free(split->function);
	g_free(split->path);
	g_free(split->argument);
	g_free(split);
}

static char *take_name(const char **at)
{
	const char *start = *at;
	while (g_ascii_isalnum(**at) || **at == '_' || **at == '$' || **at & 0x80)
		++*at;
	return *at > start ? g_strndup(start, *at - start) : NULL;
}

static bool take_step(const char **at, PathStep *step)
{
	if (**at == '.' || g_str_has_prefix(*at, "->")) {
		*at += **at == '.' ? 1 : 2;
		step->member = take_name(at);
		return step->member;
	}
	if (**at != '[' || !g_ascii_isdigit((*at)[1]))
		return false;
	char *end;
	step->index = g_ascii_strtoull(*at + 1, &end, 10);
	*at = end + (*end == ']');
	return *end == ']' && step->index <= UINT32_MAX;
}

static bool parse_path(Split *split)
{
	size_t stars = strspn(split->path, "*");
	const char *at = split->path + stars;
	at += *at == '$'; /* as PHP has it */
	split->argument = take_name(&at);
	while (*at && split->step_count < MAX_PATH_STEPS)
		if (!take_step(&at, &split->steps[split->step_count++]))
			return false;
	if (*at || !split->argument || split->step_count + stars > MAX_PATH_STEPS)
		return false;
	split->step_count += stars;
	return true;
}

Split *split_parse(const char *given, GError **error)
{
	g_autofree char *text = g_utf8_make_valid(given, -1);
	const char *colon = strrchr(text, ':');
	g_autoptr(Split) split = g_new0(Split, 1);
	if (colon && colon > text && strlen(text) <= MAX_SPLIT_BYTES) {
		g_auto(GStrv) pieces = g_strsplit_set(colon + 1, " \t\r\n", -1);
		split->function = g_strstrip(g_strndup(text, colon - text));
		split->path = g_strjoinv("", pieces);
		if (*split->function && !g_str_has_suffix(split->function, ":") &&
		    parse_path(split))
			return g_steal_pointer(&split);
	}
	(void)fail_usage(error,
			 "--split takes FUNCTION:ARGUMENT, as in run_query:sql, 'step:p->sql' or "
			 "get:self.url, not '%.100s'%s",
			 text, g_str_has_suffix(text, "-") ? "; quote the > from the shell" : "");
	return NULL;
}

static bool is_named(const Split *split, const char *name)
{
	for (const char *at = name;; at += strspn(at, ":.#\\")) {
		if (matches_wildcards(split->function, at))
			return true;
		at += strcspn(at, ":.#\\");
		if (!*at)
			return false;
	}
}

bool split_is_of(const Split *split, const char *function, const char *full_name)
{
	/* Most names are ruled out at little cost, which counts in a pause. */
	bool is_plain = !strpbrk(split->function, "*?");
	if (is_plain && !g_str_has_suffix(function, split->function))
		return full_name && g_str_equal(full_name, split->function);
	return is_named(split, function) ||
	       (full_name && matches_wildcards(split->function, full_name));
}

static char take_character(const char **at)
{
	*at += **at == '$';
	bool is_arrow = g_str_has_prefix(*at, "->");
	*at += is_arrow;
	char character = *(*at)++;
	return is_arrow ? '.' : character;
}

bool paths_are_equal(const char *a, const char *b)
{
	for (char next; (next = take_character(&a)) == take_character(&b);)
		if (!next)
			return true;
	return false;
}

bool wanted_values_have(const WantedValues *wanted, const Split *split)
{
	for (guint i = 0; i < count_splits(wanted); i++) {
		const Split *known = wanted->splits->pdata[i];
		if (g_str_equal(known->function, split->function) &&
		    paths_are_equal(known->path, split->path))
			return true;
	}
	return false;
}

bool wanted_values_add(WantedValues *wanted, const char *text, GError **error)
{
	g_autoptr(Split) split = split_parse(text, error);
	if (!split)
		return false;
	if (!wanted->splits)
		wanted->splits = g_ptr_array_new_with_free_func((GDestroyNotify)split_free);
	if (wanted_values_have(wanted, split))
		return true;
	if (wanted->splits->len == MAX_SPLITS)
		return fail_usage(error, "--split can be given at most %d times", MAX_SPLITS);
	g_ptr_array_add(wanted->splits, g_steal_pointer(&split));
	return true;
}

void wanted_values_add_all(WantedValues *wanted, char *const *splits)
{
	for (; splits && *splits; splits++)
		wanted_values_add(wanted, *splits, NULL);
}

char **wanted_values_list(const WantedValues *wanted)
{
	char **list = g_new0(char *, count_splits(wanted) + 1);
	for (guint i = 0; i < count_splits(wanted); i++) {
		const Split *split = wanted->splits->pdata[i];
		list[i] = g_strconcat(split->function, ":", split->path, NULL);
	}
	return list;
}

void wanted_values_copy(const WantedValues *from, WantedValues *to)
{
	g_auto(GStrv) list = wanted_values_list(from);
	wanted_values_add_all(to, list);
	to->all_arguments |= from->all_arguments;
}

void wanted_values_clear(WantedValues *wanted)
{
	g_clear_pointer(&wanted->splits, g_ptr_array_unref);
}
