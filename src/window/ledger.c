#include "window/ledger.h"

#include <math.h>

/* Durations are counted in buckets 0.07% wide, so that a long run takes no more room. */
enum { BUCKETS_PER_DOUBLING = 1024, BUCKETS = 64 * BUCKETS_PER_DOUBLING };

typedef struct {
	WindowSpan span;
	WindowOutcome outcome;
} Row;

typedef struct {
	WindowSpan span;
	int id;
} Kept;

struct WindowLedger {
	int64_t slower_than_ns, ignores_before_ns, longest_ns;
	uint64_t counts[WINDOW_OUTCOME_COUNT];
	GArray *rows;
	GHashTable *recent; /* owner to an array of Kept, by their ends */
	uint64_t durations[BUCKETS];
};

WindowLedger *window_ledger_new(int64_t slower_than_ns)
{
	WindowLedger *ledger = g_new0(WindowLedger, 1);
	ledger->slower_than_ns = slower_than_ns;
	ledger->rows = g_array_new(FALSE, FALSE, sizeof(Row));
	ledger->recent = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	return ledger;
}

void window_ledger_free(WindowLedger *ledger)
{
	g_array_unref(ledger->rows);
	g_hash_table_unref(ledger->recent);
	g_free(ledger);
}

void window_ledger_ignore_before(WindowLedger *ledger, int64_t time_ns)
{
	ledger->ignores_before_ns = time_ns;
}

static int list_window(WindowLedger *ledger, Row row, size_t limit)
{
	if (ledger->rows->len >= limit)
		return NO_WINDOW;
	g_array_append_val(ledger->rows, row);
	return (int)ledger->rows->len - 1;
}

static void remember(WindowLedger *ledger, Kept kept)
{
	void *owner = GINT_TO_POINTER(kept.span.owner);
	GArray *recent = g_hash_table_lookup(ledger->recent, owner);
	if (!recent) {
		recent = g_array_new(FALSE, FALSE, sizeof(Kept));
		g_hash_table_insert(ledger->recent, owner, recent);
	}
	size_t place = recent->len;
	while (place && g_array_index(recent, Kept, place - 1).span.end_ns > kept.span.end_ns)
		place--;
	g_array_insert_val(recent, place, kept);
}

void window_ledger_add(WindowLedger *ledger, WindowSpan span, WindowOutcome outcome)
{
	if (span.end_ns < ledger->ignores_before_ns)
		return;
	span.end_ns = MAX(span.end_ns, span.start_ns + 1);
	int64_t duration_ns = span.end_ns - span.start_ns;
	if (outcome == WINDOW_KEPT && duration_ns <= ledger->slower_than_ns)
		outcome = WINDOW_TOO_FAST;
	ledger->counts[outcome]++;
	int id = list_window(ledger, (Row){ span, outcome }, MAX_LISTED_WINDOWS);
	if (outcome != WINDOW_KEPT)
		return;
	ledger->durations[lround(log2((double)duration_ns) * BUCKETS_PER_DOUBLING)]++;
	ledger->longest_ns = MAX(ledger->longest_ns, duration_ns);
	remember(ledger, (Kept){ span, id });
}

bool window_ledger_find(WindowLedger *ledger, pid_t owner, pid_t tid, int64_t time_ns, int *window)
{
	GArray *recent = g_hash_table_lookup(ledger->recent, GINT_TO_POINTER(owner));
	Kept *found = NULL;
	for (size_t i = recent ? recent->len : 0; i-- > 0;) {
		Kept *kept = &g_array_index(recent, Kept, i);
		if (kept->span.end_ns < time_ns)
			break;
		if (kept->span.start_ns <= time_ns && (!found || kept->span.tid == tid))
			found = kept;
	}
	if (!found)
		return false;
	if (found->id == NO_WINDOW)
		found->id = list_window(ledger, (Row){ found->span, WINDOW_KEPT },
					2 * MAX_LISTED_WINDOWS);
	*window = found->id;
	return true;
}

static gboolean forget_in(void *owner, void *array, void *time_ns)
{
	GArray *recent = array;
	size_t count = 0;
	while (count < recent->len &&
	       g_array_index(recent, Kept, count).span.end_ns < *(int64_t *)time_ns)
		count++;
	return g_array_remove_range(recent, 0, count)->len == 0;
}

void window_ledger_forget_before(WindowLedger *ledger, int64_t time_ns)
{
	g_hash_table_foreach_remove(ledger->recent, forget_in, &time_ns);
}

/* The duration that this many hundredths of the kept windows do not exceed. */
static double percentile_seconds(const WindowLedger *ledger, unsigned hundredths)
{
	uint64_t kept = ledger->counts[WINDOW_KEPT], rank = (kept * hundredths + 99) / 100;
	double longest_ns = (double)ledger->longest_ns;
	if (rank == kept)
		return longest_ns / NS_PER_S;
	size_t bucket = 0;
	for (uint64_t seen = ledger->durations[0]; seen < rank;)
		seen += ledger->durations[++bucket];
	return fmin(exp2((double)bucket / BUCKETS_PER_DOUBLING), longest_ns) / NS_PER_S;
}

void window_ledger_describe(const WindowLedger *ledger, int64_t start_ns, Profile *profile)
{
	for (size_t i = 0; i < ledger->rows->len; i++) {
		const Row *row = &g_array_index(ledger->rows, Row, i);
		Window window = { row->span.tid,
				  (double)MAX(row->span.start_ns - start_ns, 0) / NS_PER_S,
				  (double)(row->span.end_ns - row->span.start_ns) / NS_PER_S,
				  row->outcome };
		g_array_append_val(profile->windows, window);
	}
	WindowSummary *summary = &profile->window_summary;
	uint64_t total = 0;
	for (size_t i = 0; i < WINDOW_OUTCOME_COUNT; i++)
		total += summary->counts[i] = ledger->counts[i];
	bool any = ledger->counts[WINDOW_KEPT];
	summary->median_seconds = any ? percentile_seconds(ledger, 50) : -1;
	summary->p99_seconds = any ? percentile_seconds(ledger, 99) : -1;
	summary->longest_seconds = any ? percentile_seconds(ledger, 100) : -1;
	if (total > ledger->rows->len)
		warnings_add(profile->warnings, WARNING_WINDOW_TABLE_FULL,
			     "the table lists %u of %" G_GUINT64_FORMAT " windows: the first %d, "
			     "then only those with a sample; the totals and durations cover all",
			     ledger->rows->len, total, MAX_LISTED_WINDOWS);
}
