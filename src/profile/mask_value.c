#include "profile/mask_value.h"

#include <string.h>

#include "profile/mask.h"
#include "profile/secret_names.h"

#define SPACES " \t\r\n\f"

static bool is_word_character(char character)
{
	return g_ascii_isalnum(character) || character == '_' || character & 0x80;
}

static const char *skip_word(const char *at)
{
	while (is_word_character(*at))
		at++;
	return at;
}

static const char *skip_past(const char *at, const char *end, size_t length)
{
	const char *found = memmem(at, strlen(at), end, length);
	return found ? found + length : at + strlen(at);
}

static const char *skip_blanks(const char *at)
{
	for (const char *before = NULL; at != before;) {
		before = at;
		at += strspn(at, SPACES);
		if (g_str_has_prefix(at, "--"))
			at = strchrnul(at, '\n');
		else if (g_str_has_prefix(at, "/*"))
			at = skip_past(at + 2, "*/", 2);
	}
	return at;
}

/* A parser is handed the rest of a statement, which lacks its verb. */
static bool is_like_sql(const char *text)
{
	static const char verbs[] =
		"select insert update delete with replace merge upsert create alter drop grant call "
		"exec execute prepare declare set copy explain pragma begin attach values";
	const char *first = skip_blanks(text);
	while (*first == '(')
		first = skip_blanks(first + 1);
	const char *end = skip_word(first);
	if (is_listed(verbs, first, end - first) && *end && strchr(SPACES "(*;'\"", *end) &&
	    !g_str_has_prefix(text, "--"))
		return true;
	for (const char *at = text; *at; at = *end ? end + 1 : end) {
		end = skip_word(at);
		bool goes_on = *end && strchr(SPACES "(", *end);
		if (goes_on && is_listed("where values select", at, end - at))
			return true;
		if (*end == '=' && end[1 + strspn(end + 1, " ")] == '\'')
			return true;
	}
	return g_str_has_prefix(text, "--") && is_listed(verbs, first, skip_word(first) - first);
}

/* Dialects differ on whether \' ends a string, so after one nothing more is shown. */
static const char *skip_quoted(const char *at)
{
	for (char quote = *at++; *at; at++) {
		if (*at != quote)
			continue;
		if (at[-1] == '\\')
			return at + strlen(at);
		if (*++at != quote)
			break;
	}
	return at;
}

static const char *skip_number(const char *at)
{
	while (is_word_character(*at) || (*at == '.' && at[1] != '.') ||
	       ((*at == '-' || *at == '+') && g_ascii_tolower(at[-1]) == 'e'))
		at++;
	return at;
}

typedef struct {
	GString *masked;
	bool expects_value; /* after a comparison */
	bool is_in_values; /* up to the end of the statement */
} Masker;

/* MySQL and SQLite take "this" for a string too. */
static bool is_quoted_name(const Masker *masker, const char *at, const char *end)
{
	bool is_one_word = skip_word(at + 1) == end - 1 && end[-1] == '"';
	bool is_qualified =
		(*end == '.' && end[1] == '"') || g_str_has_suffix(masker->masked->str, ".");
	return is_one_word && (is_qualified || (!masker->expects_value && !masker->is_in_values));
}

/* The end of the literal that begins here; `at` itself if none does. */
static const char *skip_literal(const Masker *masker, const char *at)
{
	if (*at == '\'' || (*at == '"' && !is_quoted_name(masker, at, skip_quoted(at))))
		return skip_quoted(at);
	const char *tag_end = *at == '$' && !g_ascii_isdigit(at[1]) ? skip_word(at + 1) : "";
	if (*tag_end == '$')
		return skip_past(tag_end + 1, at, tag_end + 1 - at);
	bool has_sign = masker->expects_value && *at == '-';
	return g_ascii_isdigit(at[has_sign]) ? skip_number(at + has_sign) : at;
}

/* The length of a list is data too. */
static void add_mark(GString *masked)
{
	static const char *const endings[] = { "?, ", "?,", "?, ..., ", "?, ...," };
	for (size_t i = 0; i < G_N_ELEMENTS(endings); i++)
		if (g_str_has_suffix(masked->str, endings[i])) {
			g_string_append(g_string_truncate(masked, masked->len - strlen(endings[i])),
					"?, ...");
			return;
		}
	g_string_append_c(masked, '?');
}

static const char *copy_token(Masker *masker, const char *at)
{
	const char *end = skip_word(at);
	if (*at == '"')
		end = skip_quoted(at);
	else if (end == at) /* with the number of a parameter, as in $1 */
		end = at + 1 + (strchr("$?:", *at) ? strspn(at + 1, G_CSET_DIGITS) : 0);
	g_string_append_len(masker->masked, at, end - at);
	masker->expects_value =
		strchr("=<>|", *at) || is_listed("like by then else password", at, end - at);
	masker->is_in_values = *at != ';' && !is_listed("select returning", at, end - at) &&
			       (masker->is_in_values || is_listed("values in call", at, end - at));
	return end;
}

static char *mask_literals(const char *text)
{
	Masker masker = { g_string_new(NULL) };
	for (const char *at = skip_blanks(text); *at;) {
		const char *end = skip_literal(&masker, at);
		if (end > at)
			add_mark(masker.masked);
		else
			end = copy_token(&masker, at);
		at = skip_blanks(end);
		if (at > end && *at)
			g_string_append_c(masker.masked, ' ');
	}
	return g_string_free(masker.masked, FALSE);
}

char *mask_value(const char *path, const char *text)
{
	const char *name = path + strlen(path);
	while (name > path && is_word_character(name[-1]))
		name--;
	if (*text && !is_innocent_value(secrecy_of_name(name, strlen(name)), text, strlen(text)))
		return g_strdup("***");
	g_autofree char *statement = is_like_sql(text) ? mask_literals(text) : NULL;
	return mask_text(statement ?: text);
}
