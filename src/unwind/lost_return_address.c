/* Every direct call of the leaf is tried. Each puts its own function's return address in a certain
 * slot. A site is borne out if the word there follows a call of that very function, and leads to a
 * root. A word that is left from an earlier call could do so only from exactly the same sp. */
#include "unwind/lost_return_address.h"

#include "image/plt.h"
#include "unwind/address_facts.h"
#include "unwind/call_sites.h"

typedef struct {
	FrameWalk walk;
	const Cursor *leaf;
	/* With a pointer to the leaf, the true caller may not be among the sites. */
	bool has_all_callers;
	int borne_out, possible;
	Cursor last_borne_out, last_possible;
	bool is_incomplete, has_untried_site;
} Inquiry;

static bool calls_function_of(const Cursor *parent, const Cursor *site)
{
	Range function, stub;
	uint64_t target;
	const char *name;
	if (!parent->image || !parent->in_call ||
	    !address_ends_call(parent->image, parent->address, &target) || !target ||
	    !function_around(site->image, site->address, &function))
		return false;
	if (!image_plt_stub_at(parent->image, target, &stub, &name))
		return parent->image == site->image &&
		       call_arrives_at(site->image, target, function);
	const Symbol *symbol = name ? image_symbol_named(site->image, name) : NULL;
	return symbol && call_arrives_at(site->image, symbol->address, function);
}

static StepResult step_assuming(Inquiry *inquiry, uint64_t return_address, Cursor *site)
{
	Cursor assumed = *inquiry->leaf;
	register_set(&assumed.registers, REGISTER_RETURN, return_address);
	return step_to_caller(&inquiry->walk, &assumed, site);
}

static void try_site(Inquiry *inquiry, uint64_t return_address)
{
	Cursor site, parent;
	if (step_assuming(inquiry, return_address, &site) != STEPPED ||
	    cursor_pc(&site) != return_address || !site.image)
		return;
	StepResult step = step_to_caller(&inquiry->walk, &site, &parent);
	/* Its frame has a size of its own, so the stack speaks neither for nor against it. */
	inquiry->has_untried_site |= step == END_UNKNOWN_REGISTER;
	bool is_named = step == STEPPED && calls_function_of(&parent, &site);
	if (!is_named && !inquiry->has_all_callers)
		return;
	uint64_t root_sp;
	bool leads_to_root = step == END_ROOT ||
			     (step == STEPPED && walks_to_root(&inquiry->walk, parent, &root_sp));
	if (!leads_to_root)
		return;
	inquiry->possible++;
	inquiry->last_possible = site;
	if (is_named) {
		inquiry->borne_out++;
		inquiry->last_borne_out = site;
	}
}

static void try_sites(Inquiry *inquiry, const GArray *sites, uint64_t bias)
{
	inquiry->is_incomplete |= !sites;
	for (guint i = 0; sites && i < sites->len; i++)
		try_site(inquiry, g_array_index(sites, uint64_t, i) + bias);
}

static void try_other_files(Inquiry *inquiry, const GPtrArray *names)
{
	const CodeMap *code = inquiry->walk.code;
	g_autoptr(GArray) files = names->len && code->list ? code->list(code->context) : NULL;
	for (guint i = 0; files && i < files->len; i++) {
		LoadedImage file = g_array_index(files, LoadedImage, i);
		for_each (const char, name, names)
			if (file.image != inquiry->leaf->image && image_links_to(file.image, name))
				try_sites(inquiry,
					  calls_of_import(file.image, name, inquiry->walk.work)
						  ->sites,
					  file.bias);
	}
}

StepResult step_without_return_address(const FrameWalk *walk, const Cursor *frame, Cursor *caller)
{
	Range leaf;
	if (walk->is_trial || !frame->image ||
	    !function_around(frame->image, frame->address, &leaf))
		return END_UNKNOWN_REGISTER;
	Inquiry inquiry = { *walk, frame };
	inquiry.walk.notes = &(FrameNotes){ 0 };
	inquiry.walk.is_trial = true;
	const Calls *own = calls_of_function(frame->image, leaf.address, walk->work);
	inquiry.has_all_callers = function_is_only_called_directly(frame->image, leaf);
	if (own->sites && own->sites->len == 1 && inquiry.has_all_callers)
		return step_assuming(&inquiry, g_array_index(own->sites, uint64_t, 0) + frame->bias,
				     caller);
	try_sites(&inquiry, own->sites, frame->bias);
	try_other_files(&inquiry, own->names);
	if (inquiry.is_incomplete || *walk->work > MAX_WORK_BYTES)
		return END_UNKNOWN_REGISTER;
	if (inquiry.borne_out == 1)
		*caller = inquiry.last_borne_out;
	else if (inquiry.possible == 1 && !inquiry.has_untried_site)
		*caller = inquiry.last_possible;
	else
		return END_UNKNOWN_REGISTER;
	return STEPPED;
}
