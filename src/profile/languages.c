#include "profile/languages.h"

const char *const language_names[] = {
	"native", "perl", "ruby", "python", "jit", "kernel", "shell", "java", "javascript", "php",
};

const LanguageTraits language_traits[] = {
	[LANGUAGE_NATIVE] = { "native code" },
	[LANGUAGE_PERL] = { "Perl", .is_script = true },
	[LANGUAGE_RUBY] = { "Ruby", .is_script = true },
	[LANGUAGE_PYTHON] = { "Python", .is_script = true },
	[LANGUAGE_JIT] = { "JIT code" },
	[LANGUAGE_KERNEL] = { "the kernel" },
	[LANGUAGE_SHELL] = { "bash", .is_script = true },
	[LANGUAGE_JAVA] = { "Java", .is_script = true },
	[LANGUAGE_JAVASCRIPT] = { "V8", .is_script = true },
	[LANGUAGE_PHP] = { "PHP", .is_script = true },
};
