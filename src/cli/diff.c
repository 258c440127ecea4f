#include "cli/cli.h"

int command_diff(int argc, char **argv)
{
	fputs("stackshot: diff is not built yet\n", stderr);
	return STATUS_FAILED;
}
