#include "image/public_file.h"

#include <fcntl.h>
#include <linux/posix_acl_xattr.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "base/open_files.h"
#include "image/open_file.h"

enum { MAX_ACL_ENTRIES = 64 };

/* `right` is S_IROTH or S_IXOTH. A group or an ACL's entry can have less than the others have. */
static bool everyone_has(int fd, mode_t right)
{
	struct stat status;
	mode_t for_all = right | right << 3;
	if (fstat(fd, &status) != 0 || S_ISLNK(status.st_mode) ||
	    (status.st_mode & for_all) != for_all)
		return false;
	struct {
		struct posix_acl_xattr_header header;
		struct posix_acl_xattr_entry entries[MAX_ACL_ENTRIES];
	} acl;
	g_autofree char *path = descriptor_path(fd);
	ssize_t size = getxattr(path, "system.posix_acl_access", &acl, sizeof acl);
	if (size < 0)
		return errno == ENODATA || errno == ENOTSUP;
	for (size_t i = 0; i < size / sizeof *acl.entries; i++)
		if (!(GUINT16_FROM_LE(acl.entries[i].e_perm) & right))
			return false;
	return true;
}

/* How many folders, from the root down, lead to `folder` and are it; 0 unless `path` is in it. */
static guint exempt_folders(const char *path, const char *folder)
{
	if (!folder || !g_str_has_prefix(path, folder) || path[strlen(folder)] != '/')
		return 0;
	g_auto(GStrv) parts = g_strsplit(folder, "/", -1);
	return g_strv_length(parts);
}

/* Each step is judged by its descriptor and follows no link, so nothing can be swapped in. */
int open_public_file(const char *path, const char *folder)
{
	g_autofree char *real = realpath(path, NULL);
	if (!real)
		return -1;
	guint exempt = exempt_folders(real, folder);
	g_auto(GStrv) parts = g_strsplit(real + 1, "/", -1);
	auto_close int place = open("/", O_PATH | O_CLOEXEC);
	for (guint i = 0; parts[i]; i++) {
		auto_close int parent = steal_descriptor(&place);
		if (i >= exempt && !everyone_has(parent, S_IXOTH))
			return -1;
		place = openat(parent, parts[i], O_PATH | O_NOFOLLOW | O_CLOEXEC);
	}
	/* The text of a link such as /proc/1/root can lead elsewhere than the link does. */
	auto_close int named = open(path, O_PATH | O_CLOEXEC);
	g_autofree char *found = descriptor_path(place);
	return same_file(named, place) && everyone_has(place, S_IROTH)
		       ? open_regular_file(-1, found)
		       : -1;
}
