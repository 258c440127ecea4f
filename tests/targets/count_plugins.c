/* With -DPLUGIN, a library. Otherwise it loads, calls and unloads each library that it is given. */
#include <dlfcn.h>

#include "target.h"

#ifdef PLUGIN

static volatile int sink;

NOINLINE void plugin_work(void)
{
#pragma GCC unroll 1
	for (int i = 0; i < PLUGIN; i++)
		sink = i;
}

__attribute__((constructor)) static void plugin_start(void)
{
	sink = 1;
}

#else

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		void *library = dlopen(argv[i], RTLD_NOW);
		if (!library)
			return 1;
		void (*work)(void) = dlsym(library, "plugin_work");
		for (int call = 0; call < 5; call++)
			work();
		dlclose(library);
	}
	return 0;
}

#endif
