#include "record/sampler.h"

#include "image/debug_file.h"
#include "image/demangle.h"
#include "image/dwarf_calls.h"
#include "image/function_names.h"
#include "image/symbols.h"
#include "record/warnings.h"
#include "values/arguments.h"

enum { MOST_FUNCTIONS_WARMED = 16, MOST_COLD_PLACES = 1024 };

typedef struct {
	pid_t pid;
	uint64_t address;
} ColdPlace;

void values_init(Values *values, const RecordOptions *options)
{
	*values = (Values){ wants_values(&options->values) ? value_pool_new(!options->unmasked)
							   : NULL,
			    g_array_new(FALSE, FALSE, sizeof(ColdPlace)) };
}

void values_clear(Values *values)
{
	g_clear_pointer(&values->pool, value_pool_release);
	g_array_unref(values->cold);
}

static void warm_up(const Sampler *sampler, Image *image, uint64_t address)
{
	image_load_debug_info(image, &sampler->options->debug);
	image_source_at(image, address);
	/* Go's code is named without its DWARF. */
	DwarfIndex *index = image_dwarf_index(image);
	GArray *calls = index ? dwarf_calls_at(index, address, &(Range){ 0 }) : NULL;
	if (calls)
		g_array_unref(calls);
}

static bool warm_up_functions(const Sampler *sampler, Image *image, const Split *split)
{
	g_autofree char *word = telling_word(split->function);
	size_t count;
	const Symbol *symbols = image_symbols(image, &count);
	g_autoptr(GArray) addresses = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	for (size_t i = 0; i < count && addresses->len < MOST_FUNCTIONS_WARMED; i++) {
		g_autofree char *name = symbols[i].is_function && strstr(symbols[i].name, word)
						? demangle_short(symbols[i].name)
						: NULL;
		if (name && split_is_of(split, name, symbols[i].name))
			g_array_append_val(addresses, symbols[i].address);
	}
	/* Afterwards, since that can add symbols. */
	for (guint i = 0; i < addresses->len; i++)
		warm_up(sampler, image, g_array_index(addresses, uint64_t, i));
	return addresses->len;
}

/* What is attached to an image under that key. */
enum { NOT_SEARCHED, LACKS_FUNCTIONS, HAS_FUNCTION };
static const char search_key;

static void search_image(Sampler *sampler, Image *image)
{
	const WantedValues *wanted = &sampler->options->values;
	uint32_t found = 0;
	image_load_debug_info(image, &sampler->options->debug);
	for (guint i = 0; i < count_splits(wanted); i++)
		found |= (uint32_t)warm_up_functions(sampler, image, wanted->splits->pdata[i]) << i;
	sampler->values.splits_with_symbols |= found;
	image_attach(image, &search_key, GINT_TO_POINTER(found ? HAS_FUNCTION : LACKS_FUNCTIONS),
		     NULL);
}

void values_prepare(WatchedProcess *process)
{
	Sampler *sampler = process->sampler;
	AddressSpace *space = process->program.space;
	ValueSearches *searched = &process->value_searches;
	ValueSearches due = { process->program.number, address_space_generation(space) };
	if (!count_splits(&sampler->options->values) || sampler_is_tracing(sampler) ||
	    !memcmp(searched, &due, sizeof due))
		return;
	*searched = due;
	g_autoptr(GArray) images = address_space_images(space);
	for (guint i = 0; i < images->len; i++)
		if (!image_attachment(g_array_index(images, LoadedImage, i).image, &search_key))
			search_image(sampler, g_array_index(images, LoadedImage, i).image);
}

void values_warm_up(Sampler *sampler)
{
	GArray *cold = sampler->values.cold;
	if (!cold->len || sampler_is_tracing(sampler))
		return;
	for (guint i = 0; i < cold->len; i++) {
		ColdPlace place = g_array_index(cold, ColdPlace, i);
		WatchedProcess *process = sampler_find(sampler, place.pid);
		LoadedImage code;
		if (process && process->program.space &&
		    address_space_image_at(process->program.space, place.address, &code))
			warm_up(sampler, code.image, place.address - code.bias);
	}
	g_array_set_size(cold, 0);
}

bool values_take_news(Values *values)
{
	bool was_cold = values->was_cold;
	values->was_cold = false;
	return was_cold;
}

