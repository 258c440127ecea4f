/* The options that take a secret only in certain programs, such as mysql's -p. */
#pragma once

#include "base/base.h"

typedef struct {
	const char *programs;
	const char *options;
	char after; /* the secret is only what follows this, as in user:password; or 0 */
	const char *flags; /* the letters that may stand before a short option, as in -sSu */
	bool is_only_attached; /* by itself, the option asks for the password */
	bool runs_command; /* whose own options come next */
} SecretOption;

/* A set of programs, a bit for each. */
typedef uint32_t ProgramSet;

/* Empty for a program that has no such option. */
ProgramSet programs_named(const char *name, size_t length);

/* The option of these programs with which `word` begins, or NULL. Gives the length of the option
 * itself, and takes a program whose options have ended out of the set. */
const SecretOption *take_secret_option(ProgramSet *programs, const char *word, size_t length,
				       size_t *option_length);
