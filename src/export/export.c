#include "export/export.h"

#include "print/labels.h"

char *run_title(const Profile *profile)
{
	char **command = profile->summary.command;
	if (!command || !command[0])
		return g_strdup("unknown program");
	g_autofree char *line = g_strjoinv(" ", command);
	return printable(line);
}

char *thread_title(const ProfileThread *thread)
{
	g_autofree char *name = printable(thread->name ? thread->name : "thread");
	return thread->tid ? g_strdup_printf("%s (tid %d)", name, thread->tid)
			   : g_strconcat("tasks of ", name, NULL);
}

char *process_title(const ProfileProcess *process)
{
	g_autofree char *name = command_name(process->command);
	g_autofree char *host = process->host ? printable(process->host) : NULL;
	return g_strdup_printf("%s (pid %d%s%s)", name, process->pid, host ? " on " : "",
			       host ? host : "");
}

const char *frame_origin(const Frame *frame, const Tier *tiers)
{
	static const char *const origins[TIER_COUNT] = { "own", "library", "runtime", "runtime" };
	if (!frame)
		return "plain";
	return is_script_frame(frame) ? "script" : origins[tiers[frame->id]];
}

Activity activity_of(const Sample *sample)
{
	if (sample->state != STATE_BLOCKED)
		return sample->state == STATE_RUNNING ? ACTIVITY_RUNNING : ACTIVITY_STOPPED;
	switch (sample->wait) {
	case WAIT_LOCK:
		return ACTIVITY_LOCK;
	case WAIT_FILE:
	case WAIT_PAGE_FAULT:
		return ACTIVITY_FILE;
	case WAIT_SOCKET:
	case WAIT_PIPE:
		return ACTIVITY_PEER;
	default:
		return ACTIVITY_OTHER;
	}
}

static guint hash_sample(const void *key)
{
	const Sample *sample = key;
	return (sample->thread->id * 1000003 + sample->stack->id) * 31 +
	       g_direct_hash(waiting_on(sample)) + g_direct_hash(sample->syscall);
}

static gboolean samples_are_alike(const void *left, const void *right)
{
	const Sample *a = left, *b = right;
	return a->thread == b->thread && a->stack == b->stack && a->state == b->state &&
	       a->syscall == b->syscall && waiting_on(a) == waiting_on(b) &&
	       a->reason == b->reason && a->idle == b->idle;
}

GArray *total_ranked_samples(const Selection *selection)
{
	const Profile *profile = selection->profile;
	GArray *totals = g_array_new(FALSE, FALSE, sizeof(SampleTotal));
	g_autoptr(GHashTable) positions = g_hash_table_new(hash_sample, samples_are_alike);
	for_each_sample (sample, profile) {
		if (!is_ranked(selection, sample))
			continue;
		guint position = GPOINTER_TO_UINT(g_hash_table_lookup(positions, sample));
		if (!position) {
			SampleTotal total = { sample, 0 };
			position = g_array_append_val(totals, total)->len;
			g_hash_table_insert(positions, sample, GUINT_TO_POINTER(position));
		}
		g_array_index(totals, SampleTotal, position - 1).count += samples_in(sample);
	}
	return totals;
}

GPtrArray *ranked_rows_by_thread(const Selection *selection)
{
	const Profile *profile = selection->profile;
	GPtrArray *by_thread = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
	for (guint i = 0; i < profile->threads->len; i++)
		g_ptr_array_add(by_thread, g_ptr_array_new());
	for_each_sample (sample, profile)
		if (is_ranked(selection, sample))
			g_ptr_array_add(by_thread->pdata[sample->thread->id], sample);
	return by_thread;
}
