/* The languages that a frame can be in. Part of profile.h. */
#pragma once

#include "base/base.h"

typedef enum {
	LANGUAGE_NATIVE,
	LANGUAGE_PERL,
	LANGUAGE_RUBY,
	LANGUAGE_PYTHON,
	LANGUAGE_JIT,
	LANGUAGE_KERNEL,
	LANGUAGE_SHELL,
	LANGUAGE_JAVA,
	LANGUAGE_JAVASCRIPT,
	LANGUAGE_PHP,
	LANGUAGE_COUNT,
} Language;

typedef struct {
	const char *title; /* for a message */
	const char *program; /* how the name of the one that runs it begins */
	/* A runtime runs it, whose own native frames the reports fold away. */
	bool is_script;
	bool shows_arguments;
} LanguageTraits;

/* As the JSON spells them. */
extern const char *const language_names[LANGUAGE_COUNT];
extern const LanguageTraits language_traits[LANGUAGE_COUNT];
