/* One pass over the words, joined by NULs. It stops at each name, and what stands around the name
 * says whether a secret follows. So a script or a title inside one word is read like the rest. */
#include "profile/mask.h"

#include <string.h>

#include "profile/secret_names.h"
#include "profile/secret_options.h"

/* A user's name this long in a URL is a token. */
enum { MIN_TOKEN_USER_BYTES = 20 };

#define SPACES " \t\r\n"
#define QUOTES "'\""

typedef struct {
	const char *start, *end;
} Span;

typedef struct {
	Span text; /* it has a NUL before it and after it */
	GString *masked;
	const char *copied; /* how far the text has gone into `masked` */
	Span name, previous_name;
	ProgramSet programs; /* those that the present command has named */
	bool in_script; /* the present word is a line of commands, not one argument */
	char quote; /* that is open in the script */
} Masker;

static size_t length_of(Span span)
{
	return span.end - span.start;
}

static bool is_one_of(char character, const char *set)
{
	return character && strchr(set, character);
}

static bool is_break(char character)
{
	return !character || is_one_of(character, SPACES);
}

static bool is_name_character(char character)
{
	return g_ascii_isalnum(character) || is_one_of(character, "_.-");
}

static const char *skip_name(const char *at)
{
	while (is_name_character(*at))
		at++;
	return at;
}

static bool span_is(Span span, const char *list)
{
	return is_listed(list, span.start, length_of(span));
}

/* A quote may be escaped, as in JSON inside a script. */
static size_t quote_length(const char *at)
{
	return is_one_of(*at, QUOTES) ? 1 : *at == '\\' && is_one_of(at[1], QUOTES) ? 2 : 0;
}

/* Like the functions that call it, it returns where to read on. */
static const char *hide(Masker *masker, Span secret)
{
	if (secret.start < secret.end) {
		g_string_append_len(masker->masked, masker->copied, secret.start - masker->copied);
		g_string_append(masker->masked, "***");
		masker->copied = secret.end;
	}
	return secret.end;
}

/* The next character inside quotes, or `at` itself where they end. */
static const char *step_in_quotes(const char *at, const char *quote, size_t length)
{
	static const char *const apostrophes[] = { "'\\''", "'\"'\"'" };
	for (size_t i = 0; *quote == '\'' && i < G_N_ELEMENTS(apostrophes); i++)
		if (!strncmp(at, apostrophes[i], strlen(apostrophes[i])))
			return at + strlen(apostrophes[i]);
	if (!*at || !strncmp(at, quote, length))
		return at;
	return at + (*at == '\\' && at[1] && *quote == '"' ? 2 : 1);
}

static const char *find_closing(const char *at, const char *quote, size_t length)
{
	for (const char *next; (next = step_in_quotes(at, quote, length)) != at;)
		at = next;
	return at;
}

/* Whether another setting or command begins here, as in "password=a;host=b". */
static bool is_next_setting(const char *at)
{
	if (!is_one_of(*at, ";&, "))
		return false;
	const char *name = at + 1 + (at[1] == ' '), *end = skip_name(name);
	if (*at == ';' && *end == ' ') /* "Initial Catalog=" */
		end = skip_name(end + 1);
	return end > name && *end == '=' && !is_break(end[1]) && end[1] != '=';
}

static bool ends_shell_word(const char *at)
{
	if (is_one_of(*at, ";&|"))
		return is_break(at[1]) || at[1] == *at || is_next_setting(at);
	return is_break(*at) || is_next_setting(at);
}

static const char *shell_word_end(const char *at)
{
	while (!ends_shell_word(at)) {
		size_t quote = quote_length(at);
		if (quote && (is_break(at[quote]) || is_one_of(at[quote], QUOTES ";,)}")))
			break; /* it closes what was opened before the name */
		if (quote) {
			at = find_closing(at + quote, at, quote);
			at += quote_length(at);
		} else {
			at += *at == '\\' && at[1] ? 2 : 1;
		}
	}
	return at;
}

/* Among other words, where quotes and spaces mean what they do to a shell. */
static Span value_in_text(const char *at)
{
	size_t quote = quote_length(at);
	if (*at == '{') /* ODBC's quotes */
		return (Span){ at + 1, find_closing(at + 1, "}", 1) };
	if (!quote)
		return (Span){ at, shell_word_end(at) };
	const char *end = find_closing(at + quote, at, quote), *after = end + quote_length(end);
	bool goes_on = g_ascii_isalnum(*after) || quote_length(after);
	return (Span){ at + quote, goes_on ? MAX(shell_word_end(after), after) : end };
}

/* Whether the present name follows the -c of a shell, or its -ec or -lc. */
static bool begins_script(const Masker *masker)
{
	return span_is(masker->previous_name, "-c -ec -lc -xc -ic -euc -exc -uec -xec --command");
}

