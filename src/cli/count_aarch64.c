#include "arch/machine.h"
#include "cli/cli.h"

int command_count(int argc, char **argv)
{
	g_autoptr(GError) error = NULL;
	fail(&error, "count does not work on " MACHINE_TITLE "; `stackshot annotate` shows the "
		     "time of each instruction, and callgrind counts them");
	return report_error(error, true);
}
