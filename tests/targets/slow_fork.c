/* Forks twenty times with 1 GiB in small pages, so that each fork outlasts many shots. */
#include <sys/mman.h>
#include <sys/wait.h>

#include "target.h"

enum { BYTES = 1 << 30, FORKS = 20 };

int main(void)
{
	char *memory =
		mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	madvise(memory, BYTES, MADV_NOHUGEPAGE);
	for (long i = 0; i < BYTES; i += 4096)
		memory[i] = 1;
	ready();
	getchar();
	for (int i = 0; i < FORKS; i++) {
		if (fork() == 0)
			_exit(0);
		wait(NULL);
	}
	puts("finished");
	return 0;
}
