#include "base/warnings.h"

Warnings *warnings_new(void)
{
	Warnings *warnings = g_new(Warnings, 1);
	*warnings = (Warnings){ g_ptr_array_new_with_free_func(g_free), g_string_chunk_new(256) };
	return warnings;
}

void warnings_free(Warnings *warnings)
{
	g_ptr_array_unref(warnings->all);
	g_string_chunk_free(warnings->texts);
	g_free(warnings);
}

static const char *intern(Warnings *warnings, const char *text)
{
	g_autofree char *valid = g_utf8_make_valid(text, -1);
	return g_string_chunk_insert_const(warnings->texts, valid);
}

void warnings_add_copy(Warnings *warnings, const Warning *warning)
{
	Warning copy = { intern(warnings, warning->code), intern(warnings, warning->message) };
	for_each (const Warning, known, warnings->all)
		if (known->message == copy.message)
			return;
	g_ptr_array_add(warnings->all, g_memdup2(&copy, sizeof copy));
}

void warnings_add(Warnings *warnings, WarningCode code, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	g_autofree char *message = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	warnings_add_copy(warnings, &(Warning){ warning_code_name(code), message });
}

bool warning_is(const Warning *warning, WarningCode code)
{
	return g_str_equal(warning->code, warning_code_name(code));
}

guint warnings_count_of(const Warnings *warnings, WarningCode code)
{
	guint count = 0;
	for_each (const Warning, warning, warnings->all)
		count += warning_is(warning, code);
	return count;
}
