#include "window/pairs.h"

#include "arch/machine.h"

/* Calls past these limits still lie inside the outermost one, which is the window. */
enum { MAX_DEPTH = 1024, MAX_INNER_CALLS = 1024 };

#define SOONEST_INSPECTION_NS (2 * NS_PER_MS)
#define LATEST_INSPECTION_NS (200 * NS_PER_MS)
/* An exception overwrites the return address before its catch, and destructors run in between. */
#define LONGEST_CLEAN_UP_NS (50 * NS_PER_MS)

/* A call of the function of --during, or else what --begin began. */
typedef struct {
	int64_t start_ns, end_ns;
	uint64_t sp, return_address;
	int64_t lost_at_ns; /* once its return address has been overwritten */
	bool cancelled;
} Call;

typedef struct {
	pid_t pid, tid;
	GArray *calls; /* in progress, the outermost first; never empty between edges */
	/* Those that returned inside the outermost. They are windows in their own right if it turns
	 * out to have been left unseen. */
	GArray *inner;
	int64_t inspect_at_ns;
} Open;

struct WindowPairs {
	WindowLedger *ledger;
	bool process_scope, times_calls;
	CallObserver observer;
	GHashTable *open; /* by thread, or by process where any of its threads may end them */
	PairingDoubts doubts;
	int64_t admits_until_ns;
};

static void open_free(void *data)
{
	Open *open = data;
	g_array_unref(open->calls);
	g_array_unref(open->inner);
	g_free(open);
}

WindowPairs *window_pairs_new(WindowLedger *ledger, const WindowOptions *options,
			      CallObserver observer)
{
	WindowPairs *pairs = g_new(WindowPairs, 1);
	*pairs = (WindowPairs){ ledger,
				options->process_scope,
				options->during,
				observer,
				g_hash_table_new_full(NULL, NULL, NULL, open_free),
				.admits_until_ns = INT64_MAX };
	return pairs;
}

void window_pairs_free(WindowPairs *pairs)
{
	g_hash_table_unref(pairs->open);
	g_free(pairs);
}

static Call *call_at(GArray *calls, size_t index)
{
	return &g_array_index(calls, Call, index);
}

static Call *last_call(GArray *calls)
{
	return calls->len ? call_at(calls, calls->len - 1) : NULL;
}

static void enter_in_ledger(WindowPairs *pairs, const Open *open, const Call *call, int64_t end_ns,
			    WindowOutcome outcome)
{
	pid_t owner = pairs->process_scope ? open->pid : open->tid;
	window_ledger_add(pairs->ledger, (WindowSpan){ owner, open->tid, call->start_ns, end_ns },
			  call->cancelled ? WINDOW_CANCELLED : outcome);
}

static void finish_innermost(WindowPairs *pairs, Open *open, int64_t time_ns, WindowOutcome outcome)
{
	Call call = *last_call(open->calls);
	call.end_ns = time_ns;
	g_array_set_size(open->calls, open->calls->len - 1);
	while (open->inner->len && last_call(open->inner)->start_ns >= call.start_ns)
		g_array_set_size(open->inner, open->inner->len - 1);
	if (!open->calls->len)
		enter_in_ledger(pairs, open, &call, time_ns, outcome);
	else if (open->inner->len < MAX_INNER_CALLS)
		g_array_append_val(open->inner, call);
}

/* Gives up `count` calls from the outermost on. */
static void abandon_outermost(WindowPairs *pairs, Open *open, size_t count, int64_t time_ns)
{
	enter_in_ledger(pairs, open, call_at(open->calls, 0), time_ns, WINDOW_UNFINISHED);
	g_array_remove_range(open->calls, 0, count);
	int64_t still_inner_ns = open->calls->len ? call_at(open->calls, 0)->start_ns : INT64_MAX;
	size_t freed = 0;
	for (; freed < open->inner->len; freed++) {
		const Call *call = call_at(open->inner, freed);
		if (call->start_ns >= still_inner_ns)
			break;
		enter_in_ledger(pairs, open, call, call->end_ns, WINDOW_KEPT);
	}
	g_array_remove_range(open->inner, 0, freed);
}

static void note_missed_return(WindowPairs *pairs, const Open *open)
{
	pairs->doubts.missed_returns++;
	pairs->observer.missed_return(pairs->observer.context, open->pid,
				      call_at(open->calls, 0)->return_address);
}

