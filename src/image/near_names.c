#include "image/near_names.h"

#include <string.h>

enum { MOST_SUGGESTED = 3, LONGEST_COMPARED = 255, SHORTEST_PART = 4, FAR = 10000 };

/* Counts insertions, deletions, changes and swaps of neighbours, ignoring case. FAR past `most`. */
static int edit_distance(const char *a, const char *b, int most)
{
	int a_length = (int)strnlen(a, LONGEST_COMPARED + 1);
	int b_length = (int)strnlen(b, LONGEST_COMPARED + 1);
	if (MAX(a_length, b_length) > LONGEST_COMPARED || ABS(a_length - b_length) > most)
		return FAR;
	int rows[3][LONGEST_COMPARED + 1] = { 0 };
	for (int j = 0; j <= b_length; j++)
		rows[0][j] = j;
	for (int i = 1; i <= a_length; i++) {
		int *row = rows[i % 3], *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
		int least = row[0] = i;
		for (int j = 1; j <= b_length; j++) {
			bool same = g_ascii_tolower(a[i - 1]) == g_ascii_tolower(b[j - 1]);
			row[j] = MIN(MIN(above[j], row[j - 1]) + 1, above[j - 1] + !same);
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				row[j] = MIN(row[j], two_above[j - 2] + 1);
			least = MIN(least, row[j]);
		}
		if (least > most)
			return FAR;
	}
	int distance = rows[a_length % 3][b_length];
	return distance > most ? FAR : distance;
}

bool is_misspelling(const char *wanted, const char *name)
{
	return edit_distance(wanted, name, strlen(wanted) > 3) != FAR;
}

static bool lacks_only_scope(const char *wanted, const char *name)
{
	if (strlen(name) <= strlen(wanted) || !g_str_has_suffix(name, wanted))
		return false;
	return strchr(":.", name[strlen(name) - strlen(wanted) - 1]);
}

static int remoteness(const char *wanted, const char *name)
{
	if (lacks_only_scope(wanted, name))
		return 1;
	int distance = edit_distance(wanted, name, (int)MIN(1 + strlen(wanted) / 5, 4));
	if (distance == FAR && strlen(wanted) >= SHORTEST_PART && strcasestr(name, wanted))
		return (int)MIN(5 + strlen(name) - strlen(wanted), FAR - 1);
	return distance;
}

typedef struct {
	const char *name;
	int remoteness;
} Suggestion;

static int compare_suggestions(const void *left, const void *right)
{
	const Suggestion *a = left, *b = right;
	return COMPARE(a->remoteness, b->remoteness) ?: strcmp(a->name, b->name);
}

char *near_names(const char *wanted, const GPtrArray *candidates)
{
	g_autoptr(GArray) near = g_array_new(FALSE, FALSE, sizeof(Suggestion));
	for_each (const char, name, candidates) {
		Suggestion suggestion = { name, remoteness(wanted, name) };
		if (suggestion.remoteness != FAR)
			g_array_append_val(near, suggestion);
	}
	g_array_sort(near, compare_suggestions);

	const char *best[MOST_SUGGESTED];
	size_t count = 0;
	for (size_t i = 0; i < near->len && count < MOST_SUGGESTED; i++) {
		const char *name = g_array_index(near, Suggestion, i).name;
		if (!count || strcmp(name, best[count - 1]) != 0)
			best[count++] = name;
	}
	if (!count)
		return NULL;
	g_autoptr(GString) list = g_string_new(best[0]);
	for (size_t i = 1; i < count; i++)
		g_string_append_printf(list, "%s%s", i + 1 < count ? ", " : " or ", best[i]);
	return printable(list->str);
}
