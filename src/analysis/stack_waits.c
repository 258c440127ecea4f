#include "analysis/stack_waits.h"

#include "analysis/keyed.h"
#include "analysis/moments.h"
#include "analysis/own.h"
#include "analysis/wait_purpose.h"

typedef struct {
	const char *function; /* the OpenMP runtime's, if only libc is beneath it; otherwise NULL */
	bool is_in_region;
} OpenmpPlace;

static bool is_openmp(const Module *module)
{
	static const char *const modules[] = { "libgomp*", "libomp*", "libiomp*", NULL };
	return matches_any(modules, module->name);
}

static OpenmpPlace openmp_place(const Stack *stack, const bool *openmp_modules)
{
	OpenmpPlace place = { 0 };
	bool has_passed_user_code = false;
	for (uint32_t i = 0; i < stack->depth; i++) {
		const Frame *frame = stack->frames[i];
		if (!frame->module || !openmp_modules[frame->module->id]) {
			has_passed_user_code =
				has_passed_user_code || (frame->module && !is_libc(frame->module));
			continue;
		}
		place.is_in_region |= has_passed_user_code;
		if (!has_passed_user_code && !place.function)
			place.function = frame->function;
	}
	return place;
}

/* A stripped runtime names none of its waits. But it spins and sleeps in the same function, and a
 * thread that has no part of a region to do can only be at the barrier. */
static void mark_barriers(Profile *profile, const OpenmpPlace *places)
{
	g_autoptr(GHashTable) functions = g_hash_table_new(NULL, NULL);
	for_each_sample (sample, profile) {
		const OpenmpPlace *place = &places[sample->stack->id];
		if (place->function && resource_kind(sample->resource) == RESOURCE_FUTEX)
			g_hash_table_add(functions, (void *)place->function);
	}
	for_each_sample (sample, profile) {
		const OpenmpPlace *place = &places[sample->stack->id];
		bool is_spinning = sample->state == STATE_RUNNING && place->function &&
				   (!place->is_in_region ||
				    g_hash_table_contains(functions, place->function) ||
				    matches_wildcards("*barrier*", place->function));
		if (!is_spinning &&
		    !(place->function && resource_kind(sample->resource) == RESOURCE_FUTEX))
			continue;
		const ProfileProcess *process = sample->thread->process;
		sample->resource =
			profile_add_resource(profile, &(Resource){ .kind = RESOURCE_BARRIER,
								   .label = "an OpenMP barrier",
								   .process = process });
		sample->awaited = profile_add_party(
			profile, &(Party){ .role = PARTY_TEAM, .pid = process->pid });
	}
}

static bool has_work_in_region(const GPtrArray *rows, const OpenmpPlace *places)
{
	for_each (Sample, row, rows)
		if (places[row->stack->id].is_in_region &&
		    resource_kind(row->resource) != RESOURCE_BARRIER)
			return true;
	return false;
}

/* Between regions, the team stands at a barrier too, and waits for nobody in particular. */
static void dismiss_resting_teams(Profile *profile, const OpenmpPlace *places)
{
	g_autofree uint64_t *held_up = g_new0(uint64_t, profile->samples->len);
	g_autoptr(Moments) moments = moments_new(profile);
	while (moments_next(moments))
		for_each (Sample, row, moments->waiters)
			if (row->awaited->role == PARTY_TEAM &&
			    has_work_in_region(moment_rows_of(moments, row->awaited->pid), places))
				held_up[row_index(profile, row)] += moments->weight;
	for_each_sample (row, profile)
		if (resource_kind(row->resource) == RESOURCE_BARRIER &&
		    2 * held_up[row_index(profile, row)] <= row->count)
			row->awaited = NULL;
}

static void identify_barriers(Profile *profile)
{
	g_autofree bool *modules = g_new0(bool, profile->modules->len);
	bool uses_openmp = false;
	for_each (Module, module, profile->modules) {
		modules[module->id] = is_openmp(module);
		uses_openmp |= modules[module->id];
	}
	if (!uses_openmp)
		return;
	g_autofree OpenmpPlace *places = g_new0(OpenmpPlace, profile->stacks->len);
	for_each (Stack, stack, profile->stacks)
		places[stack->id] = openmp_place(stack, modules);
	mark_barriers(profile, places);
	dismiss_resting_teams(profile, places);
}

typedef struct {
	const Resource *file;
	bool has_several;
} FaultSite;

static FaultSite *fault_site(KeyedRows *sites, const Sample *sample)
{
	const Stack *stack = sample->stack;
	uint32_t leaf = user_leaf(stack);
	while (leaf + 1 < stack->depth && stack->frames[leaf]->inlined)
		leaf++;
	/* With its caller, as the instruction may be memcpy's. */
	return keyed_row(sites, KEY(sample->thread->process->id, WORD(stack->frames[leaf]),
				    WORD(stack->frames[MIN(leaf + 1, stack->depth - 1)])));
}

/* Only some faults are paused for, or seen with their registers. */
static void share_faulted_files(Profile *profile)
{
	g_autoptr(KeyedRows) sites = keyed_rows_new(sizeof(FaultSite));
	for_each_sample (sample, profile) {
		if (resource_kind(sample->resource) != RESOURCE_MAPPED_FILE)
			continue;
		FaultSite *site = fault_site(sites, sample);
		site->has_several |= site->file && site->file != sample->resource;
		site->file = sample->resource;
	}
	for_each_sample (sample, profile) {
		bool could_fault =
			sample->wait == WAIT_PAGE_FAULT || sample->state == STATE_RUNNING;
		if (!sites->rows->len || !could_fault || sample->resource)
			continue;
		const FaultSite *site = fault_site(sites, sample);
		sample->resource = site->has_several ? NULL : site->file;
	}
}

void identify_waits_by_stack(Profile *profile)
{
	/* An extension can wait on a futex of its own, beneath the same line of Ruby. */
	for_each_sample (sample, profile)
		if (resource_kind(sample->resource) == RESOURCE_INTERPRETER_LOCK &&
		    futex_purpose(sample->stack) != FUTEX_FOR_INTERPRETER) {
			sample->resource = NULL;
			sample->awaited = NULL;
		}
	identify_barriers(profile);
	share_faulted_files(profile);
}