/* The stack grows down, so calls whose frames lie at or below `sp` are over. */
static void unwind_to(WindowPairs *pairs, Open *open, uint64_t sp, int64_t time_ns)
{
	if (open->calls->len && call_at(open->calls, 0)->sp <= sp) {
		note_missed_return(pairs, open);
		abandon_outermost(pairs, open, open->calls->len, time_ns);
	}
	while (open->calls->len && last_call(open->calls)->sp <= sp)
		g_array_set_size(open->calls, open->calls->len - 1);
}

/* The call in progress that has this return address in this place, if it is the innermost. */
static Call *call_returning_to(WindowPairs *pairs, Open *open, uint64_t sp, uint64_t address,
			       int64_t time_ns)
{
	unwind_to(pairs, open, sp - 1, time_ns);
	Call *call = last_call(open->calls);
	return call && call->sp == sp && call->return_address == address ? call : NULL;
}

static void leave(WindowPairs *pairs, Open *open, uint64_t sp, uint64_t address, int64_t time_ns)
{
	if (call_returning_to(pairs, open, sp, address, time_ns))
		finish_innermost(pairs, open, time_ns, WINDOW_KEPT);
}

static void push_call(Open *open, const Edge *edge)
{
	Call call = { edge->time_ns, .sp = edge->sp, .return_address = edge->return_address };
	if (!open->calls->len) {
		open->tid = edge->tid;
		open->inspect_at_ns = edge->time_ns + SOONEST_INSPECTION_NS;
	}
	if (open->calls->len < MAX_DEPTH)
		g_array_append_val(open->calls, call);
}

static bool enter(WindowPairs *pairs, Open *open, const Edge *edge)
{
	const Call *same =
		call_returning_to(pairs, open, edge->sp, edge->return_address, edge->time_ns);
	if (same && edge->roles & ROLE_LOOP)
		return false;
	unwind_to(pairs, open, edge->sp, edge->time_ns);
	push_call(open, edge);
	return open->calls->len == 1;
}

static void cancel_calls(Open *open)
{
	for (size_t i = 0; i < open->calls->len; i++)
		call_at(open->calls, i)->cancelled = true;
}

static void cancel(WindowPairs *pairs, const Edge *edge)
{
	GHashTableIter each;
	g_hash_table_iter_init(&each, pairs->open);
	for (void *open; pairs->process_scope && g_hash_table_iter_next(&each, NULL, &open);)
		if (((Open *)open)->pid == edge->pid)
			cancel_calls(open);
	Open *own = g_hash_table_lookup(pairs->open, GINT_TO_POINTER(edge->tid));
	if (own)
		cancel_calls(own);
}

static bool pair_calls(WindowPairs *pairs, Open *open, const Edge *edge)
{
	if (edge->roles & ROLE_RESUME)
		leave(pairs, open, edge->sp - PUSHED_BY_CALL, edge->address, edge->time_ns);
	while (edge->roles & ROLE_CATCH && open->calls->len &&
	       last_call(open->calls)->sp <= edge->sp)
		finish_innermost(pairs, open, edge->time_ns, WINDOW_KEPT);
	if (edge->roles & ROLE_CANCEL)
		cancel(pairs, edge);
	bool opened = edge->roles & ROLE_ENTRY && enter(pairs, open, edge);
	if (edge->roles & ROLE_RETURN)
		leave(pairs, open, edge->sp, edge->return_address, edge->time_ns);
	return opened;
}

static bool pair_marks(WindowPairs *pairs, Open *open, const Edge *edge)
{
	if (open->calls->len) {
		WindowOutcome outcome = edge->roles & ROLE_CANCEL ? WINDOW_CANCELLED
					: edge->roles & ROLE_END  ? WINDOW_KEPT
								  : WINDOW_UNFINISHED;
		pairs->doubts.begun_again += outcome == WINDOW_UNFINISHED;
		finish_innermost(pairs, open, edge->time_ns, outcome);
	} else {
		pairs->doubts.stray_ends += edge->roles == ROLE_END;
	}
	if (edge->roles & ROLE_BEGIN && edge->time_ns < pairs->admits_until_ns)
		push_call(open, edge);
	return open->calls->len;
}

