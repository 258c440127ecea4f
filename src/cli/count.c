#include "cli/cli.h"

int command_count(int argc, char **argv)
{
	fputs("stackshot: count is not built yet\n", stderr);
	return STATUS_FAILED;
}
