#include "runtime/go/goroutines.h"

#include <string.h>

#include "runtime/go/go_runtime.h"
#include "runtime/go/go_stack.h"

enum { READY = 1, RUNNING = 2, IN_SYSCALL = 3, WAITING = 4, MOVING_STACK = 8, PREEMPTED = 9 };
enum { BEING_SCANNED = 0x1000 };
/* Goroutines are fetched in batches, small enough that few have moved by the end of one. */
enum { BATCH_BYTES = 32 << 10, MOST_IN_BATCH = 128, WIDEST_GAP = 2048 };
enum { MOST_STACK_BYTES = 256 << 10, ATTEMPTS = 3 };
#define SEARCH_GAP_NS (5 * NS_PER_MS)
#define PATIENCE_NS NS_PER_S

struct Goroutines {
	LoadedImage program;
	Memory *memory;
	ReadFunction read;
	void *source;
	GoRuntime go;
	int64_t first_search_ns, next_search_ns;
	GoStacks *stacks;
	GArray *addresses; /* sorted; the runtime only ever adds to its list */
	GArray *locations;
	char *reasons[UINT8_MAX + 1];
	uint8_t batch[BATCH_BYTES], stack[MOST_STACK_BYTES];
};

typedef struct {
	uint64_t id, turn, sp, pc, link, stack_end, creator;
	uint32_t status;
	uint8_t reason;
} Goroutine;

/* One that has moved since the last shot. */
typedef struct {
	uint64_t address;
	Goroutine seen;
	guint first_location;
	TaskPlace place;
} Mover;

Goroutines *goroutines_new(LoadedImage program, Memory *memory, ReadFunction read, void *source)
{
	Goroutines *goroutines = g_new0(Goroutines, 1);
	goroutines->program = (LoadedImage){ image_ref(program.image), program.bias };
	goroutines->memory = memory;
	goroutines->read = read;
	goroutines->source = source;
	goroutines->stacks = go_stacks_new(program);
	goroutines->addresses = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	goroutines->locations = g_array_new(FALSE, FALSE, sizeof(Location));
	return goroutines;
}

void goroutines_free(Goroutines *goroutines)
{
	if (!goroutines)
		return;
	for (size_t i = 0; i < G_N_ELEMENTS(goroutines->reasons); i++)
		g_free(goroutines->reasons[i]);
	g_array_unref(goroutines->addresses);
	g_array_unref(goroutines->locations);
	go_stacks_free(goroutines->stacks);
	image_unref(goroutines->program.image);
	g_free(goroutines);
}

static uint64_t word_at(const uint8_t *bytes)
{
	uint64_t word;
	memcpy(&word, bytes, sizeof word);
	return word;
}

static Goroutine parse(const GoRuntime *go, const uint8_t *bytes)
{
	Goroutine seen = {
		.id = word_at(bytes + go->id),
		.sp = word_at(bytes + go->context),
		.pc = word_at(bytes + go->context + 8),
		.link = word_at(bytes + MAX(go->after_context, 16) - 16),
		.stack_end = word_at(bytes + go->stack + 8),
		.creator = word_at(bytes + go->creator),
		.status = (uint32_t)word_at(bytes + go->status) & ~BEING_SCANNED,
		.reason = bytes[go->reason],
	};
	/* By its depth, since the collector moves the stacks of those that wait. */
	seen.turn = mix_word(mix_word(seen.pc, seen.stack_end - seen.sp),
			     (uint64_t)seen.status << 8 | bytes[go->turn]);
	return seen;
}

static const char *reason_of(Goroutines *goroutines, uint8_t number)
{
	if (!goroutines->reasons[number]) {
		GString *text = g_string_new(NULL);
		go_runtime_append_reason(&goroutines->go, goroutines->memory, number, text);
		goroutines->reasons[number] = g_string_free(text, FALSE);
	}
	return *goroutines->reasons[number] ? goroutines->reasons[number] : NULL;
}

static void walk(Goroutines *goroutines, Mover *mover)
{
	const Goroutine *seen = &mover->seen;
	size_t size = goroutines->read(goroutines->source, seen->sp, goroutines->stack,
				       MIN(seen->stack_end - seen->sp, MOST_STACK_BYTES));
	mover->first_location = goroutines->locations->len;
	TaskPlace *place = &mover->place;
	place->end = go_stacks_walk(goroutines->stacks, seen->pc, seen->link, goroutines->stack,
				    size, goroutines->locations);
	place->own = place->count = goroutines->locations->len - mover->first_location;
	place->is_ready = seen->status != WAITING;
	place->reason = place->is_ready ? NULL : reason_of(goroutines, seen->reason);
	place->created_by = go_stacks_call_before(goroutines->stacks, seen->creator);
}

static bool fetch(Goroutines *goroutines, const uint64_t *addresses, guint count)
{
	size_t size = addresses[count - 1] - addresses[0] + goroutines->go.size;
	return goroutines->read(goroutines->source, addresses[0], goroutines->batch, size) == size;
}

