#include "image/demangle.h"

#include <string.h>

#include "base/base.h"
#include "image/demangler.h"
#include "image/short_name.h"

bool is_mangled(const char *symbol)
{
	return symbol[0] == '_' && (symbol[1] == 'Z' || symbol[1] == 'R');
}

/* What compilers append to the copies and pieces that they make of a function. */
static bool is_clone_suffix(const char *suffix)
{
	static const char *const words[] = { "cold",	 "part",	"isra",	 "constprop",
					     "lto_priv", "localalias",	"llvm",	 "__uniq",
					     "__part",	 "specialized", "clone", "lto" };
	g_auto(GStrv) parts = g_strsplit(suffix + 1, ".", -1);
	for (char **part = parts; *part; part++) {
		bool known = **part && !(*part)[strspn(*part, G_CSET_DIGITS)];
		for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
			known |= strcmp(*part, words[i]) == 0;
		if (!known)
			return false;
	}
	return true;
}

/* Without its version, and without the hash that ThinLTO adds. */
static char *bare_symbol(const char *symbol)
{
	char *bare = g_strndup(symbol, *symbol ? 1 + strcspn(symbol + 1, "@") : 0);
	char *hash = strstr(bare, ".llvm.");
	if (hash && hash != bare)
		*hash = '\0';
	return bare;
}

char *demangle_full(const char *symbol)
{
	g_autofree char *bare = bare_symbol(symbol);
	char *name = run_rust_demangler(bare);
	if (!name)
		name = run_cxx_demangler(bare, true);
	return name ? name : g_steal_pointer(&bare);
}

static char *shorten_plain_name(char *name)
{
	char *suffix = *name ? strchr(name + 1, '.') : NULL;
	if (suffix && is_clone_suffix(suffix))
		*suffix = '\0';
	const char *in_module = strstr(name, "_MOD_"); /* gfortran */
	if (g_str_has_prefix(name, "__") && in_module && in_module > name + 2)
		return g_strdup_printf("%.*s::%s", (int)(in_module - name - 2), name + 2,
				       in_module + strlen("_MOD_"));
	/* glibc's prefix for calls from within itself. */
	if (g_str_has_prefix(name, "__GI_") && name[strlen("__GI_")])
		return g_strdup(name + strlen("__GI_"));
	return g_strdup(name);
}

char *demangle_short(const char *symbol)
{
	g_autofree char *bare = bare_symbol(symbol);
	g_autofree char *rust = run_rust_demangler(bare);
	if (rust)
		return shorten_rust_name(rust);
	g_autofree char *cxx = run_cxx_demangler(bare, false);
	return cxx ? shorten_cxx_name(cxx) : shorten_plain_name(bare);
}
