#include "image/debuginfod.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <sys/auxv.h>

typedef struct {
	void *(*begin)(void);
	int (*find_debuginfo)(void *client, const unsigned char *id, int id_size, char **path);
	void (*end)(void *client);
} Library;

static bool load_library(Library *library, GError **error)
{
	/* A static program has no dynamic linker, and a second libc is not safe to load. */
	if (!getauxval(AT_BASE))
		return fail(error, "a statically linked stackshot cannot load libdebuginfod; "
				   "download with debuginfod-find and use --debug-dir");
	void *handle = dlopen("libdebuginfod.so.1", RTLD_LAZY);
	if (handle)
		*library = (Library){ dlsym(handle, "debuginfod_begin"),
				      dlsym(handle, "debuginfod_find_debuginfo"),
				      dlsym(handle, "debuginfod_end") };
	if (!handle || !library->begin || !library->find_debuginfo || !library->end)
		return fail(error, "libdebuginfod.so.1 cannot be loaded; install libdebuginfod1 "
				   "(Debian, Ubuntu) or elfutils-debuginfod-client (Fedora)");
	return true;
}

static bool fetch(const char *build_id, Image **file, GError **error)
{
	const char *servers = g_getenv("DEBUGINFOD_URLS");
	if (!servers || !*servers)
		return fail(error, "DEBUGINFOD_URLS is not set; set it to the address of your "
				   "distribution's server");
	Library library;
	if (!load_library(&library, error))
		return false;
	void *client = library.begin();
	if (!client)
		return fail(error, "libdebuginfod could not start");
	char *path = NULL;
	int fd = library.find_debuginfo(client, (const unsigned char *)build_id, 0, &path);
	library.end(client);
	if (fd >= 0)
		*file = image_open(fd, path, -1, NULL);
	free(path);
	if (fd >= 0 || fd == -ENOENT)
		return true;
	errno = -fd;
	return fail_with_errno(error, "the request to the servers in DEBUGINFOD_URLS failed");
}

Image *debuginfod_fetch(const char *build_id, GError **error)
{
	Image *file = NULL;
	fetch(build_id, &file, error);
	return file;
}