/* Returns how many movers there are. */
static guint find_movers(Goroutines *goroutines, const TaskSink *sink, const uint64_t *addresses,
			 guint count, Mover *movers)
{
	guint found = 0;
	g_array_set_size(goroutines->locations, 0);
	for (guint i = 0; i < count; i++) {
		Goroutine seen =
			parse(&goroutines->go, goroutines->batch + (addresses[i] - addresses[0]));
		bool is_parked = seen.status == READY || seen.status == WAITING ||
				 seen.status == PREEMPTED || seen.status == MOVING_STACK;
		if (seen.status == RUNNING || seen.status == IN_SYSCALL) {
			sink->add(sink->context, seen.id, seen.turn, NULL);
		} else if (is_parked && !sink->stays(sink->context, seen.id, seen.turn)) {
			movers[found] = (Mover){ addresses[i], seen };
			walk(goroutines, &movers[found++]);
		}
	}
	return found;
}

static bool stood_still(const Goroutine *before, const Goroutine *after)
{
	return before->id == after->id && before->turn == after->turn && before->sp == after->sp &&
	       before->status != MOVING_STACK;
}

static void read_batch(Goroutines *goroutines, const TaskSink *sink, const uint64_t *addresses,
		       guint count, int attempts)
{
	Mover movers[MOST_IN_BATCH];
	guint found = fetch(goroutines, addresses, count)
			      ? find_movers(goroutines, sink, addresses, count, movers)
			      : 0;
	if (!found || !fetch(goroutines, addresses, count))
		return;
	guint unsettled = 0;
	for (Mover *mover = movers; mover < movers + found; mover++) {
		Goroutine after =
			parse(&goroutines->go, goroutines->batch + (mover->address - addresses[0]));
		if (mover->place.count)
			mover->place.locations = &g_array_index(goroutines->locations, Location,
								mover->first_location);
		if (stood_still(&mover->seen, &after))
			sink->add(sink->context, after.id, after.turn, &mover->place);
		else if (attempts > 1)
			movers[unsettled++] = *mover;
		else
			sink->add(sink->context, after.id, 0,
				  &(TaskPlace){ .end = END_MISSED, .is_ready = true });
	}
	for (guint i = 0; i < unsettled; i++)
		read_batch(goroutines, sink, &movers[i].address, 1, attempts - 1);
}

/* The list may be in the middle of growing, and is then taken up in the next shot. */
static void add_new_addresses(Goroutines *goroutines, uint64_t list, guint length)
{
	GArray *addresses = goroutines->addresses;
	guint known = addresses->len;
	if (length <= known)
		return;
	g_array_set_size(addresses, length);
	uint64_t *all = (uint64_t *)addresses->data;
	size_t size = goroutines->read(goroutines->source, list + known * sizeof *all, all + known,
				       (length - known) * sizeof *all);
	guint valid = known;
	while (valid < known + size / sizeof *all && all[valid] && all[valid] % 8 == 0)
		valid++;
	g_array_set_size(addresses, valid);
	g_array_sort(addresses, compare_addresses);
}

static TasksResult search(Goroutines *goroutines)
{
	int64_t current_ns = now_ns();
	goroutines->first_search_ns = goroutines->first_search_ns ?: current_ns;
	int64_t waited_ns = current_ns - goroutines->first_search_ns;
	if (current_ns < goroutines->next_search_ns)
		return TASKS_ABSENT;
	goroutines->next_search_ns = current_ns + MAX(SEARCH_GAP_NS, waited_ns / 2);
	if (go_runtime_find(goroutines->program, goroutines->memory, &goroutines->go))
		return TASKS_READ;
	return waited_ns > PATIENCE_NS ? TASKS_UNREADABLE : TASKS_ABSENT;
}

TasksResult goroutines_read(Goroutines *goroutines, const TaskSink *sink)
{
	Memory *memory = goroutines->memory;
	memory_begin_look(memory, goroutines->read, goroutines->source);
	TasksResult result = goroutines->go.all ? TASKS_READ : search(goroutines);
	if (result != TASKS_READ)
		return result;
	uint64_t length = peek(memory, goroutines->go.all + 8);
	if (!length || length > MAX_TASKS)
		return length ? TASKS_TOO_MANY : TASKS_ABSENT;

	add_new_addresses(goroutines, peek(memory, goroutines->go.all), length);

	const uint64_t *all = (uint64_t *)goroutines->addresses->data;
	for (guint first = 0, end, total = goroutines->addresses->len; first < total; first = end) {
		end = first + 1;
		while (end < total && end - first < MOST_IN_BATCH &&
		       all[end] - all[end - 1] <= WIDEST_GAP &&
		       all[end] - all[first] + goroutines->go.size <= BATCH_BYTES)
			end++;
		read_batch(goroutines, sink, all + first, end - first, ATTEMPTS);
	}
	return TASKS_READ;
}
