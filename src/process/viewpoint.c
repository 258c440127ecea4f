#include "process/viewpoint.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <sys/stat.h>

#include "base/open_files.h"
#include "image/public_file.h"
#include "image/source_file.h"
#include "process/file_user.h"

/* A process that has been more users than this has nothing quoted. */
enum { MAX_USERS = 32 };

typedef struct {
	uint64_t mount_namespace, device, inode;
} RootId;

struct Viewpoint {
	GPtrArray *users; /* of GBytes */
	RootId root; /* zeros while unknown */
	bool shares_our_root;
	int root_fd, namespace_fd;
	GHashTable *kept; /* of Quote, by line and file: those from a root other than ours */
};

static atomic_uint held_roots;

static void kept_quote_free(void *data)
{
	Quote *quote = data;
	g_free((char *)quote->text);
	g_free((char *)quote->digest);
	g_free(quote);
}

Viewpoint *viewpoint_new(void)
{
	Viewpoint *viewpoint = g_new(Viewpoint, 1);
	*viewpoint = (Viewpoint){
		.users = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref),
		.root_fd = -1,
		.namespace_fd = -1,
		.kept = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, kept_quote_free),
	};
	return viewpoint;
}

void viewpoint_free(Viewpoint *viewpoint)
{
	viewpoint_release_root(viewpoint);
	g_ptr_array_unref(viewpoint->users);
	g_hash_table_unref(viewpoint->kept);
	g_free(viewpoint);
}

bool viewpoint_holds_root(const Viewpoint *viewpoint)
{
	return viewpoint->root_fd >= 0;
}

void viewpoint_release_root(Viewpoint *viewpoint)
{
	held_roots -= viewpoint_holds_root(viewpoint);
	close_descriptor(&viewpoint->root_fd);
	close_descriptor(&viewpoint->namespace_fd);
}

guint count_held_roots(void)
{
	return held_roots;
}

static bool identify_root(const char *root, const char *mount_namespace, RootId *id)
{
	struct stat folder, mounts;
	if (stat(root, &folder) != 0 || stat(mount_namespace, &mounts) != 0)
		return false;
	*id = (RootId){ mounts.st_ino, folder.st_dev, folder.st_ino };
	return true;
}

static bool same_root(RootId a, RootId b)
{
	return a.mount_namespace == b.mount_namespace && a.device == b.device && a.inode == b.inode;
}

static void update_root(Viewpoint *viewpoint, const Task *thread)
{
	g_autofree char *root = task_path(thread, "root"), *mounts = task_path(thread, "ns/mnt");
	RootId theirs, ours;
	if (!identify_root(root, mounts, &theirs) ||
	    !identify_root("/", "/proc/thread-self/ns/mnt", &ours))
		return;
	if (!same_root(theirs, viewpoint->root)) {
		viewpoint_release_root(viewpoint);
		g_hash_table_remove_all(viewpoint->kept);
		viewpoint->root = theirs;
		viewpoint->shares_our_root = same_root(theirs, ours);
	}
	if (viewpoint->shares_our_root || viewpoint_holds_root(viewpoint))
		return;
	viewpoint->root_fd = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (viewpoint->root_fd < 0)
		return;
	held_roots++;
	/* The end of a namespace takes the mounts under its root away. */
	viewpoint->namespace_fd = open(mounts, O_RDONLY | O_CLOEXEC);
}

void viewpoint_update(Viewpoint *viewpoint, const Task *thread)
{
	g_autoptr(GPtrArray) users = task_file_users(thread);
	for_each (GBytes, user, users)
		if (viewpoint->users->len <= MAX_USERS &&
		    !g_ptr_array_find_with_equal_func(viewpoint->users, user, g_bytes_equal,
						      NULL)) {
			g_ptr_array_add(viewpoint->users, g_bytes_ref(user));
			g_hash_table_remove_all(viewpoint->kept);
		}
	update_root(viewpoint, thread);
}

typedef struct {
	SourceFile *source;
	bool is_public, is_restricted;
} SeenFile;

