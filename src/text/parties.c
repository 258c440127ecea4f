#include "text/parties.h"

#include "print/labels.h"

/* Its main thread's name is the shortest, and tells forks of one program apart. */
char *process_name(const Profile *profile, const Sample *row, int pid)
{
	const ProfileProcess *process = row ? row->thread->process : NULL;
	if (row && row->thread->tid == pid && row->thread->name && *row->thread->name)
		return g_strdup(row->thread->name);
	for_each (ProfileThread, thread, profile->threads)
		if (thread->tid == pid && thread->name && *thread->name &&
		    (!process || thread->process == process))
			return g_strdup(thread->name);
	return process ? command_name(process->command) : g_strdup("a process");
}

char *party_label(const Profile *profile, const Party *party, const Sample *row, int waiter_pid)
{
	if (is_outsider(party))
		return g_strdup_printf("%s (pid %d)", party->name, party->pid);
	int pid = row ? row->thread->process->pid : party->pid;
	if (party->tid && (!pid || pid == waiter_pid)) {
		g_autofree char *thread = row ? thread_label(row->thread) : NULL;
		return thread ? g_strconcat("thread ", thread, NULL)
			      : g_strdup_printf("thread %d", party->tid);
	}
	g_autofree char *name = process_name(profile, row, pid);
	return g_strdup_printf("%s (pid %d)", name, pid);
}

char *outsider_state(const Party *party)
{
	if (!party->has_state)
		return NULL;
	return g_strjoin(" in ", thread_state_names[party->state], party->syscall, NULL);
}

char *outsider_remedy(const Party *party)
{
	return party->is_descendant ? g_strdup("--children would show where")
				    : g_strdup_printf("-p %d would show where", party->pid);
}

const char *role_phrase(PartyRole role)
{
	static const char *const phrases[PARTY_ROLE_COUNT] = {
		[PARTY_HOLDER] = "held by",
		[PARTY_PEER] = "whose other end is with",
		[PARTY_LISTENER] = "not yet accepted by",
	};
	return phrases[role];
}
