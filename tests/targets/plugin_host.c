/* plugin_host MODE SECONDS ROUNDS LIBRARY...: loads each library in turn, lets it work and unloads
 * it. MODE is "plain", "memfd" (loaded from a copy in memory) or "chroot" (into the working
 * directory, once the library is loaded). */
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

#include "target.h"

static void *load(const char *mode, const char *path)
{
	if (strcmp(mode, "memfd") != 0)
		return dlopen(path, RTLD_NOW);
	int copy = memfd_create("plugin", 0);
	sendfile(copy, open(path, O_RDONLY), NULL, INT_MAX);
	char copy_path[32];
	snprintf(copy_path, sizeof(copy_path), "/proc/self/fd/%d", copy);
	return dlopen(copy_path, RTLD_NOW);
}

NOINLINE void use(const char *mode, const char *path, double seconds)
{
	static void (*first_work)(double);
	void *library = load(mode, path);
	if (!library || (strcmp(mode, "chroot") == 0 && chroot(".") != 0))
		exit(1);
	void (*work)(double) = dlsym(library, "work");
	if (!first_work) {
		first_work = work;
		ready();
	} else if (work == first_work) {
		puts("same address");
	}
	work(seconds);
	dlclose(library);
}

int main(int argc, char **argv)
{
	for (long round = strtol(argv[3], NULL, 10); round > 0; round--)
		for (int i = 4; i < argc; i++)
			use(argv[1], argv[i], strtod(argv[2], NULL));
	return 0;
}
