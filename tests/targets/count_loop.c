/* Built with -O0, every count of which is plain to see. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{ /* ENTRY */
	int i;
	for (i = 0; i < 100; i++) /* LOOP */
		getpid(); /* BODY */
	puts("done");
	return argc - 1; /* EXIT */
}
