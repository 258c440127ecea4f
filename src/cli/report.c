#include "cli/cli.h"

int command_report(int argc, char **argv)
{
	fputs("stackshot: report is not built yet\n", stderr);
	return STATUS_FAILED;
}
