#include "options/command_text.h"

#include <string.h>

/* The first character outside quotes to which a shell would give a meaning, or NULL. */
static const char *find_shell_operator(const char *text)
{
	char quote = 0;
	for (const char *at = text; *at; at++) {
		if (*at == '\\' && quote != '\'' && at[1])
			at++;
		else if (quote && *at == quote)
			quote = 0;
		else if (!quote && strchr("'\"", *at))
			quote = *at;
		else if (!quote && strchr("|&;<>`", *at))
			return at;
	}
	return NULL;
}

char **split_command(const char *text, GError **error)
{
	g_auto(GStrv) words = NULL;
	g_autofree char *trimmed = g_strstrip(g_strdup(text));
	g_autofree char *quoted = g_shell_quote(trimmed);
	const char *shell_operator = find_shell_operator(trimmed);
	if (shell_operator)
		fail_usage(error, "-c runs no shell, so '%c' would not work; use: -- sh -c %s",
			   *shell_operator, quoted);
	else if (!*trimmed)
		fail_usage(error, "-c needs a command, as in -c './prog arg'");
	else if (!g_shell_parse_argv(trimmed, NULL, &words, NULL))
		fail_usage(error, "cannot split the command %s: close its quotes", quoted);
	else if (g_regex_match_simple("^[A-Za-z_]\\w*=", words[0], G_REGEX_RAW, 0))
		fail_usage(error, "-c runs no shell, so it sets no variables; use: -- env %s",
			   trimmed);
	else
		return g_steal_pointer(&words);
	return NULL;
}
