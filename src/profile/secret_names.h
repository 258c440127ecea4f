/* Judges, by its name, whether an option, a variable or a header holds a secret. */
#pragma once

#include "base/base.h"

typedef enum {
	SECRECY_NONE,
	SECRECY_DOUBTFUL, /* a "key" is as often a column or a file, so its value decides */
	SECRECY_CERTAIN,
} Secrecy;

/* Takes --db-password, PGPASSWORD, spring.datasource.password and apiKey alike. */
Secrecy secrecy_of_name(const char *name, size_t length);
/* Whether a value is plainly no secret, under a name of this secrecy. */
bool is_innocent_value(Secrecy secrecy, const char *value, size_t length);
/* Whether a word is a token by its own look, as those of GitHub and Slack are. */
bool looks_like_token(const char *word, size_t length);

/* Whether the text is one of the words of a list such as "a b c", in any letter case. */
bool is_listed(const char *list, const char *text, size_t length);
