#include "analysis/scaffolding.h"

#include "analysis/keyed.h"
#include "analysis/stack_groups.h"

enum { MOST_WAITS = 64, MOST_WRAPPERS = 4 };

typedef struct {
	const Stack *stack;
	uint64_t samples;
	bool is_idle, awaits_events;
} Blocked;

static int commonest_first(const void *left, const void *right)
{
	return COMPARE((*(Blocked *const *)right)->samples, (*(Blocked *const *)left)->samples);
}

static KeyedRows *commonest_waits(const Profile *profile)
{
	KeyedRows *waits = keyed_rows_new(sizeof(Blocked));
	for_each_sample (sample, profile) {
		if (sample->state != STATE_BLOCKED)
			continue;
		Blocked *wait = keyed_row(waits, KEY(WORD(sample->stack)));
		wait->stack = sample->stack;
		wait->samples += samples_in(sample);
		wait->is_idle |= sample->idle;
		wait->awaits_events |= sample->wait == WAIT_EVENT ||
				       brings_requests(sample->resource) ||
				       resource_kind(sample->resource) == RESOURCE_REPLY;
	}
	g_ptr_array_sort(waits->rows, commonest_first);
	g_ptr_array_set_size(waits->rows, MIN(waits->rows->len, MOST_WAITS));
	return waits;
}

static const Frame *script_frame_inside(const Stack *stack, uint32_t *index)
{
	while (*index > 0) {
		const Frame *frame = stack->frames[--*index];
		if (is_script_frame(frame) && frame->file && frame->language != LANGUAGE_SHELL)
			return frame;
	}
	return NULL;
}

/* A top-level line that hands over to a library's event loop, as app.run() does. */
static const Frame *launcher_of(const Stack *stack, const Tier *tiers)
{
	uint32_t index = stack->depth;
	const Frame *top = script_frame_inside(stack, &index);
	uint32_t top_index = index;
	bool calls_library = top && script_frame_inside(stack, &index);
	return calls_library && tiers[top->id] == TIER_OWN &&
			       innermost_own_frame(tiers, stack) == top_index
		       ? top
		       : NULL;
}

/* The frames of the best tier, from the innermost outwards. Returns how many it found. */
static uint32_t inner_frames(const Stack *stack, const Tier *tiers,
			     const Frame *frames[MOST_WRAPPERS + 1])
{
	uint32_t index = innermost_own_frame(tiers, stack), count = 0;
	Tier best = tiers[stack->frames[index]->id];
	for (; best < TIER_RUNTIME && index < stack->depth && count <= MOST_WRAPPERS; index++)
		if (tiers[stack->frames[index]->id] == best &&
		    stack->frames[index]->language != LANGUAGE_SHELL)
			frames[count++] = stack->frames[index];
	return count;
}

/* A program's own way to wait, which different callers share: the callers tell the waits apart. */
static void find_wrappers(const Stack *a, const Stack *b, const Tier *tiers, bool *is_demoted)
{
	const Frame *ours[MOST_WRAPPERS + 1], *theirs[MOST_WRAPPERS + 1];
	uint32_t count = inner_frames(a, tiers, ours), other_count = inner_frames(b, tiers, theirs);
	uint32_t shared = 0, comparable = MIN(count, other_count);
	while (shared < comparable && frames_read_alike(ours[shared], theirs[shared]))
		shared++;
	for (uint32_t i = 0; shared < comparable && i < shared; i++)
		is_demoted[ours[i]->id] = is_demoted[theirs[i]->id] = true;
}

static void demote(const Profile *profile, Tier *tiers, bool *is_demoted)
{
	for (guint id = 0; id < profile->frames->len; id++) {
		tiers[id] += is_demoted[id];
		is_demoted[id] = false;
	}
}

void demote_scaffolding(const Profile *profile, Tier *tiers)
{
	g_autoptr(KeyedRows) waits = commonest_waits(profile);
	g_autofree bool *is_demoted = g_new0(bool, profile->frames->len);
	for_each (Blocked, wait, waits->rows) {
		const Frame *launcher =
			wait->awaits_events ? launcher_of(wait->stack, tiers) : NULL;
		if (launcher)
			is_demoted[launcher->id] = true;
	}
	demote(profile, tiers, is_demoted);
	for_each (Blocked, idle, waits->rows)
		for_each (Blocked, other, waits->rows)
			if (idle->is_idle)
				find_wrappers(idle->stack, other->stack, tiers, is_demoted);
	demote(profile, tiers, is_demoted);
}
