#include "cli/cli.h"

static const struct {
	const char *name;
	int (*run)(int argc, char **argv);
} commands[] = {
	{ "top", command_top },	  { "report", command_report }, { "annotate", command_annotate },
	{ "diff", command_diff }, { "count", command_count },	{ "probes", command_probes },
};

int main(int argc, char **argv)
{
	/* A report on standard error should not be torn apart by a launched program's output. */
	setvbuf(stderr, NULL, _IOLBF, 0);
	for (size_t i = 0; argc > 1 && i < G_N_ELEMENTS(commands); i++)
		if (g_str_equal(argv[1], commands[i].name))
			return commands[i].run(argc - 1, argv + 1);
	return command_sample(argc, argv);
}
