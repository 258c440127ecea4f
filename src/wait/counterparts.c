#include "wait/counterparts.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "process/descriptor.h"

#define SHORTEST_LIST_LIFETIME_NS (100 * NS_PER_MS)
/* More are a pool, of which no one is to blame. */
enum { MOST_SHARERS = 8 };

static bool is_other_end(const Wait *wait, const Opener *opener)
{
	return wait->lead.kind != LEAD_PIPE ||
	       (wait->resource.is_for_writing ? opener->reads : opener->writes);
}

static bool contains(const GArray *pids, pid_t pid)
{
	for (guint i = 0; i < pids->len; i++)
		if (g_array_index(pids, pid_t, i) == pid)
			return true;
	return false;
}

/* A shell and its command share their descriptors, and the chain goes on from one to the other. */
static pid_t only_eldest(const GArray *pids)
{
	if (pids->len == 1)
		return g_array_index(pids, pid_t, 0);
	pid_t eldest = 0;
	for (guint i = 0; i < pids->len && pids->len <= MOST_SHARERS; i++) {
		TaskStat stat;
		pid_t pid = g_array_index(pids, pid_t, i);
		if (!read_process_stat(pid, &stat) || contains(pids, stat.ppid))
			continue;
		if (eldest)
			return 0;
		eldest = pid;
	}
	return eldest;
}

Counterpart find_other_end(Openers *openers, const Wait *wait, pid_t waiter, bool has_lasted)
{
	OpenerList *list = openers_of(openers, wait->lead.link);
	g_autoptr(GArray) others = g_array_new(FALSE, FALSE, sizeof(pid_t));
	bool has_it_too = false;
	for (guint i = list->all->len; i-- > 0 && others->len <= MOST_SHARERS;) {
		Opener opener = g_array_index(list->all, Opener, i);
		if (!is_other_end(wait, &opener) || contains(others, opener.pid) ||
		    !opener_confirm(list, i, wait->lead.link))
			continue;
		has_it_too |= opener.pid == waiter;
		if (opener.pid != waiter)
			g_array_append_val(others, opener.pid);
	}
	/* That is how a loop wakes itself, and its children have merely inherited the pipe. */
	if (has_it_too && wait->kind == WAIT_POLL && wait->lead.kind == LEAD_PIPE)
		return (Counterpart){ 0 };

	Counterpart found = { others->len ? only_eldest(others) : has_it_too ? waiter : 0 };
	if (found.pid)
		openers_note_useful(openers, found.pid);
	bool is_found = others->len || has_it_too;
	if (is_found && !has_lasted)
		return found;
	int64_t since_ns = list->used_ns -
			   MAX((list->used_ns - list->asked_ns) / 2, SHORTEST_LIST_LIFETIME_NS);
	found.is_pending =
		!(is_found || openers_are_searched(openers, list, REACH_NEAR, since_ns)) ||
		!openers_are_searched(openers, list, REACH_ALL, since_ns);
	found.is_alone = others->len == 1 && !has_it_too &&
			 openers_are_searched(openers, list, REACH_ALL, 0);
	return found;
}

typedef struct {
	unsigned number;
	bool is_waiter;
	pid_t pid;
	uint64_t inode;
	FileLock lock;
} LockLine;

/* "1: -> POSIX  ADVISORY  WRITE 812 fe:00:4321 0 EOF" */
static bool parse_lock_line(const char *line, LockLine *parsed)
{
	char kind[16], access[16], last[24];
	int skipped = 0;
	if (sscanf(line, "%u: %n", &parsed->number, &skipped) != 1 || !skipped)
		return false;
	parsed->is_waiter = g_str_has_prefix(line + skipped, "->");
	if (sscanf(line + skipped + (parsed->is_waiter ? strlen("->") : 0),
		   "%15s %*s %15s %d %*x:%*x:%" SCNu64 " %" SCNu64 " %23s", kind, access,
		   &parsed->pid, &parsed->inode, &parsed->lock.first, last) != 6)
		return false;
	parsed->lock.is_flock = g_str_equal(kind, "FLOCK");
	parsed->lock.is_shared = g_str_equal(access, "READ");
	parsed->lock.last = g_ascii_isdigit(*last) ? g_ascii_strtoull(last, NULL, 10) : UINT64_MAX;
	return parsed->lock.is_flock || g_str_equal(kind, "POSIX") || g_str_equal(kind, "OFDLCK");
}

bool parse_conflicting_lock(const char *text, const FileLock *wanted, pid_t *locker)
{
	g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
	for (char **line = lines; *line; line++) {
		LockLine held;
		if (!g_str_has_prefix(*line, "lock:") ||
		    !parse_lock_line(*line + strlen("lock:"), &held))
			continue;
		if (held.lock.is_flock == wanted->is_flock &&
		    !(held.lock.is_shared && wanted->is_shared) &&
		    held.lock.first <= wanted->last && wanted->first <= held.lock.last) {
			*locker = MAX(held.pid, 0);
			return true;
		}
	}
	return false;
}

pid_t parse_listed_holder(const char *text, pid_t waiter, uint64_t inode)
{
	g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
	LockLine held = { 0 };
	for (char **line = lines; *line; line++) {
		LockLine parsed;
		if (!parse_lock_line(*line, &parsed))
			continue;
		if (!parsed.is_waiter)
			held = parsed;
		else if (parsed.pid == waiter && parsed.inode == inode &&
			 parsed.number == held.number)
			return MAX(held.pid, 0);
	}
	return 0;
}

static bool holds_lock(const Opener *opener, const Wait *wait, pid_t waiter, pid_t *locker)
{
	Task task = task_of(opener->pid, opener->pid);
	g_autofree char *text = descriptor_info(&task, &(Descriptor){ opener->fd });
	/* A process's own record locks never stand in its way. */
	return text && parse_conflicting_lock(text, &wait->lead.lock, locker) &&
	       (wait->lead.lock.is_flock || *locker != waiter);
}

Counterpart find_lock_holder(Openers *openers, const Wait *wait, pid_t waiter, int64_t since_ns)
{
	OpenerList *list = openers_of(openers, wait->lead.link);
	Counterpart found = { 0 };
	/* Children inherit a lock with its descriptor, so the one that took it is preferred. */
	for (guint i = list->all->len; i-- > 0;) {
		Opener opener = g_array_index(list->all, Opener, i);
		pid_t locker;
		if (!holds_lock(&opener, wait, waiter, &locker)) {
			if (kill(opener.pid, 0) && errno == ESRCH)
				g_array_remove_index(list->all, i);
			continue;
		}
		if (!opener_confirm(list, i, wait->lead.link))
			continue;
		if (!found.pid || found.pid == waiter || locker == opener.pid)
			found = (Counterpart){ opener.pid, true };
		if (locker == opener.pid) {
			/* So that it is tried first the next time. */
			g_array_append_val(g_array_remove_index(list->all, i), opener);
			break;
		}
	}
	if (found.pid)
		openers_note_useful(openers, found.pid);
	else
		found.is_pending = !openers_are_searched(openers, list, REACH_NEAR, since_ns) ||
				   !openers_are_searched(openers, list, REACH_ALL, since_ns);
	return found;
}
