/* Every direct call of the leaf is tried. Each puts its own function's return address in a certain
 * slot, so the stack refutes most: what is there must lead to a root. A site is proved if that word
 * also follows a call of its very function. */
#include "unwind/lost_return_address.h"

#include "image/plt.h"
#include "unwind/address_facts.h"
#include "unwind/call_sites.h"

enum { MOST_PARENTS = 16 };

/* The frame two above the leaf. Many sites lead to the same. */
typedef struct {
	uint64_t sp, pc;
	bool leads_to_root;
} Parent;

typedef struct {
	FrameWalk walk;
	const Cursor *leaf;
	Parent parents[MOST_PARENTS];
	int parent_count;
	int survivors, proved;
	Cursor last_survivor, last_proved;
	bool is_incomplete;
} Inquiry;

static bool leads_to_root(Inquiry *inquiry, const Cursor *frame)
{
	for (const Parent *at = inquiry->parents; at < inquiry->parents + inquiry->parent_count;
	     at++)
		if (at->sp == cursor_sp(frame) && at->pc == cursor_pc(frame))
			return at->leads_to_root;
	if (inquiry->parent_count == MOST_PARENTS) {
		inquiry->is_incomplete = true;
		return false;
	}
	uint64_t root_sp;
	Parent parent = { cursor_sp(frame), cursor_pc(frame),
			  walks_to_root(&inquiry->walk, *frame, &root_sp) };
	inquiry->parents[inquiry->parent_count++] = parent;
	return parent.leads_to_root;
}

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

static void try_site(Inquiry *inquiry, uint64_t return_address)
{
	Cursor assumed = *inquiry->leaf, site, parent;
	register_set(&assumed.registers, REGISTER_RETURN, return_address);
	if (step_to_caller(&inquiry->walk, &assumed, &site) != STEPPED ||
	    cursor_pc(&site) != return_address || !site.image)
		return;
	StepResult step = step_to_caller(&inquiry->walk, &site, &parent);
	/* Its frame has a size of its own, so the stack cannot speak against it. */
	inquiry->is_incomplete |= step == END_UNKNOWN_REGISTER;
	if (step != END_ROOT && (step != STEPPED || !leads_to_root(inquiry, &parent)))
		return;
	inquiry->survivors++;
	inquiry->last_survivor = site;
	if (step == STEPPED && calls_function_of(&parent, &site)) {
		inquiry->proved++;
		inquiry->last_proved = site;
	}
}

static void try_sites(Inquiry *inquiry, const GArray *sites, uint64_t bias)
{
	inquiry->is_incomplete |= !sites;
	for (guint i = 0; sites && i < sites->len; i++)
		try_site(inquiry, g_array_index(sites, uint64_t, i) + bias);
}

static void try_other_files(Inquiry *inquiry, uint64_t function)
{
	const CodeMap *code = inquiry->walk.code;
	g_autoptr(GPtrArray) names = exported_names_of(inquiry->leaf->image, function);
	g_autoptr(GArray) files = names->len && code->list ? code->list(code->context) : NULL;
	for (guint i = 0; files && i < files->len; i++) {
		LoadedImage file = g_array_index(files, LoadedImage, i);
		for_each (const char, name, names)
			if (file.image != inquiry->leaf->image && image_links_to(file.image, name))
				try_sites(inquiry,
					  calls_of_import(file.image, name, inquiry->walk.work),
					  file.bias);
	}
}

static int count_rooted_parents(const Inquiry *inquiry)
{
	int count = 0;
	for (int i = 0; i < inquiry->parent_count; i++)
		count += inquiry->parents[i].leads_to_root;
	return count;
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
	const GArray *own = calls_of_function(frame->image, leaf.address, walk->work);
	/* With a pointer to it, the true caller may be none of those that are tried. */
	bool has_all_callers = function_is_only_called_directly(frame->image, leaf);
	if (own && own->len == 1 && has_all_callers) {
		Cursor assumed = *frame;
		register_set(&assumed.registers, REGISTER_RETURN,
			     g_array_index(own, uint64_t, 0) + frame->bias);
		return step_to_caller(&inquiry.walk, &assumed, caller);
	}
	try_sites(&inquiry, own, frame->bias);
	try_other_files(&inquiry, leaf.address);
	if (inquiry.is_incomplete || *walk->work > MAX_WORK_BYTES)
		return END_UNKNOWN_REGISTER;
	/* A word that is left from an earlier call could prove a site too, but then the true one
	 * would have survived with another parent. */
	if (inquiry.proved == 1 && count_rooted_parents(&inquiry) == 1)
		*caller = inquiry.last_proved;
	else if (inquiry.survivors == 1 && has_all_callers)
		*caller = inquiry.last_survivor;
	else
		return END_UNKNOWN_REGISTER;
	return STEPPED;
}
