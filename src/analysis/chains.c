#include "analysis/chains.h"

#include "analysis/kernel_waits.h"

typedef struct {
	Chains *chains;
	const Outline *outline;
	const Place *places;
	uint8_t *row_of_stack; /* its index in the outline plus one; 0 until it is needed */
	KeyedRows *sites; /* of Place, so that those which read alike have one address */
} Builder;

/* Rows can overlap, and a wait is followed only under the first that holds it. NULL for none. */
static Link *root_for(Builder *builder, const Sample *sample, const Selection *selection)
{
	const Outline *outline = builder->outline;
	const Stack *stack = sample->stack;
	if (!is_ranked(selection, sample))
		return NULL;
	uint8_t *known = &builder->row_of_stack[stack->id];
	if (!*known) {
		uint32_t first = OUTLINE_MAX_ROWS;
		for (uint32_t i = 0; i < stack->depth; i++) {
			const RankedRow *site = ranking_row_at(outline->sites, stack, i);
			for (uint32_t row = 0; row < MIN(first, outline->rows->len); row++)
				if (outline_row(outline, row)->site == site &&
				    !outline_row(outline, row)->has_children)
					first = row;
		}
		*known = first + 1;
	}
	return *known <= OUTLINE_MAX_ROWS ? &builder->chains->roots[*known - 1] : NULL;
}

static Link *add_link(Builder *builder, Link *parent, Key key, Link first, uint64_t samples)
{
	Link *link = keyed_row(builder->chains->links, key);
	if (!link->children) {
		*link = first;
		link->children = g_ptr_array_new();
		g_ptr_array_add(parent->children, link);
	}
	link->samples += samples;
	return link;
}

static const char *label_of(const Party *party, const Sample *row)
{
	return resource_label(row ? row->resource : party->resource);
}

Link link_of_step(const Chain *chain)
{
	int pid = chain->row ? chain->row->thread->process->pid : chain->party->pid;
	const Sample *waiter = chain->passed[chain->length - 1];
	return (Link){ .party = chain->party,
		       .row = chain->row,
		       .is_elsewhere = !waiter || (pid && pid != waiter->thread->process->pid),
		       .has_come_round = chain->has_come_round };
}

/* Processes go by name, as a loop may start thousands of one command. */
static Link *add_party(Builder *builder, Link *parent, const Chain *chain, uint64_t samples)
{
	const Party *party = chain->party;
	const Sample *row = chain->row;
	Link step = link_of_step(chain);
	const char *name = !row ? party->name : step.is_elsewhere ? row->thread->name : NULL;
	const void *where =
		row ? count_at_place(builder->sites, 0, &builder->places[row->stack->id], 0)
		    : (const void *)party->syscall;
	uint64_t how = (((row ? row->state : party->state) * 2 + step.is_elsewhere) * 2 +
			chain->has_come_round) *
			       PARTY_ROLE_COUNT +
		       party->role;
	Link *link = add_link(builder, parent, KEY(WORD(parent), WORD(name), WORD(where), how),
			      step, samples);
	link->has_several_processes |= party->pid != link->party->pid;
	link->has_several_threads |= row && link->row && row->thread != link->row->thread;
	link->has_several_resources |= label_of(party, row) != label_of(link->party, link->row);
	return link;
}

static void follow_parties(Builder *builder, const Selection *selection)
{
	g_autoptr(Moments) moments = moments_new(selection->profile);
	while (moments_next(moments))
		for_each (Sample, waiter, moments->waiters) {
			Link *link = root_for(builder, waiter, selection);
			if (!link)
				continue;
			g_hash_table_add(builder->chains->followed, (void *)waiter->resource);
			for (Chain chain = { waiter }; chain_next(&chain, moments);)
				link = add_party(builder, link, &chain, moments->weight);
		}
}

const char *kernel_link_name(const Sample *sample)
{
	if (!sample->wchan || !is_kernels_own_wait(sample->wait) ||
	    resource_kind(sample->resource) == RESOURCE_PIPE)
		return NULL;
	return kernel_wait_phrase(sample) ?: sample->wchan;
}

static void add_kernel_waits(Builder *builder, const Selection *selection)
{
	for_each_sample (sample, selection->profile) {
		const char *what = kernel_link_name(sample);
		Link *root = what ? root_for(builder, sample, selection) : NULL;
		if (root)
			add_link(builder, root, KEY(WORD(root), WORD(what), 0, 0, true),
				 (Link){ .row = sample }, sample->count);
	}
}

static int largest_first(const void *left, const void *right)
{
	return COMPARE((*(Link *const *)right)->samples, (*(Link *const *)left)->samples);
}

Chains *chains_new(const Outline *outline, const Selection *selection, const Place *places)
{
	Chains *chains = g_new0(Chains, 1);
	chains->links = keyed_rows_new(sizeof(Link));
	chains->followed = g_hash_table_new(NULL, NULL);
	for (uint32_t row = 0; row < OUTLINE_MAX_ROWS; row++)
		chains->roots[row] =
			(Link){ row < outline->rows->len ? outline_row(outline, row)->site->samples
							 : 0,
				g_ptr_array_new() };
	g_autofree uint8_t *row_of_stack = g_new0(uint8_t, selection->profile->stacks->len);
	g_autoptr(KeyedRows) sites = keyed_rows_new(sizeof(Place));
	Builder builder = { chains, outline, places, row_of_stack, sites };
	follow_parties(&builder, selection);
	add_kernel_waits(&builder, selection);
	for (uint32_t row = 0; row < OUTLINE_MAX_ROWS; row++)
		g_ptr_array_sort(chains->roots[row].children, largest_first);
	for_each (Link, link, chains->links->rows)
		g_ptr_array_sort(link->children, largest_first);
	return chains;
}

void chains_free(Chains *chains)
{
	if (!chains)
		return;
	for (uint32_t row = 0; row < OUTLINE_MAX_ROWS; row++)
		g_ptr_array_unref(chains->roots[row].children);
	for_each (Link, link, chains->links->rows)
		g_ptr_array_unref(link->children);
	keyed_rows_free(chains->links);
	g_hash_table_unref(chains->followed);
	g_free(chains);
}
