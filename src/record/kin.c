/* To become a subreaper would find every orphan, but a daemon would see another parent than it
 * expects. So an orphan is known by what it has inherited. */
#include "record/sampler.h"

#include <unistd.h>

#include "record/warnings.h"

enum { SEARCH_ONE_PART_IN = 200 };
#define SHORTEST_SEARCH_GAP_NS (10 * NS_PER_MS)
/* By then a daemon has left its parent and its session, and runs its own program. */
#define SETTLING_NS (100 * NS_PER_MS)

typedef struct {
	pid_t pid;
	int64_t listed_ns;
} Newcomer;

/* Returns those that are new. */
static GArray *list_anew(Kin *kin)
{
	g_autoptr(GHashTable) before = g_steal_pointer(&kin->listed);
	g_autoptr(GArray) pids = list_processes();
	GArray *added = g_array_new(FALSE, FALSE, sizeof(pid_t));
	kin->listed = g_hash_table_new(NULL, NULL);
	for (guint i = 0; i < pids->len; i++) {
		pid_t pid = g_array_index(pids, pid_t, i);
		g_hash_table_add(kin->listed, GINT_TO_POINTER(pid));
		if (!before || !g_hash_table_contains(before, GINT_TO_POINTER(pid)))
			g_array_append_val(added, pid);
	}
	return added;
}

void kin_init(Kin *kin, bool follows_children)
{
	*kin = (Kin){ .newcomers = g_array_new(FALSE, FALSE, sizeof(Newcomer)) };
	if (!follows_children)
		return;
	/* Where the kernel lists no children, those that exist already are found by searching. */
	g_auto(Task) self = task_of(getpid(), getpid());
	g_autofree char *children = task_read_file(&self, "children", NULL);
	if (children)
		g_array_unref(list_anew(kin));
}

void kin_clear(Kin *kin)
{
	g_clear_pointer(&kin->listed, g_hash_table_unref);
	g_array_unref(kin->newcomers);
}

void kin_note_reuse(Kin *kin, pid_t pid)
{
	if (kin->listed)
		g_hash_table_remove(kin->listed, GINT_TO_POINTER(pid));
}

void watch_children_of(WatchedThread *thread)
{
	WatchedProcess *parent = thread->process;
	g_autoptr(GArray) children = task_list_children(&thread->task);
	parent->setting.has_tentative_child = false;
	for (guint i = 0; i < children->len; i++) {
		pid_t pid = g_array_index(children, pid_t, i);
		WatchedProcess *known = sampler_find(parent->sampler, pid);
		if (known)
			setting_confirm(known, thread);
		WatchedProcess *child = sampler_watch(parent->sampler, pid);
		if (!child)
			continue;
		setting_inherit(child, thread);
		glimpse_program(child, &parent->program);
		greet_newborns(parent, child, 0);
	}
}

/* A thread that has not run has not forked. */
void watch_children(WatchedProcess *process)
{
	bool were_looked_at = process->sampler->options->method != METHOD_PAUSE_ALL;
	for_each (WatchedThread, thread, process->threads.all)
		if ((!were_looked_at || thread->looking.ran_since_last_shot ||
		     process->setting.has_tentative_child) &&
		    !thread->life.is_gone)
			watch_children_of(thread);
}

static bool have_same_layout(const ProgramMark *a, const ProgramMark *b)
{
	return a->stack_start && a->stack_start == b->stack_start && a->code_start == b->code_start;
}

/* Each exec draws a layout at random, and a fork keeps it. An attached process that is itself a
 * fork shares it with its siblings. */
static bool is_fork_of_watched(const Sampler *sampler, const TaskStat *stat)
{
	for_each (WatchedProcess, process, sampler->processes) {
		const ProgramMark *mark = &process->program.mark;
		if (have_same_layout(mark, &stat->program) &&
		    (sampler->options->launch.argv || !mark->forked_without_exec))
			return true;
	}
	return false;
}

