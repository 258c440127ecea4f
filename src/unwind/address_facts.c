#include "unwind/address_facts.h"

#include "unwind/direct_calls.h"
#include "unwind/step.h"

enum { MOST_ADDRESSES_PER_IMAGE = 1 << 16 };

static void facts_free(void *element)
{
	AddressFacts *facts = element;
	g_bytes_unref(facts->rule);
	g_free(facts->way_out[0]);
	g_free(facts->way_out[1]);
	g_free(facts->edges);
	g_free(facts);
}

AddressFacts *address_facts(Image *image, uint64_t address)
{
	static const char key;
	GHashTable *all_facts = image_attached_table(image, &key, facts_free);
	AddressFacts *facts = g_hash_table_lookup(all_facts, GSIZE_TO_POINTER(address));
	if (facts)
		return facts;

	if (g_hash_table_size(all_facts) == MOST_ADDRESSES_PER_IMAGE)
		g_hash_table_remove_all(all_facts);
	facts = g_new0(AddressFacts, 1);
	facts->address = address;
	facts->has_entry = image_unwind_entry(image, address, &facts->entry);
	g_hash_table_insert(all_facts, GSIZE_TO_POINTER(address), facts);
	return facts;
}

static bool is_call_of_size(Image *image, AddressFacts *facts, size_t size)
{
	uint64_t start = facts->address + 1 - size;
	const uint8_t *bytes = image_bytes(image, start, size);
	Instruction call;
	if (!bytes || !instruction_decode(bytes, size, start, &call) || call.size != size ||
	    call.flow != FLOW_CALL)
		return false;
	facts->call_target = call.target;
	return true;
}

bool address_ends_call(Image *image, uint64_t address, uint64_t *target)
{
	AddressFacts *facts = address_facts(image, address);
	if (facts->ends_call == FINDING_NOT_SOUGHT) {
		bool found = is_call_of_size(image, facts, DIRECT_CALL_BYTES);
		for (size_t size = SHORTEST_CALL_BYTES; !found && size <= MAX_CALL_BYTES; size++)
			found = is_call_of_size(image, facts, size);
		facts->ends_call = found ? FINDING_YES : FINDING_NO;
	}
	*target = facts->call_target;
	return facts->ends_call == FINDING_YES;
}

bool function_is_only_called_directly(Image *image, Range function)
{
	AddressFacts *entry = address_facts(image, function.address);
	if (entry->is_only_called_directly == FINDING_NOT_SOUGHT)
		entry->is_only_called_directly =
			is_only_called_directly(image, function) ? FINDING_YES : FINDING_NO;
	return entry->is_only_called_directly == FINDING_YES;
}
