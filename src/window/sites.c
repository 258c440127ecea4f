#include "window/sites.h"

#include "image/symbols.h"

enum { MAX_SITES = 256 };

/* Sites that are about to be armed, in the order in which they get the hardware slots. */
typedef struct {
	ArmedProcess *process;
	GPtrArray *sites;
	bool has_uprobes;
} Plan;

static Plan plan_for(ArmedProcess *process)
{
	return (Plan){ process, g_ptr_array_new_with_free_func(edge_site_unref),
		       edge_events_allow_uprobes(process->arming->events) };
}

static EdgeSite *add_site(Plan *plan, LoadedImage code, uint64_t address, unsigned roles)
{
	EdgeSite *site = armed_process_site(plan->process, address);
	for_each (EdgeSite, planned, plan->sites)
		site = planned->address == address ? planned : site;
	if (!site) {
		site = edge_site_new(plan->process->arming, code, address);
		g_ptr_array_add(plan->sites, site);
	}
	site->roles |= roles;
	return site;
}

static bool fits_in_slots(const Plan *plan, size_t more)
{
	return plan->sites->len + more <= armed_process_free_slots(plan->process);
}

static bool fits(const Plan *plan, size_t more)
{
	return plan->has_uprobes ? plan->process->sites->len + plan->sites->len + more <= MAX_SITES
				 : fits_in_slots(plan, more);
}

static bool plan_places(Plan *plan, LoadedImage code, GError **error)
{
	const GArray *places = window_names_find(plan->process->arming->names, code.image);
	for (size_t i = 0; i < places->len && plan->sites->len <= MAX_SITES; i++) {
		const EdgePlace *place = &g_array_index(places, EdgePlace, i);
		if (place->semaphore && !plan->has_uprobes)
			return fail(
				error,
				"%s fires only while its semaphore is raised, which takes a "
				"uprobe; run as root (CAP_SYS_ADMIN), or name functions instead",
				place->name);
		if (place->exits && image_word_size(code.image) != sizeof(uint64_t))
			return fail(error,
				    "--during needs a 64-bit program; use --begin and --end");
		bool loops =
			place->is_continuation || (place->exits && place->exits->jumps_to_entry);
		EdgeSite *site = add_site(plan, code, code.bias + place->address,
					  place->role | (loops ? ROLE_LOOP : 0));
		site->name = place->name;
		site->semaphore = site->semaphore ?: place->semaphore;
	}
	return true;
}

static bool refuse_site_count(const Plan *plan, GError **error)
{
	g_autoptr(GPtrArray) all = g_ptr_array_copy(plan->process->sites, NULL, NULL);
	g_ptr_array_set_free_func(all, NULL);
	g_ptr_array_extend(all, plan->sites, NULL, NULL);
	const char *worst = NULL;
	unsigned most = 0;
	for_each (const EdgeSite, site, all) {
		unsigned count = 0;
		for_each (const EdgeSite, other, all)
			count += site->name && other->name == site->name;
		worst = count > most ? site->name : worst;
		most = MAX(most, count);
	}
	if (plan->has_uprobes)
		return fail(error,
			    "%s has more than %d sites; give FILE:FUNCTION or a full signature",
			    worst, MAX_SITES);
	return fail(error,
		    "the edges have %u sites (%s has %u), but without privilege only %d can be "
		    "watched; run as root, or narrow a name to FILE:FUNCTION or a full signature",
		    all->len, worst, most, HARDWARE_SLOTS);
}

static void add_sites(Plan *plan, LoadedImage code, const GArray *addresses, Role role)
{
	for (size_t i = 0; i < addresses->len; i++)
		add_site(plan, code, code.bias + g_array_index(addresses, uint64_t, i), role);
}

/* A call ends at one of the function's returns, and equally where its caller resumes. The returns
 * serve every caller; the callers serve every way out. Slots are preferred to uprobes, which a
 * new thread has to wait for. */
static void plan_exits(Plan *plan, LoadedImage code, const FunctionExits *exits)
{
	size_t returns = exits->returns->len, callers = exits->callers->len;
	bool complete = exits->coverage == EXITS_COMPLETE;
	bool by_returns = exits->coverage != EXITS_INCOMPLETE && fits(plan, returns);
	if (callers && fits_in_slots(plan, callers) && !(complete && fits_in_slots(plan, returns)))
		by_returns = false;
	if (by_returns)
		add_sites(plan, code, exits->returns, ROLE_RETURN);
	else if (fits(plan, callers))
		add_sites(plan, code, exits->callers, ROLE_RESUME);
	plan->process->learns_returns |= !(by_returns && complete);
}

static void plan_all_exits(Plan *plan, LoadedImage code)
{
	const GArray *places = window_names_find(plan->process->arming->names, code.image);
	for (size_t i = 0; i < places->len; i++)
		if (g_array_index(places, EdgePlace, i).exits)
			plan_exits(plan, code, g_array_index(places, EdgePlace, i).exits);
}

