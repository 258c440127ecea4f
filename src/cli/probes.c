#include "cli/cli.h"

int command_probes(int argc, char **argv)
{
	fputs("stackshot: probes is not built yet\n", stderr);
	return STATUS_FAILED;
}
