/* main -> generated code -> leaf. After "ready" it prints the line that a perf map would have.
 * With "publishes" it writes that map; with "renames" it also adds a line later, and soon ends. */
#include <string.h>
#include <sys/mman.h>

#include "target.h"

static double seconds = LIFETIME_SECONDS;

NOINLINE void leaf(void)
{
	spin_for(seconds);
}

static void publish(const void *code, size_t size, const char *name)
{
	static const char *mode = "w";
	char path[32];
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	FILE *map = fopen(path, mode);
	fprintf(map, "%p %zx %s\n", code, size, name);
	fclose(map);
	mode = "a";
}

int main(int argc, char **argv)
{
	/* push %rbp; mov %rsp, %rbp; call *%rdi; a jump, so that it is no trampoline; pop %rbp; ret
	 */
	static const char code[] = "\x55\x48\x89\xe5\xff\xd7\xeb\x00\x5d\xc3";
	void *page = mmap(NULL, sizeof(code), PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	void (*generated)(void (*)(void)) = memcpy(page, code, sizeof(code));
	if (argc > 1)
		publish(page, sizeof(code), "generated");
	ready();
	printf("%p %zx generated\n", page, sizeof(code));
	fflush(stdout);
	if (argc > 1 && strcmp(argv[1], "renames") == 0) {
		seconds = 0.3;
		generated(leaf);
		publish(page, sizeof(code), "renamed");
	}
	generated(leaf);
	return 0;
}
