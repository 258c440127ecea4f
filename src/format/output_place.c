#include "format/output_place.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

enum { MAX_LINKS = 40 };

typedef struct {
	OutputPlace *place;
	GString *rest; /* of the path */
	uid_t link_owners[MAX_LINKS];
	int links;
} PathWalk;

void output_place_clear(OutputPlace *place)
{
	close_descriptor(&place->folder_fd);
	close_descriptor(&place->fd);
	g_clear_pointer(&place->name, g_free);
}

static bool open_name(OutputPlace *place, int flags)
{
	close_descriptor(&place->fd);
	place->fd = openat(place->folder_fd, place->name, O_PATH | O_CLOEXEC | flags);
	return place->fd >= 0 && fstat(place->fd, &place->status) == 0;
}

/* The name of the root is "/". */
static void take_name(PathWalk *walk)
{
	const char *rest = walk->rest->str;
	size_t length = *rest == '/' ? 1 : strcspn(rest, "/");
	g_free(walk->place->name);
	walk->place->name = g_strndup(rest, length);
	g_string_erase(walk->rest, 0, (gssize)(length + strspn(rest + length, "/")));
}

static bool follow_link(PathWalk *walk)
{
	OutputPlace *place = walk->place;
	char text[PATH_MAX];
	ssize_t size = readlinkat(place->fd, "", text, sizeof text);
	struct statfs file_system;
	if (size < 0 || fstatfs(place->fd, &file_system) != 0)
		return false;
	errno = ELOOP;
	if (walk->links == MAX_LINKS)
		return false;
	bool is_kernels = file_system.f_type == PROC_SUPER_MAGIC;
	walk->link_owners[walk->links++] = is_kernels ? 0 : place->status.st_uid;
	/* Of the links in /proc, only one to a file leads where its text says. */
	if (is_kernels && (!open_name(place, 0) || !S_ISREG(place->status.st_mode)))
		return place->fd >= 0;
	if (walk->rest->len)
		g_string_prepend_c(walk->rest, '/');
	g_string_prepend_len(walk->rest, text, size);
	close_descriptor(&place->fd);
	return true;
}

static bool walk_path(PathWalk *walk)
{
	OutputPlace *place = walk->place;
	while (walk->rest->len) {
		if (place->fd >= 0) {
			close_descriptor(&place->folder_fd);
			place->folder_fd = steal_descriptor(&place->fd);
		}
		take_name(walk);
		if (!open_name(place, O_NOFOLLOW))
			return errno == ENOENT && !walk->rest->len;
		if (S_ISLNK(place->status.st_mode) && !follow_link(walk))
			return false;
	}
	return true;
}

static bool links_are_harmless(const PathWalk *walk)
{
	const OutputPlace *place = walk->place;
	struct stat end;
	if (fstat(place->fd >= 0 ? place->fd : place->folder_fd, &end) != 0)
		return false;
	errno = EXDEV;
	for (int i = 0; geteuid() == 0 && i < walk->links; i++)
		if (walk->link_owners[i] != 0 && walk->link_owners[i] != end.st_uid &&
		    !(end.st_mode & S_IWOTH))
			return false;
	return true;
}

bool output_place_find(const char *path, OutputPlace *place)
{
	g_autoptr(GString) rest = g_string_new(path);
	PathWalk walk = { place, rest };
	place->folder_fd = open(".", O_PATH | O_CLOEXEC);
	errno = ENOENT;
	return *path && walk_path(&walk) && links_are_harmless(&walk);
}
