#include "image/clone_name.h"

#include "base/base.h"
#include "image/demangle.h"

const char *clone_suffix(const char *symbol)
{
	static const char *const kinds[] = { ".cold",	   ".part.", ".isra.",	    ".constprop.",
					     ".lto_priv.", ".llvm.", ".localalias", ".__uniq." };
	const char *first = symbol + strlen(symbol);
	for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
		const char *found = strstr(symbol, kinds[i]);
		if (found && found < first && !g_ascii_isalpha(found[strlen(kinds[i])]))
			first = found;
	}
	return first;
}

char *clone_origin(const char *symbol)
{
	return g_strndup(symbol,
			 MIN((size_t)(clone_suffix(symbol) - symbol), strcspn(symbol, "@")));
}

char *clone_name(const char *symbol)
{
	g_autofree char *base = clone_origin(symbol), *name = demangle_short(base);
	const char *suffix = clone_suffix(symbol);
	return g_strconcat(name, strstr(suffix, ".cold") || strstr(suffix, ".part.") ? suffix : "",
			   NULL);
}

char *clone_full_name(const char *symbol)
{
	g_autofree char *base = clone_origin(symbol), *name = demangle_full(base);
	return g_strconcat(name, clone_suffix(symbol), NULL);
}