struct Quoter {
	Profile *strings;
	GHashTable *files; /* of SeenFile, by GBytes: the root, the users and the path */
	size_t budget;
};

static void seen_file_free(void *file)
{
	source_file_free(((SeenFile *)file)->source);
	g_free(file);
}

Quoter *quoter_new(Profile *strings)
{
	Quoter *quoter = g_new(Quoter, 1);
	*quoter = (Quoter){ strings,
			    g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
						  (GDestroyNotify)g_bytes_unref, seen_file_free),
			    SOURCE_BUDGET_BYTES };
	return quoter;
}

void quoter_free(Quoter *quoter)
{
	g_hash_table_unref(quoter->files);
	g_free(quoter);
}

static int open_as_every_user(const Viewpoint *viewpoint, const char *path)
{
	/* Even in our own root, so that no link in /proc leads to what only we can reach. */
	auto_close int ours = viewpoint->shares_our_root ? open("/", O_PATH | O_CLOEXEC) : -1;
	int root_fd = viewpoint->shares_our_root ? ours : viewpoint->root_fd;
	errno = EACCES;
	if (root_fd < 0 || viewpoint->users->len > MAX_USERS)
		return -1;
	auto_close int found = -1;
	for_each (GBytes, user, viewpoint->users) {
		auto_close int earlier = steal_descriptor(&found);
		found = open_as_user(user, root_fd, path);
		if (found < 0 || (earlier >= 0 && !same_file(earlier, found)))
			return -1;
	}
	return steal_descriptor(&found);
}

static SeenFile see_file(Quoter *quoter, const Viewpoint *viewpoint, const char *file)
{
	g_autofree char *here = g_get_current_dir();
	g_autofree char *path =
		g_path_is_absolute(file) ? g_strdup(file) : g_build_filename(here, file, NULL);
	int fd = open_as_every_user(viewpoint, path), reason = fd < 0 ? errno : 0;
	auto_close int public = viewpoint->shares_our_root ? open_public_file(path, NULL) : -1;
	bool is_public = public >= 0;
	if (reason == EPERM && is_public)
		fd = steal_descriptor(&public);
	bool is_denied = fd < 0 && (reason == EACCES || reason == EPERM);
	return (SeenFile){ source_file_read(fd, &quoter->budget), is_public,
			   is_denied || !viewpoint->shares_our_root };
}

static const SeenFile *find_file(Quoter *quoter, const Viewpoint *viewpoint, const char *file)
{
	GString *text = g_string_new_len(file, (gssize)strlen(file) + 1);
	g_string_append_len(text, (const char *)&viewpoint->root, sizeof viewpoint->root);
	g_string_append_c(text, viewpoint_holds_root(viewpoint));
	for_each (GBytes, user, viewpoint->users)
		g_string_append_len(text, g_bytes_get_data(user, NULL), g_bytes_get_size(user));
	g_autoptr(GBytes) key = g_string_free_to_bytes(text);
	SeenFile *seen = g_hash_table_lookup(quoter->files, key);
	if (!seen) {
		seen = g_new(SeenFile, 1);
		*seen = see_file(quoter, viewpoint, file);
		g_hash_table_insert(quoter->files, g_steal_pointer(&key), seen);
	}
	return seen;
}

Quote quote_line(Quoter *quoter, Viewpoint *viewpoint, const char *file, uint32_t line)
{
	if (!file)
		return (Quote){ 0 };
	g_autofree char *place = g_strdup_printf("%u %s", line, file);
	Quote *quote = g_hash_table_lookup(viewpoint->kept, place);
	if (quote)
		return profile_intern_quote(quoter->strings, *quote);

	const SeenFile *seen = find_file(quoter, viewpoint, file);
	quote = g_new(Quote, 1);
	*quote = (Quote){ source_line(seen->source, line),
			  seen->is_public ? NULL : source_digest(seen->source, line),
			  seen->is_restricted };
	Quote interned = profile_intern_quote(quoter->strings, *quote);
	if (viewpoint_holds_root(viewpoint))
		g_hash_table_insert(viewpoint->kept, g_steal_pointer(&place), quote);
	else
		kept_quote_free(quote);
	return interned;
}