/* The group that a shell has made for us also holds our neighbours in a pipeline. */
static bool is_left_in_our_job(const Sampler *sampler, const TaskStat *stat, const TaskStat *parent)
{
	return sampler->options->launch.argv && stat->group == getpid() &&
	       parent->group != getpid() && stat->ppid != getppid();
}

static bool is_descendant(const Sampler *sampler, pid_t pid)
{
	TaskStat stat, parent = { 0 };
	if (sampler_find(sampler, pid) || pid == getpid() || !read_process_stat(pid, &stat) ||
	    stat.ppid == getpid()) /* one that writes our outputs */
		return false;
	if (sampler_find(sampler, stat.ppid) || sampler_find(sampler, stat.session))
		return true;
	read_process_stat(stat.ppid, &parent);
	bool is_orphaned_fork = stat.program.forked_without_exec &&
				!have_same_layout(&stat.program, &parent.program);
	return (is_orphaned_fork && is_fork_of_watched(sampler, &stat)) ||
	       is_left_in_our_job(sampler, &stat, &parent);
}

static bool has_our_environment(pid_t pid)
{
	static const char *const set_by_shells[] = { "_=*", "SHLVL=*", "PWD=*", "OLDPWD=*", NULL };
	g_auto(GStrv) theirs = read_environment(pid);
	for (char **ours = environ; *ours; ours++)
		if (!matches_any(set_by_shells, *ours) &&
		    !g_strv_contains((const char *const *)theirs, *ours))
			return false;
	return *environ && *theirs;
}

/* Another job of the same shell has that environment too, so this is no reason to trace it. */
static void warn_if_likely_orphan(Sampler *sampler, pid_t pid)
{
	TaskStat stat, parent;
	if (sampler_find(sampler, pid) || pid == getpid() || !read_process_stat(pid, &stat) ||
	    stat.ppid == getppid() || stat.ppid == getpid() ||
	    !read_process_stat(stat.ppid, &parent))
		return;
	if ((stat.ppid == 1 || parent.session != stat.session) && has_our_environment(pid))
		sampler_warn(sampler, WARNING_UNCLAIMED_ORPHAN,
			     "%s (pid %d) may be a daemon that the program started, and was not "
			     "sampled; keep it in the foreground, or attach to it with -p",
			     stat.name, pid);
}

static void review_newcomers(Sampler *sampler, const GArray *added)
{
	GArray *newcomers = sampler->kin.newcomers;
	guint settled = 0;
	for (; settled < newcomers->len; settled++) {
		const Newcomer *newcomer = &g_array_index(newcomers, Newcomer, settled);
		if (sampler->shot_ns - newcomer->listed_ns < SETTLING_NS)
			break;
		warn_if_likely_orphan(sampler, newcomer->pid);
	}
	g_array_remove_range(newcomers, 0, settled);
	for (guint i = 0; i < added->len; i++) {
		Newcomer newcomer = { g_array_index(added, pid_t, i), sampler->shot_ns };
		g_array_append_val(newcomers, newcomer);
	}
}

void watch_unlisted_kin(Sampler *sampler)
{
	Kin *kin = &sampler->kin;
	if (sampler->shot_ns < kin->may_search_ns)
		return;
	int64_t began_ns = cpu_time_ns();
	/* The first search reads every process, so it says nothing of what the next will cost. */
	bool is_first = !kin->listed;
	g_autoptr(GArray) added = list_anew(kin);
	/* Again, since a child can have a lower pid than its parent. */
	for (guint known = 0; known != sampler->processes->len;) {
		known = sampler->processes->len;
		for (guint i = 0; i < added->len; i++)
			if (is_descendant(sampler, g_array_index(added, pid_t, i)))
				sampler_watch(sampler, g_array_index(added, pid_t, i));
	}
	if (sampler->options->launch.argv)
		review_newcomers(sampler, added);
	int64_t cost_ns = is_first ? 0 : cpu_time_ns() - began_ns;
	kin->may_search_ns =
		sampler->shot_ns + MAX(cost_ns * SEARCH_ONE_PART_IN, SHORTEST_SEARCH_GAP_NS);
}