/* With a slot to spare, a call that an exception ends is timed too. */
static void watch_catches(ArmedProcess *process, const GArray *images)
{
	if (!window_names_all_found(process->arming->names) ||
	    !window_sites_with_role(process, ROLE_ENTRY) ||
	    window_sites_with_role(process, ROLE_CATCH) ||
	    armed_process_free_slots(process) <= process->learns_returns)
		return;
	for (size_t i = 0; i < images->len; i++) {
		LoadedImage code = g_array_index(images, LoadedImage, i);
		const Symbol *handler = image_symbol_named(code.image, "__cxa_begin_catch");
		if (handler && handler->is_function) {
			Plan plan = plan_for(process);
			add_site(&plan, code, code.bias + handler->address, ROLE_CATCH);
			armed_process_arm(process, plan.sites, NULL);
			return;
		}
	}
}

static bool includes(const GArray *images, LoadedImage code)
{
	for (size_t i = 0; i < images->len; i++) {
		LoadedImage other = g_array_index(images, LoadedImage, i);
		if (other.image == code.image && other.bias == code.bias)
			return true;
	}
	return false;
}

/* Returns the images that are new. */
static GArray *note_images(ArmedProcess *process, const GArray *images)
{
	for (size_t i = process->sites->len; i-- > 0;) {
		const EdgeSite *site = process->sites->pdata[i];
		if (site->code.image && !includes(images, site->code))
			armed_process_drop_site(process, i);
	}
	GArray *added = g_array_new(FALSE, FALSE, sizeof(LoadedImage));
	for (size_t i = 0; i < images->len; i++) {
		LoadedImage code = g_array_index(images, LoadedImage, i);
		image_ref(code.image);
		if (!includes(process->searched, code))
			g_array_append_val(added, code);
	}
	g_array_set_size(process->searched, 0);
	g_array_append_vals(process->searched, images->data, images->len);
	return added;
}

static bool plan_images(Plan *plan, const GArray *images, GError **error)
{
	for (size_t i = 0; i < images->len; i++)
		if (!plan_places(plan, g_array_index(images, LoadedImage, i), error))
			return false;
	if (!fits(plan, 0))
		return refuse_site_count(plan, error);
	for (size_t i = 0; i < images->len; i++)
		plan_all_exits(plan, g_array_index(images, LoadedImage, i));
	return true;
}

bool window_sites_update(ArmedProcess *process, bool *gained, GError **error)
{
	process->searched_ns = now_ns();
	AddressSpace *space = armed_process_space(process, true);
	g_autoptr(GArray) images = space ? address_space_images(space) : NULL;
	if (!images || !images->len)
		return true;
	g_autoptr(GArray) added = note_images(process, images);
	Plan plan = plan_for(process);
	if (!plan_images(&plan, added, error)) {
		g_ptr_array_unref(plan.sites);
		return false;
	}
	*gained = plan.sites->len;
	if (!armed_process_arm(process, plan.sites, error))
		return false;
	watch_catches(process, images);
	return true;
}

static bool is_replaced(const EdgeSite *site, const Notice *notice)
{
	return range_contains((Range){ notice->code.address, notice->code.size }, site->address) &&
	       site->armed_ns < notice->time_ns &&
	       (!site->code.image ||
		g_str_hash(image_path(site->code.image)) != notice->code.path_hash);
}

void window_sites_note_code(ArmedProcess *process, const Notice *notice)
{
	for (size_t i = process->sites->len; i-- > 0;) {
		if (!is_replaced(process->sites->pdata[i], notice))
			continue;
		armed_process_drop_site(process, i);
		g_array_set_size(process->searched, 0);
		process->searched_ns = 0;
	}
}

bool window_sites_see_return(const ArmedProcess *process, uint64_t return_address)
{
	const EdgeSite *site = armed_process_site(process, return_address);
	return !process->learns_returns || (site && site->roles & ROLE_RESUME);
}

void window_sites_learn_return(ArmedProcess *process, uint64_t return_address)
{
	if (process->lacked_slots || window_sites_see_return(process, return_address))
		return;
	Plan plan = plan_for(process);
	LoadedImage code = { 0 };
	AddressSpace *space = armed_process_space(process, false);
	if (space)
		address_space_image_at(space, return_address, &code);
	/* No uprobe goes where the stack's word does not point into code. */
	const Segment *segment =
		code.image ? image_segment_at(code.image, return_address - code.bias) : NULL;
	if (!segment || !(segment->flags & PF_X))
		code.image = NULL;
	add_site(&plan, code, return_address, ROLE_RESUME);
	process->lacked_slots = !fits(&plan, 0);
	if (process->lacked_slots)
		g_ptr_array_unref(plan.sites);
	else
		process->lacked_slots = !armed_process_arm(process, plan.sites, NULL);
}

const EdgeSite *window_sites_with_role(const ArmedProcess *process, unsigned roles)
{
	for_each (const EdgeSite, site, process->sites)
		if (site->roles & roles)
			return site;
	return NULL;
}
