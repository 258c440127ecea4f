#include "profile/secret_names.h"

#include <string.h>

enum { MAX_NAME_BYTES = 100, MAX_PATH_BYTES = 256, MIN_TOKEN_BYTES = 20 };

/* A word may only end in one of these, as PGPASSWORD does. */
static const char certain_endings[] =
	"password passwords passwd passphrase passcode secret token credential credentials "
	"authorization bearer apikey accesskey secretkey "
	"requirepass masterauth storepass keypass";
/* These count only as the last word of a name. */
static const char doubtful_words[] = "keys secrets psk pin auth creds cookie sig signature jwt";
/* Likewise, but they may be joined to what they are for: ADMINPASS, --rootpw. */
static const char *const doubtful_endings[] = { "key", "pass", "pwd", "pw" };
/* After a secret's name, these make it something about the secret: --password-file. */
static const char attribute_words[] =
	"file files filename path dir directory folder fd stdin env var command cmd helper prompt "
	"name names id ids arn ref url uri endpoint host port server store storage backend provider "
	"manager source type kind format encoding encryption algorithm method mode policy length len "
	"size count limit max min budget rate bucket ttl timeout lifetime expiry expiration age "
	"interval refresh cache header field column prefix issuer audience required enabled disabled "
	"auth authentication check";
/* Before it, these make it a switch or a number: --no-password, --max-token. */
static const char switch_words[] = "no ask skip use with without enable disable allow prompt "
				   "show print max min num eos bos pad stop";
/* Before a doubtful word, these give it another sense: --sort-key, --first-pass, --monkey. */
static const char other_senses[] =
	"sort primary foreign unique partition shard group join index row column map cache routing "
	"lookup object label tag config meta hot escape public pub host first second single multi "
	"one two by proxy cpu mon don tur com";

static bool matches_any_word(const char *list, const char *text, size_t length, bool as_ending)
{
	for (const char *word = list; *word;) {
		size_t size = strcspn(word, " ");
		if ((as_ending ? size <= length : size == length) &&
		    !g_ascii_strncasecmp(text + length - size, word, size))
			return true;
		word += size + (word[size] == ' ');
	}
	return false;
}

bool is_listed(const char *list, const char *text, size_t length)
{
	return matches_any_word(list, text, length, false);
}

/* A word ends at anything but a letter, and before the capital of apiKey or DBPass. */
static size_t word_length(const char *word, const char *end)
{
	const char *at = word + 1;
	for (; at < end && g_ascii_isalpha(*at); at++)
		if (g_ascii_isupper(*at) &&
		    (g_ascii_islower(at[-1]) || (at + 1 < end && g_ascii_islower(at[1]))))
			break;
	return at - word;
}

/* The ending may span words, since PassWord is cut in two. */
static bool ends_in_secret(const char *name, const char *end)
{
	return matches_any_word(certain_endings, name, end - name, true);
}

static bool is_doubtful_word(const char *word, size_t length)
{
	if (is_listed("OLDPWD", word, length))
		return false;
	for (size_t i = 0; i < G_N_ELEMENTS(doubtful_endings); i++)
		if (matches_any_word(doubtful_endings[i], word, length, true))
			return !is_listed(other_senses, word, length - strlen(doubtful_endings[i]));
	return is_listed(doubtful_words, word, length);
}

Secrecy secrecy_of_name(const char *name, size_t length)
{
	const char *end = name + length;
	name = end - MIN(length, MAX_NAME_BYTES);
	bool is_certain = false, is_doubtful = false, is_switch = false, has_other_sense = false;
	for (const char *word = name; word < end;) {
		if (!g_ascii_isalpha(*word)) {
			word++;
			continue;
		}
		size_t size = word_length(word, end);
		if (ends_in_secret(name, word + size))
			is_certain = !is_switch;
		else if (is_listed(attribute_words, word, size))
			is_certain = false;
		is_doubtful = !is_switch && !has_other_sense && is_doubtful_word(word, size);
		is_switch = is_listed(switch_words, word, size);
		has_other_sense = is_listed(other_senses, word, size);
		word += size;
	}
	return is_certain ? SECRECY_CERTAIN : is_doubtful ? SECRECY_DOUBTFUL : SECRECY_NONE;
}

bool is_innocent_value(Secrecy secrecy, const char *value, size_t length)
{
	if (secrecy == SECRECY_NONE || is_listed("true false", value, length))
		return true;
	if (secrecy == SECRECY_CERTAIN || length > MAX_PATH_BYTES)
		return false;
	/* Base64 can begin with a slash too, but seldom goes on without a capital. */
	static const char innocent[] =
		"^(\\d{1,2}([.,]\\d{1,2}){0,3}[a-zA-Z]{0,3}(,\\d{1,2}[a-zA-Z]{0,3})?$" /* 2,2n */
		"|(\\.\\.?|~)/|/([a-z._-]+(/|$)|$)"
		"|\\S+\\.(pem|key|crt|der|pub|p8|p12|jks|json|txt|gpg|asc)$"
		"|(yes|no|on|off|none|auto|basic|digest|trust|md5|id|name)$)";
	g_autofree char *text = g_strndup(value, length);
	return g_regex_match_simple(innocent, text, G_REGEX_RAW, 0);
}

bool looks_like_token(const char *word, size_t length)
{
	static const char *const prefixes[] = { "ghp_",	    "gho_",    "ghs_",	   "github_pat_",
						"glpat-",   "xoxb-",   "xoxp-",	   "sk_live_",
						"sk_test_", "sk-ant-", "sk-proj-", "eyJhbGci" };
	for (size_t i = 0; length >= MIN_TOKEN_BYTES && i < G_N_ELEMENTS(prefixes); i++)
		if (!strncmp(word, prefixes[i], strlen(prefixes[i])))
			return true;
	return false;
}