/* The value of a name that begins an argument is all the rest of it, spaces included. */
static Span attached_value(const Masker *masker, const char *at)
{
	const char *name = masker->name.start;
	char before = name[-1];
	if (is_one_of(before, "?&") && !quote_length(at))
		return (Span){ at, at + strcspn(at, "&#" SPACES QUOTES) };
	bool is_json_key = at > masker->name.end && quote_length(masker->name.end);
	bool is_quoted = is_one_of(before, QUOTES) && !is_json_key && !begins_script(masker);
	bool is_bare = !masker->in_script && (!before || is_one_of(before, "=;"));
	if (!is_quoted && (!is_bare || (*name != '-' && (quote_length(at) || *at == '{'))))
		return value_in_text(at);
	bool has_settings = *name != '-' && *masker->name.end == '=';
	const char *end = at;
	while (*end && !(has_settings && is_next_setting(end))) {
		const char *next = is_quoted ? step_in_quotes(end, name - 1, 1) : end + 1;
		if (next == end)
			break;
		end = next;
	}
	return (Span){ at, end };
}

/* The argument after the present name; empty if there is none, or it is another option. */
static Span next_value(const Masker *masker, const char *at)
{
	Span none = { at, at };
	const char *start = at + quote_length(at);
	if (!is_break(*start) || start == masker->text.end)
		return none;
	bool is_argument = !*start;
	start += is_argument ? 1 : strspn(start, SPACES);
	if (*start == '-' && (start[1] == '-' || !start[1] || is_break(start[2])))
		return none;
	return is_argument ? (Span){ start, start + strlen(start) } : value_in_text(start);
}

/* An innocent value is read on, since it may be a URL or another setting. */
static const char *hide_value(Masker *masker, Secrecy secrecy, Span value)
{
	bool is_innocent = is_innocent_value(secrecy, value.start, length_of(value));
	return is_innocent ? masker->name.end : hide(masker, value);
}

/* scheme://user:password@host. People leave "/", "#" and "@" in passwords unescaped. */
static const char *mask_url(Masker *masker, const char *authority)
{
	const char *colon = NULL, *at_sign = NULL;
	const char *port_end = NULL;
	for (const char *at = authority; !is_break(*at) && strncmp(at, "://", 3) != 0; at++) {
		bool has_port = at == port_end && at > colon + 1;
		if (is_one_of(*at, "/?#[;,") && (at_sign || !colon || has_port))
			break;
		if (*at == ':' && !colon) {
			colon = at;
			port_end = at + 1 + strspn(at + 1, G_CSET_DIGITS);
		}
		if (*at == '@')
			at_sign = at;
	}
	if (!at_sign)
		return authority;
	if (colon && colon + 1 < at_sign && !span_is((Span){ colon + 1, at_sign }, "x-oauth-basic"))
		return hide(masker, (Span){ colon + 1, at_sign });
	Span user = { authority, colon && colon < at_sign ? colon : at_sign };
	return length_of(user) >= MIN_TOKEN_USER_BYTES ? hide(masker, user) : at_sign;
}

/* user:password@host without a scheme, as in Go's "root:x@tcp(db)/shop". */
static const char *mask_login(Masker *masker)
{
	Span password = { masker->name.end + 1, NULL };
	for (const char *at = password.start; !is_break(*at) && !is_one_of(*at, ":/("); at++)
		if (*at == '@')
			password.end = at;
	if (!password.end || masker->name.start[-1] == '/' ||
	    !strncmp(password.end, "@sha256:", 8) || span_is(masker->name, "mailto npm sip"))
		return masker->name.end;
	return hide(masker, password);
}

/* A header or JSON. A colon has many other uses, so a doubtful name needs quotes or a hyphen. */
static bool is_field(const Masker *masker, Secrecy secrecy, const char *colon)
{
	Span name = masker->name;
	bool ends_path = name.start[-1] == '/' && (!is_break(name.start[-2]) || is_break(colon[1]));
	if (colon[1] == ':' || ends_path)
		return false;
	return secrecy == SECRECY_CERTAIN || colon > name.end || span_is(name, "pass cookie") ||
	       memchr(name.start, '-', length_of(name));
}

static const char *mask_setting(Masker *masker, const char *sign)
{
	Span name = masker->name;
	bool is_define = name.start[0] == '-' && name.start[1] == 'D';
	name.start += is_define ? 2 : 0;
	Secrecy secrecy = secrecy_of_name(name.start, length_of(name));
	if (*sign == ':' && !(secrecy && is_field(masker, secrecy, sign)))
		return sign == name.end ? mask_login(masker) : name.end;
	if (!secrecy)
		return name.end;
	const char *at = sign + 1 + (sign[1] == '>');
	if (*sign == ':' || sign > name.end)
		at += strspn(at, " ");
	Span scheme = { at, skip_name(at) };
	if (*scheme.end == ' ' && span_is(scheme, "bearer basic token digest negotiate"))
		at = scheme.end + strspn(scheme.end, " ");
	return hide_value(masker, secrecy, attached_value(masker, at));
}

