#include "profile/value_search.h"

static bool lists_arguments(const ValueSearch *search)
{
	return search->wanted->all_arguments && search->calls_seen <= MAX_FRAMES_WITH_ARGUMENTS;
}

bool search_goes_on(const ValueSearch *search)
{
	return lists_arguments(search) ||
	       search->splits_done != (1u << count_splits(search->wanted)) - 1;
}

bool search_enter_call(ValueSearch *search, const char *function, const char *full_name)
{
	search->calls_seen++;
	search->splits_due = 0;
	for (guint i = 0; i < count_splits(search->wanted); i++)
		if (!(search->splits_done >> i & 1) &&
		    split_is_of(search->wanted->splits->pdata[i], function, full_name))
			search->splits_due |= 1u << i;
	search->splits_done |= search->splits_due;
	return search->splits_due || lists_arguments(search);
}

static bool has_path(const ValueSet *set, uint32_t inlining, const char *path)
{
	for (guint i = 0; set && i < set->values->len; i++) {
		const FrameValue *value = &g_array_index(set->values, FrameValue, i);
		if (value->inlining == inlining && paths_are_equal(value->path, path))
			return true;
	}
	return false;
}

static void read_split(const CallArguments *call, const Split *split, Value *value)
{
	g_autoptr(GString) names = g_string_new(NULL);
	for (size_t i = 0; i < call->count; i++) {
		if (g_str_equal(call->names[i], split->argument)) {
			call->read(call->context, i, split, value);
			return;
		}
		g_string_append_printf(names, "%s%s", i ? ", " : "", call->names[i]);
	}
	if (call->obstacle)
		value_is_absent(value, "%s", call->obstacle);
	else
		value_is_absent(value, "no argument %s; it has %s", split->argument,
				call->count ? names->str : "none");
}

void search_read_call(const ValueSearch *search, const CallArguments *call, uint32_t inlining,
		      ValueSet **set)
{
	for (size_t i = 0; lists_arguments(search) && i < call->count; i++) {
		g_auto(Value) value = value_new();
		call->read(call->context, i, NULL, &value);
		/* Those of a C++ parameter pack have one name. */
		g_autofree char *numbered = has_path(*set, inlining, call->names[i])
						    ? g_strdup_printf("%s#%zu", call->names[i], i)
						    : NULL;
		value_set_add(set, inlining, numbered ?: call->names[i], &value);
	}
	for (guint i = 0; i < count_splits(search->wanted); i++) {
		const Split *split = search->wanted->splits->pdata[i];
		if (!(search->splits_due >> i & 1) || has_path(*set, inlining, split->path))
			continue;
		g_auto(Value) value = value_new();
		read_split(call, split, &value);
		value_set_add(set, inlining, split->path, &value);
	}
}
