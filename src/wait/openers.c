#include "wait/openers.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { USEFUL_PROCESSES = 16, LISTS_BEFORE_PRUNING = 4096 };
#define UNUSED_LIST_NS (10 * NS_PER_S)

typedef struct {
	bool is_ordered;
	int64_t began_ns, last_complete_began_ns;
	GArray *pids; /* those that are left; NULL between searches */
	DIR *descriptors; /* of the last of them, once it is begun */
} Search;

struct Openers {
	GHashTable *lists; /* by link */
	guint prune_at;
	Search searches[REACH_COUNT];
	Reach last_reach; /* they take turns, so that neither starves */
	pid_t useful[USEFUL_PROCESSES];
	guint next_useful;
};

static void list_free(void *list)
{
	g_array_unref(((OpenerList *)list)->all);
	g_free(list);
}

Openers *openers_new(void)
{
	Openers *openers = g_new0(Openers, 1);
	openers->lists = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, list_free);
	openers->prune_at = LISTS_BEFORE_PRUNING;
	return openers;
}

void openers_free(Openers *openers)
{
	for (Reach reach = 0; reach < REACH_COUNT; reach++) {
		g_clear_pointer(&openers->searches[reach].pids, g_array_unref);
		g_clear_pointer(&openers->searches[reach].descriptors, closedir);
	}
	g_hash_table_unref(openers->lists);
	g_free(openers);
}

static gboolean is_unused(void *link, void *list, void *current_ns)
{
	return *(int64_t *)current_ns - ((OpenerList *)list)->used_ns > UNUSED_LIST_NS;
}

OpenerList *openers_of(Openers *openers, const char *link)
{
	int64_t current_ns = now_ns();
	if (g_hash_table_size(openers->lists) >= openers->prune_at) {
		g_hash_table_foreach_remove(openers->lists, is_unused, &current_ns);
		openers->prune_at = g_hash_table_size(openers->lists) + LISTS_BEFORE_PRUNING;
	}
	OpenerList *list = g_hash_table_lookup(openers->lists, link);
	if (!list) {
		list = g_new(OpenerList, 1);
		*list = (OpenerList){ g_array_new(FALSE, FALSE, sizeof(Opener)), current_ns };
		g_hash_table_insert(openers->lists, g_strdup(link), list);
	}
	list->used_ns = current_ns;
	return list;
}

bool openers_are_searched(Openers *openers, const OpenerList *list, Reach reach, int64_t since_ns)
{
	since_ns = MAX(since_ns, list->asked_ns);
	for (Reach wider = reach; wider < REACH_COUNT; wider++)
		if (openers->searches[wider].last_complete_began_ns >= since_ns)
			return true;
	Search *search = &openers->searches[reach];
	search->is_ordered |= search->began_ns < since_ns;
	return false;
}

bool opener_confirm(OpenerList *list, guint index, const char *link)
{
	const Opener *opener = &g_array_index(list->all, Opener, index);
	Task task = task_of(opener->pid, opener->pid);
	g_autofree char *target = task_descriptor_target(&task, opener->fd);
	if (g_strcmp0(target, link) == 0)
		return true;
	g_array_remove_index(list->all, index);
	list->asked_ns = now_ns();
	return false;
}

void openers_note_useful(Openers *openers, pid_t pid)
{
	for (guint i = 0; i < USEFUL_PROCESSES; i++)
		if (openers->useful[i] == pid)
			return;
	openers->useful[openers->next_useful++ % USEFUL_PROCESSES] = pid;
}

static bool has_work(const Search *search)
{
	return search->is_ordered || search->pids;
}

bool openers_have_orders(const Openers *openers)
{
	return has_work(&openers->searches[REACH_NEAR]) || has_work(&openers->searches[REACH_ALL]);
}

static GArray *list_near_processes(const Openers *openers, GHashTable *watched)
{
	GArray *pids = g_array_new(FALSE, FALSE, sizeof(pid_t));
	GHashTableIter each;
	g_hash_table_iter_init(&each, watched);
	for (void *key; g_hash_table_iter_next(&each, &key, NULL);)
		g_array_append_vals(pids, &(pid_t){ GPOINTER_TO_INT(key) }, 1);
	for (guint i = 0; i < USEFUL_PROCESSES && openers->useful[i]; i++)
		if (!g_hash_table_contains(watched, GINT_TO_POINTER(openers->useful[i])))
			g_array_append_val(pids, openers->useful[i]);
	return pids;
}

static void note_descriptor(Openers *openers, pid_t pid, int folder, const char *name)
{
	char link[PATH_MAX];
	ssize_t size = readlinkat(folder, name, link, sizeof link - 1);
	link[MAX(size, 0)] = '\0';
	OpenerList *list = g_hash_table_lookup(openers->lists, link);
	/* The link's own mode is that in which it was opened. */
	struct stat status;
	if (!list || fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW))
		return;
	Opener found = { pid, atoi(name), status.st_mode & S_IRUSR, status.st_mode & S_IWUSR };
	for (guint i = 0; i < list->all->len; i++) {
		Opener *known = &g_array_index(list->all, Opener, i);
		if (known->pid == pid && known->fd == found.fd) {
			*known = found;
			return;
		}
	}
	g_array_append_val(list->all, found);
}

static void take_step(Openers *openers, Search *search)
{
	pid_t pid = g_array_index(search->pids, pid_t, search->pids->len - 1);
	if (!search->descriptors && pid != getpid()) {
		g_autofree char *path = g_strdup_printf("/proc/%d/fd", pid);
		search->descriptors = opendir(path);
	}
	const struct dirent *entry = search->descriptors ? readdir(search->descriptors) : NULL;
	if (!entry) {
		g_clear_pointer(&search->descriptors, closedir);
		g_array_set_size(search->pids, search->pids->len - 1);
	} else if (*entry->d_name != '.') {
		note_descriptor(openers, pid, dirfd(search->descriptors), entry->d_name);
	}
}

bool openers_search(Openers *openers, GHashTable *watched, int64_t until_ns)
{
	bool is_near =
		has_work(&openers->searches[REACH_NEAR]) &&
		!(openers->last_reach == REACH_NEAR && has_work(&openers->searches[REACH_ALL]));
	Reach reach = openers->last_reach = is_near ? REACH_NEAR : REACH_ALL;
	Search *search = &openers->searches[reach];
	if (!has_work(search))
		return false;
	if (!search->pids) {
		search->is_ordered = false;
		search->began_ns = now_ns();
		search->pids = reach == REACH_ALL ? list_processes()
						  : list_near_processes(openers, watched);
	}
	while (search->pids->len && now_ns() < until_ns)
		take_step(openers, search);
	if (search->pids->len)
		return false;
	g_clear_pointer(&search->pids, g_array_unref);
	search->last_complete_began_ns = search->began_ns;
	return true;
}