static const char *mask_program_option(Masker *masker, const SecretOption *option, const char *at)
{
	bool is_attached = !is_break(at[quote_length(at)]);
	if (!is_attached && option->is_only_attached)
		return at;
	at += *at == '=';
	Span value = is_attached ? attached_value(masker, at) : next_value(masker, at);
	if (option->after) {
		const char *mark = memchr(value.start, option->after, length_of(value));
		/* With an empty password, the user is a key. */
		if (!mark || mark + 1 < value.end)
			value.start = mark ? mark + 1 : value.end;
	}
	return hide(masker, value);
}

/* Whether the next word is a secret, as after --password, "Bearer" and SQL's IDENTIFIED BY. */
static Secrecy secrecy_of_next_word(const Masker *masker)
{
	Span name = masker->name;
	if (name.start[0] == '-') {
		/* -DTOKEN and -lsecret are a compiler's. */
		bool has_own_value = is_one_of(name.start[1], "DUIl");
		return has_own_value ? SECRECY_NONE : secrecy_of_name(name.start, length_of(name));
	}
	if (!is_break(name.start[-1]) && !is_one_of(name.start[-1], QUOTES))
		return SECRECY_NONE;
	bool is_sql = span_is(name, "password") ||
		      (span_is(name, "by") && span_is(masker->previous_name, "identified"));
	bool is_secret = (*name.end == ' ' && span_is(name, "bearer")) ||
			 (*name.end == ' ' && is_sql && quote_length(name.end + 1)) ||
			 span_is(name, "requirepass masterauth aws_secret_access_key");
	return is_secret ? SECRECY_CERTAIN : SECRECY_NONE;
}

static const char *mask_at_name(Masker *masker)
{
	Span name = masker->name;
	if (looks_like_token(name.start, length_of(name)))
		return hide(masker, name);
	if (!strncmp(name.end, "://", 3))
		return mask_url(masker, name.end + 3);

	size_t length;
	const SecretOption *option =
		take_secret_option(&masker->programs, name.start, length_of(name), &length);
	if (option)
		return mask_program_option(masker, option, name.start + length);

	const char *sign = name.end + quote_length(name.end);
	if (sign[0] == ' ' && is_one_of(sign[1], "=:") && sign[2] != '=')
		sign++;
	if (is_one_of(*sign, "=:"))
		return mask_setting(masker, sign);
	if (!is_break(*sign))
		return name.end;
	masker->programs |= programs_named(name.start, length_of(name));
	Secrecy secrecy = secrecy_of_next_word(masker);
	return secrecy ? hide_value(masker, secrecy, next_value(masker, name.end)) : name.end;
}

/* Follows where arguments, and the commands of a script, begin and end. */
static void pass_separator(Masker *masker, const char *at)
{
	if (!*at) {
		masker->in_script = begins_script(masker);
		masker->quote = 0;
	} else if (!masker->quote && is_one_of(*at, QUOTES)) {
		masker->quote = *at;
	} else if (*at == masker->quote) {
		masker->quote = 0;
	} else if (masker->in_script && !masker->quote && is_one_of(*at, ";|&") &&
		   is_break(at[1])) {
		masker->programs = 0;
	}
}

static GString *mask_joined(const GString *joined)
{
	Span text = { joined->str + 1, joined->str + joined->len };
	Span no_name = { text.start, text.start };
	/* A program that sets its title puts it all in the first word. */
	Masker masker = {
		text, g_string_new(NULL), text.start, no_name, no_name, .in_script = true
	};
	for (const char *at = text.start; at < text.end;) {
		if (is_name_character(*at)) {
			masker.name = (Span){ at, skip_name(at) };
			at = mask_at_name(&masker);
			masker.previous_name = masker.name;
		} else {
			pass_separator(&masker, at++);
		}
	}
	return g_string_append_len(masker.masked, masker.copied, text.end - masker.copied);
}

char **mask_command(char *const *command)
{
	g_autoptr(GStrvBuilder) words = g_strv_builder_new();
	if (!command || !*command)
		return g_strv_builder_end(words);
	g_autoptr(GString) joined = g_string_new(NULL);
	for (; *command; command++)
		g_string_append(g_string_append_c(joined, '\0'), *command);
	g_autoptr(GString) masked = mask_joined(joined);
	for (size_t at = 0; at <= masked->len; at += strlen(masked->str + at) + 1)
		g_strv_builder_add(words, masked->str + at);
	return g_strv_builder_end(words);
}

char *mask_text(const char *text)
{
	g_auto(GStrv) words = mask_command((char *[]){ (char *)text, NULL });
	return g_strdup(words[0]);
}
