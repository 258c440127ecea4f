#include "cli/cli.h"

int command_top(int argc, char **argv)
{
	fputs("stackshot: top is not built yet\n", stderr);
	return STATUS_FAILED;
}
