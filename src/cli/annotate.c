#include "cli/cli.h"

int command_annotate(int argc, char **argv)
{
	fputs("stackshot: annotate is not built yet\n", stderr);
	return STATUS_FAILED;
}