bool window_pairs_add(WindowPairs *pairs, const Edge *edge)
{
	bool is_shared = pairs->process_scope && !pairs->times_calls;
	void *key = GINT_TO_POINTER(is_shared ? edge->pid : edge->tid);
	Open *open = g_hash_table_lookup(pairs->open, key);
	if (!open && edge->time_ns >= pairs->admits_until_ns && !(edge->roles & ROLE_CANCEL))
		return false;
	if (!open) {
		open = g_new(Open, 1);
		*open = (Open){ edge->pid, edge->tid, g_array_new(FALSE, FALSE, sizeof(Call)),
				g_array_new(FALSE, FALSE, sizeof(Call)) };
		g_hash_table_insert(pairs->open, key, open);
	}
	bool opened = (pairs->times_calls ? pair_calls : pair_marks)(pairs, open, edge);
	if (!open->calls->len)
		g_hash_table_remove(pairs->open, key);
	return opened;
}

void window_pairs_admit_until(WindowPairs *pairs, int64_t time_ns)
{
	pairs->admits_until_ns = time_ns;
}

bool window_pairs_are_open(const WindowPairs *pairs)
{
	return g_hash_table_size(pairs->open);
}

void window_pairs_abandon(WindowPairs *pairs, pid_t pid, pid_t tid, int64_t time_ns)
{
	if (tid && pairs->process_scope && !pairs->times_calls)
		return; /* another thread may end it */
	GHashTableIter each;
	g_hash_table_iter_init(&each, pairs->open);
	for (Open *open; g_hash_table_iter_next(&each, NULL, (void **)&open);) {
		if ((pid && open->pid != pid) || (tid && open->tid != tid))
			continue;
		abandon_outermost(pairs, open, open->calls->len, time_ns);
		g_hash_table_iter_remove(&each);
	}
}

void window_pairs_inspect_stacks(WindowPairs *pairs, int64_t time_ns)
{
	GHashTableIter each;
	g_hash_table_iter_init(&each, pairs->open);
	/* A return address that came in a register has no place to be looked for. */
	for (Open *open; PUSHED_BY_CALL && pairs->times_calls &&
			 g_hash_table_iter_next(&each, NULL, (void **)&open);) {
		if (time_ns < open->inspect_at_ns)
			continue;
		Call *call = call_at(open->calls, 0);
		const CallObserver *observer = &pairs->observer;
		uint64_t word;
		if (!call->lost_at_ns &&
		    observer->read_word(observer->context, open->pid, call->sp, &word) &&
		    word != call->return_address) {
			bool may_be_caught = observer->may_be_caught(observer->context, open->pid,
								     call->return_address);
			call->lost_at_ns = time_ns + (may_be_caught ? LONGEST_CLEAN_UP_NS : 0);
		}
		open->inspect_at_ns = time_ns + CLAMP((time_ns - call->start_ns) / 2,
						      SOONEST_INSPECTION_NS, LATEST_INSPECTION_NS);
	}
}

void window_pairs_drop_overwritten(WindowPairs *pairs, int64_t time_ns)
{
	GHashTableIter each;
	g_hash_table_iter_init(&each, pairs->open);
	for (Open *open; g_hash_table_iter_next(&each, NULL, (void **)&open);) {
		int64_t lost_at_ns = call_at(open->calls, 0)->lost_at_ns;
		if (!lost_at_ns || time_ns < lost_at_ns)
			continue;
		note_missed_return(pairs, open);
		abandon_outermost(pairs, open, 1, time_ns);
		open->inspect_at_ns = time_ns;
		if (!open->calls->len)
			g_hash_table_iter_remove(&each);
	}
}

static bool may_cover(const Open *open, int64_t time_ns)
{
	return open && call_at(open->calls, 0)->start_ns <= time_ns;
}

MomentVerdict window_pairs_judge(WindowPairs *pairs, pid_t pid, pid_t tid, int64_t time_ns,
				 int *window)
{
	pid_t owner = pairs->process_scope ? pid : tid;
	if (window_ledger_find(pairs->ledger, owner, tid, time_ns, window))
		return MOMENT_INSIDE;
	if (may_cover(g_hash_table_lookup(pairs->open, GINT_TO_POINTER(owner)), time_ns))
		return MOMENT_UNDECIDED;
	GHashTableIter each;
	g_hash_table_iter_init(&each, pairs->open);
	for (Open *open;
	     pairs->process_scope && g_hash_table_iter_next(&each, NULL, (void **)&open);)
		if (open->pid == pid && may_cover(open, time_ns))
			return MOMENT_UNDECIDED;
	return MOMENT_OUTSIDE;
}

PairingDoubts window_pairs_doubts(const WindowPairs *pairs)
{
	return pairs->doubts;
}