/* So that a split does not unpack the debug files of every library. */
static bool is_of_interest(void *source, Image *image)
{
	const Sampler *sampler = ((Walk *)source)->thread->process->sampler;
	const WantedValues *wanted = &sampler->options->values;
	return wanted->all_arguments || image_has_dwarf(image) ||
	       sampler->values.splits_with_symbols != (1u << count_splits(wanted)) - 1 ||
	       GPOINTER_TO_INT(image_attachment(image, &search_key)) != LACKS_FUNCTIONS;
}

static uint64_t bias_of(const Walk *walk, const Image *image)
{
	guint at = 0;
	while (g_array_index(walk->frames, NativeFrame, at).image != image)
		at++;
	return g_array_index(walk->frames, NativeFrame, at).bias;
}

static bool may_read_dwarf(void *source, Image *image, uint64_t address)
{
	const Walk *walk = source;
	Sampler *sampler = walk->thread->process->sampler;
	if (image_is_warm_at(image, address))
		return true;
	if (!sampler_is_tracing(sampler)) {
		warm_up(sampler, image, address);
		return true;
	}
	ColdPlace place = { walk->thread->task.pid, address + bias_of(walk, image) };
	if (sampler->values.cold->len < MOST_COLD_PLACES)
		g_array_append_val(sampler->values.cold, place);
	sampler->values.was_cold = true;
	return false;
}

/* To read a device's memory can act on the device. */
static bool is_device(const Mapping *mapping)
{
	static const char *const devices[] = { "/dev/*", "/sys/*", "anon_inode:*", NULL };
	static const char *const memory[] = { "/dev/shm/*", "/dev/zero", "/dev/hugepages/*", NULL };
	return mapping && mapping->inode && matches_any(devices, mapping->path) &&
	       !matches_any(memory, mapping->path);
}

static size_t read_still(void *source, uint64_t address, void *buffer, size_t size)
{
	const Walk *walk = source;
	AddressSpace *space = walk->thread->process->program.space;
	if (snapshot_read((void *)&walk->snapshot, address, buffer, size) == size)
		return size;
	return is_device(address_space_mapping_at(space, address))
		       ? 0
		       : address_space_read(space, address, buffer, size);
}

/* Only what cannot have changed since the snapshot. */
static size_t read_after_moving(void *source, uint64_t address, void *buffer, size_t size)
{
	const Walk *walk = source;
	AddressSpace *space = walk->thread->process->program.space;
	size_t copied = snapshot_read((void *)&walk->snapshot, address, buffer, size);
	LoadedImage file;
	if (copied || !address_space_image_at(space, address, &file))
		return copied;
	const Segment *segment = image_segment_at(file.image, address - file.bias);
	size = MIN(size, segment->address + segment->memory_size - (address - file.bias));
	return segment->flags & PF_W ? 0 : address_space_read(space, address, buffer, size);
}

static void release_set(void *set)
{
	if (set)
		value_set_release(set);
}

void read_values(Walk *walk, bool stands_still)
{
	ValueStack stack = {
		walk->frames,	walk->states,	stands_still ? read_still : read_after_moving,
		is_of_interest, may_read_dwarf, walk,
		stands_still
	};
	walk->values = g_ptr_array_new_full(walk->frames->len, release_set);
	g_ptr_array_set_size(walk->values, (gint)walk->frames->len);
	read_native_values(&stack, &walk->thread->process->sampler->options->values,
			   (ValueSet **)walk->values->pdata);
	walk->values_lack_registers = stack.lacks_registers;
}

void keep_values(Sampler *sampler, GArray *locations)
{
	Values *values = &sampler->values;
	for (guint i = 0; values->pool && i < locations->len; i++) {
		Location *location = &g_array_index(locations, Location, i);
		if (location->values)
			location->values = value_pool_keep(values->pool, location->values);
	}
	if (values->pool && value_pool_has_overflowed(values->pool))
		sampler_warn(
			sampler, WARNING_TOO_MANY_VALUES,
			"the run reached the limit of %d distinct values or %d MiB of them, and "
			"later ones are not told apart; split by something coarser",
			MAX_VALUE_SETS, MAX_VALUE_POOL_BYTES >> 20);
}

void release_values(GArray *locations)
{
	for (guint i = 0; i < locations->len; i++)
		release_set(g_array_index(locations, Location, i).values);
}
