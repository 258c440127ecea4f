#include "image/short_name.h"

#include <string.h>

#include "base/base.h"

static bool is_word_character(char c)
{
	return g_ascii_isalnum(c) || c == '_' || c == '$' || (c & 0x80);
}

static bool skip(const char **at, const char *prefix)
{
	size_t length = strlen(prefix);
	bool found = strncmp(*at, prefix, length) == 0;
	if (found)
		*at += length;
	return found;
}

static bool skip_any(const char **at, const char *const *prefixes)
{
	for (; *prefixes; prefixes++)
		if (skip(at, *prefixes))
			return true;
	return false;
}

/* A whole word; or "operator" with its sign, whose brackets open and close nothing. */
static const char *end_of_token(const char *at)
{
	static const char *const signs[] = { "<=>", "<<=", ">>=", "->*", "<<", ">>", "<=",
					     ">=",  "->",  "()",  "[]",	 "<",  ">",  NULL };
	const char *end = at;
	while (is_word_character(*end))
		end++;
	if (end - at == strlen("operator") && g_str_has_prefix(at, "operator"))
		skip_any(&end, signs);
	if (end == at && !skip(&end, "->"))
		end++;
	return end;
}

/* `at` is on an opening bracket. Within other brackets, < and > may be comparisons. */
static const char *end_of_group(const char *at)
{
	size_t angles = 0, others = 0;
	do {
		if (strchr("([{", *at))
			others++;
		else if (strchr(")]}", *at) && others)
			others--;
		else if (*at == '<' && !others)
			angles++;
		else if (*at == '>' && !others && angles)
			angles--;
		at = end_of_token(at);
	} while (*at && (angles || others));
	return at;
}

static char *finish(GString *result, const char *original)
{
	if (!*g_strstrip(result->str))
		g_string_assign(result, original);
	return g_string_free(result, FALSE);
}

/* The call operator of a lambda is the lambda. GCC writes {lambda(int)#1} and clang $_0. */
static bool skip_lambda(const char **at)
{
	const char *end;
	if (g_str_has_prefix(*at, "{lambda") || g_str_has_prefix(*at, "<lambda"))
		end = end_of_group(*at);
	else if (g_str_has_prefix(*at, "$_"))
		end = end_of_token(*at);
	else
		return false;
	skip(&end, "::operator()");
	*at = end;
	return true;
}

char *shorten_cxx_name(const char *name)
{
	static const char *const unspoken[] = {
		"(anonymous namespace)::", "__cxx11::", "__1::", "__ndk1::", "_V2::", NULL
	};
	static const char *const qualifiers[] = { " const", " volatile", " &&", " &", NULL };
	GString *result = g_string_new(NULL);
	for (const char *at = name; *at;) {
		bool starts_part = at == name || at[-1] == ':' || at[-1] == ' ';
		if (starts_part && skip_any(&at, unspoken))
			continue;
		if (starts_part && skip_lambda(&at)) {
			g_string_append(result, "{lambda}");
		} else if (*at == '(') {
			at = end_of_group(at);
			while (skip_any(&at, qualifiers))
				;
		} else if (*at == '<' || g_str_has_prefix(at, "[abi:")) {
			at = end_of_group(at);
		} else if (at[0] == ' ' && at[1] == '<') {
			at++;
		} else {
			const char *end = end_of_token(at);
			g_string_append_len(result, at, end - at);
			at = end;
		}
	}
	return finish(result, name);
}

/* Splits `text` at a word that is outside all brackets, and returns the second part or NULL. */
static char *split_at(char *text, const char *word)
{
	for (char *at = text; *at;) {
		if (g_str_has_prefix(at, word)) {
			*at = '\0';
			return at + strlen(word);
		}
		at += (strchr("<([{", *at) ? end_of_group(at) : end_of_token(at)) - at;
	}
	return NULL;
}

/* A method goes by its type, or by its trait where the type has no name worth typing. */
static const char *owner_of_method(char *header)
{
	static const char *const unspoken[] = { "&", "mut ", "*const ", "*mut ", "dyn ", NULL };
	const char *type = header, *trait;
	if (skip(&type, "impl ")) {
		const char *after = split_at(header, " for ");
		trait = after ? type : NULL;
		type = after ? after : type;
	} else {
		trait = split_at(header, " as ");
	}
	while (skip_any(&type, unspoken))
		;
	if (*type == '[')
		return "slice";
	bool is_parameter = g_ascii_isupper(*type) && !strstr(type, "::");
	const char *bracket = strpbrk(type, "<({"); /* a tuple, a function or a closure */
	bool is_nameless = bracket && *bracket != '<';
	return trait && (is_parameter || is_nameless) ? trait : type;
}

static void append_rust_path(GString *result, const char *at, int depth)
{
	enum { MAX_DEPTH = 8 };
	for (const char *start = at, *end; *at; at = end) {
		end = strchr("<{", *at) ? end_of_group(at) : end_of_token(at);
		if (*at == '<' && (at == start || g_str_has_prefix(at, "<impl "))) {
			g_autofree char *header = g_strndup(at + 1, MAX(end - at - 2, 0));
			g_string_truncate(result, 0);
			if (depth < MAX_DEPTH)
				append_rust_path(result, owner_of_method(header), depth + 1);
		} else if (*at == '<') {
			if (result->len >= 2 && at[-1] == ':')
				g_string_truncate(result, result->len - 2);
		} else if (g_str_has_prefix(at, "{closure") || g_str_has_prefix(at, "{{closure")) {
			g_string_append(result, "{closure}");
		} else {
			g_string_append_len(result, at, end - at);
		}
	}
}

char *shorten_rust_name(const char *name)
{
	GString *result = g_string_new(NULL);
	append_rust_path(result, name, 0);
	return finish(result, name);
}

char *shorten_go_name(const char *name)
{
	const char *open = strchr(name, '['), *close = strrchr(name, ']');
	/* The compiler's own functions are named after types: type:.eq.[2]string */
	if (!open || open == name || !is_word_character(open[-1]) || !close || close < open)
		return g_strdup(name);
	return g_strdup_printf("%.*s%s", (int)(open - name), name, close + 1);
}
