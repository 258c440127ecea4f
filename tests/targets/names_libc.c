/* Spends its time in one of libc's functions, which argv[1] names. */
#include <string.h>

#include "target.h"

static char text[1 << 20];

int main(int argc, char **argv)
{
	memset(text, 'a', sizeof text - 1);
	ready();
	if (argc > 1 && strcmp(argv[1], "read") == 0)
		return read(STDIN_FILENO, text, 1) < 0;
	while (strlen(text) > 1)
		KEEP_FRAME();
	return 0;
}
