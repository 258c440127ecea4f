#include "image/function_names.h"

#include <string.h>

#include "image/clone_name.h"
#include "image/demangle.h"
#include "image/kept_names.h"

#define IDENTIFIER_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_"

static bool is_entered_by_calls(const Symbol *symbol)
{
	bool is_thunk = g_str_has_prefix(symbol->name, "_ZT");
	return symbol->is_function && !is_thunk && !g_str_has_suffix(symbol->name, ".cold") &&
	       !strstr(symbol->name, ".cold.");
}

bool symbol_is_continuation(const Symbol *symbol)
{
	return strstr(symbol->name, ".part.");
}

char *telling_word(const char *name)
{
	g_autofree char *head = g_strndup(name, strcspn(name, "(<{[@"));
	g_auto(GStrv) words = g_strsplit(g_strcanon(head, IDENTIFIER_CHARACTERS, ' '), " ", -1);
	const char *last = "";
	for (char **word = words; *word && !g_str_equal(*word, "operator"); word++)
		last = **word ? *word : last;
	return g_strdup(g_str_has_prefix(name, "std::") ? "" : last);
}

static bool same_but_for_spaces(const char *a, const char *b)
{
	for (;; a++, b++) {
		a += strspn(a, " ");
		b += strspn(b, " ");
		if (*a != *b || !*a)
			return *a == *b;
	}
}

static bool answers_to(const Symbol *symbol, const char *name)
{
	g_autofree char *base = clone_origin(symbol->name);
	if (g_str_equal(symbol->name, name) || g_str_equal(base, name))
		return true;
	g_autofree char *short_name = demangle_short(base);
	g_autofree char *full_name = demangle_full(base);
	return same_but_for_spaces(short_name, name) || same_but_for_spaces(full_name, name);
}

/* An old version of an exported function usually calls the new one, and would count twice. */
static bool is_superseded(Image *image, const Symbol *symbol, const char *name)
{
	const Symbol *current = image_symbol_named(image, name);
	return current && current->is_exported && current->address != symbol->address &&
	       !symbol->is_local && !symbol->is_exported;
}

GPtrArray *image_functions_named(Image *image, const char *name)
{
	GPtrArray *found = g_ptr_array_new();
	g_autofree char *word = telling_word(name);
	size_t count;
	const Symbol *symbols = image_symbols(image, &count), *last = NULL;
	for (size_t i = 0; i < count; i++) {
		const Symbol *symbol = &symbols[i];
		if ((!last || last->address != symbol->address) && strstr(symbol->name, word) &&
		    is_entered_by_calls(symbol) && answers_to(symbol, name) &&
		    !is_superseded(image, symbol, name))
			g_ptr_array_add(found, (void *)(last = symbol));
	}
	for_each (const Symbol, function, found)
		kept_names_expect(image, (Question){ ABOUT_INLINING, function->address });
	return found;
}

void image_list_function_names(Image *image, GPtrArray *names)
{
	size_t count;
	const Symbol *symbols = image_symbols(image, &count);
	for (size_t i = 0; i < count; i++) {
		if (!is_entered_by_calls(&symbols[i]))
			continue;
		g_autofree char *base = clone_origin(symbols[i].name);
		g_ptr_array_add(names, demangle_short(base));
	}
}
