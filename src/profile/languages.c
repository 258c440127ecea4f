#include "profile/languages.h"

const char *const language_names[] = {
	"native", "perl", "ruby", "python", "jit", "kernel", "shell", "java", "javascript", "php",
};

const LanguageTraits language_traits[] = {
	[LANGUAGE_NATIVE] = { "native code", .shows_arguments = true },
	[LANGUAGE_PERL] = { "Perl", "perl", .is_script = true },
	[LANGUAGE_RUBY] = { "Ruby", "ruby", .is_script = true },
	[LANGUAGE_PYTHON] = { "Python", "python", .is_script = true, .shows_arguments = true },
	[LANGUAGE_JIT] = { "JIT code" },
	[LANGUAGE_KERNEL] = { "the kernel" },
	[LANGUAGE_SHELL] = { "bash", "bash", .is_script = true },
	[LANGUAGE_JAVA] = { "Java", "java", .is_script = true },
	[LANGUAGE_JAVASCRIPT] = { "V8", "node", .is_script = true },
	[LANGUAGE_PHP] = { "PHP", "php", .is_script = true, .shows_arguments = true },
};
