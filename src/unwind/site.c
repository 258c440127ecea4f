#include "unwind/site.h"

#include "arch/instruction.h"

enum { MAX_SITES_PER_IMAGE = 1 << 16, DIRECT_CALL_BYTES = 5, MAX_CALL_BYTES = 8 };

static void site_free(void *site)
{
	g_bytes_unref(((Site *)site)->rule);
	g_free(site);
}

Site *site_at(Image *image, uint64_t address)
{
	static const char key;
	GHashTable *sites = image_attachment(image, &key);
	if (!sites) {
		sites = g_hash_table_new_full(NULL, NULL, NULL, site_free);
		image_attach(image, &key, sites, (GDestroyNotify)g_hash_table_unref);
	}
	Site *site = g_hash_table_lookup(sites, GSIZE_TO_POINTER(address));
	if (site)
		return site;

	if (g_hash_table_size(sites) == MAX_SITES_PER_IMAGE)
		g_hash_table_remove_all(sites);
	site = g_new0(Site, 1);
	site->address = address;
	site->has_entry = image_unwind_entry(image, address, &site->entry);
	g_hash_table_insert(sites, GSIZE_TO_POINTER(address), site);
	return site;
}

static bool is_call_of_size(Image *image, Site *site, size_t size)
{
	uint64_t start = site->address + 1 - size;
	const uint8_t *bytes = image_bytes(image, start, size);
	Instruction call;
	if (!bytes || !instruction_decode(bytes, size, start, &call) || call.size != size ||
	    call.flow != FLOW_CALL)
		return false;
	site->call_target = call.target;
	return true;
}

bool site_ends_call(Image *image, uint64_t address, uint64_t *target)
{
	Site *site = site_at(image, address);
	if (site->ends_call == ANSWER_NOT_SOUGHT) {
		bool found = is_call_of_size(image, site, DIRECT_CALL_BYTES);
		for (size_t size = 2; !found && size <= MAX_CALL_BYTES; size++)
			found = is_call_of_size(image, site, size);
		site->ends_call = found ? ANSWER_YES : ANSWER_NO;
	}
	*target = site->call_target;
	return site->ends_call == ANSWER_YES;
}
