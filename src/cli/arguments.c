#include "cli/arguments.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#include "cli/outputs.h"

enum { FIRST_LONG_CODE = 256, HELP_COLUMN = 26 };

typedef struct {
	const Option *option;
	const OptionGroup *group;
	int code;
} Entry;

static const Option general[] = {
	{ "help", 'h', NULL, "show this help" },
	{ "version", 'V', NULL, "show the version" },
	{ NULL },
};
static const OptionGroup general_group = { "General", general };

void operands_clear(Operands *operands)
{
	g_clear_pointer(&operands->words, g_ptr_array_unref);
}

void operands_join(Operands *operands)
{
	for (char **word = operands->after_dashes; word && *word; word++)
		g_ptr_array_add(operands->words, *word);
}

static void print_group(const OptionGroup *group)
{
	printf("\n%s:\n", group->title);
	for (const Option *option = group->options; option->name; option++) {
		int width = option->letter ? printf("  -%c, ", option->letter) : printf("      ");
		width += printf("--%s %s", option->name, option->value ? option->value : "");
		g_auto(GStrv) lines = g_strsplit(option->help, "\n", -1);
		for (char **line = lines; *line; line++, width = 0)
			printf("%*s%s\n", MAX(HELP_COLUMN - width, 0), "", *line);
	}
}

G_GNUC_NORETURN static void answer_general(const Option *option, const char *usage,
					   const OptionGroup *groups)
{
	if (option->letter == 'V') {
		puts("stackshot " STACKSHOT_VERSION);
	} else {
		fputs(usage, stdout);
		for (const OptionGroup *group = groups; group->options; group++)
			print_group(group);
		print_group(&general_group);
	}
	g_autoptr(GError) error = NULL;
	exit(finish_stream(stdout, &error) ? STATUS_OK : report_error(error, false));
}

static void add_entries(GArray *entries, const OptionGroup *group)
{
	for (const Option *option = group->options; option->name; option++) {
		int code = option->letter ? option->letter : FIRST_LONG_CODE + (int)entries->len;
		Entry entry = { option, group, code };
		g_array_append_val(entries, entry);
	}
}

static const Entry *entry_for(const GArray *entries, int code)
{
	for (guint i = 0; i < entries->len; i++)
		if (g_array_index(entries, Entry, i).code == code)
			return &g_array_index(entries, Entry, i);
	return NULL;
}

static bool refuse(const GArray *entries, const Operands *operands, const char *word,
		   GError **error)
{
	const Entry *entry = entry_for(entries, optopt);
	if (entry && entry->option->value)
		return fail_usage(error, "--%s needs a value: --%s %s", entry->option->name,
				  entry->option->name, entry->option->value);
	if (entry)
		return fail_usage(error, "--%s takes no value", entry->option->name);
	const char *remedy =
		operands->words->len ? "see --help, or put -- before a command" : "see --help";
	if (optopt)
		return fail_usage(error, "unknown option -%c; %s", optopt, remedy);
	return fail_usage(error, "unknown option %s; %s", word, remedy);
}

/* --slower-than is in two. */
static bool set_in_groups(const GArray *entries, const char *name, const char *value,
			  GError **error)
{
	for (guint i = 0; i < entries->len; i++) {
		const Entry *entry = &g_array_index(entries, Entry, i);
		if (g_str_equal(entry->option->name, name) &&
		    !entry->group->set(entry->group->target, name, value, error))
			return false;
	}
	return true;
}

bool parse_arguments(int argc, char **argv, const char *usage, const OptionGroup *groups,
		     Operands *operands, GError **error)
{
	g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(Entry));
	for (const OptionGroup *group = groups; group->options; group++)
		add_entries(entries, group);
	add_entries(entries, &general_group);

	/* "+" stops at each operand, and ":" keeps getopt from printing. */
	g_autoptr(GString) letters = g_string_new("+:");
	g_autofree struct option *table = g_new0(struct option, entries->len + 1);
	for (guint i = 0; i < entries->len; i++) {
		const Entry *entry = &g_array_index(entries, Entry, i);
		const Option *option = entry->option;
		table[i] =
			(struct option){ option->name, option->value != NULL, NULL, entry->code };
		if (option->letter)
			g_string_append_printf(letters, "%c%s", option->letter,
					       option->value ? ":" : "");
	}

	*operands = (Operands){ g_ptr_array_new() };
	for (optind = 1; optind < argc;) {
		const char *word = argv[optind];
		if (g_str_equal(word, "--")) {
			operands->after_dashes = argv + optind + 1;
			break;
		}
		int code = getopt_long(argc, argv, letters->str, table, NULL);
		if (code == -1) {
			g_ptr_array_add(operands->words, argv[optind++]);
			continue;
		}
		const Entry *entry = entry_for(entries, code);
		/* An abbreviation would stop working as soon as another option began like it. */
		bool abbreviated = entry && g_str_has_prefix(word, "--") &&
				   !g_str_has_prefix(word + 2, entry->option->name);
		if (abbreviated)
			return fail_usage(error, "unknown option %s; did you mean --%s?", word,
					  entry->option->name);
		if (!entry)
			return refuse(entries, operands, word, error);
		if (entry->group == &general_group)
			answer_general(entry->option, usage, groups);
		if (!set_in_groups(entries, entry->option->name,
				   entry->option->value ? optarg : NULL, error))
			return false;
	}
	return true;
}

bool take_target(RecordOptions *options, const Operands *operands, GError **error)
{
	if (operands->words->len) {
		const char *word = operands->words->pdata[0];
		if (options->launch.argv)
			return fail_usage(error, "unexpected '%s'; quote the whole command of -c",
					  word);
		if (options->core)
			return fail_usage(error,
					  "unexpected '%s'; a core names its own program, and "
					  "--sysroot says where else that is",
					  word);
		if (word[strspn(word, "0123456789")] == '\0')
			return fail_usage(
				error,
				"unexpected '%s'; to attach, use -p %s, or -p \"12 34\" for several",
				word, word);
		return fail_usage(error, "unexpected '%s'; to launch it, use -- %s, or see --help",
				  word, word);
	}
	if (operands->after_dashes && *operands->after_dashes) {
		if (options->launch.argv)
			return fail_usage(error, "give either -c or a command after --, not both");
		options->launch.argv = g_strdupv(operands->after_dashes);
	}
	if (!options->launch.argv && !attaches(options) && !options->core)
		return fail_usage(error,
				  "nothing to look at: give -p PID or -c COMMAND; see --help");
	return record_options_check(options, error);
}
