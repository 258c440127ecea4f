/* With -DPLUGIN, a library. Without, a program that loads each library that it is given, calls
 * it for a while and unloads it. With "late" first, it starts a thread and waits for a line. */
#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

#include "target.h"

#ifdef PLUGIN
NOINLINE void PLUGIN(void)
{
	usleep(4000);
	KEEP_FRAME();
}

void (*const serve)(void) = PLUGIN;
#else
static void *nothing(void *unused)
{
	return NULL;
}

int main(int argc, char **argv)
{
	int first = 1, calls = 20;
	pthread_t thread;
	alarm(LIFETIME_SECONDS);
	if (!strcmp(argv[1], "late")) {
		pthread_create(&thread, NULL, nothing, NULL);
		pthread_join(thread, NULL);
		ready();
		getchar();
		first++;
		calls = 60;
	}
	for (int i = first; i < argc; i++) {
		void *library = dlopen(argv[i], RTLD_NOW);
		void (*const *serve)(void) = dlsym(library, "serve");
		for (int call = 0; call < calls; call++)
			(*serve)();
		dlclose(library);
	}
	return 0;
}
#endif
