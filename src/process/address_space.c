#include "process/address_space.h"

#include "process/image_cache.h"

struct AddressSpace {
	ProcessView view;
	uint32_t generation;
	GArray *code; /* of LoadedCode, by address */
	bool out_of_date;
};

static LoadedCode *code_at_index(const GArray *code, size_t index)
{
	return &g_array_index(code, LoadedCode, index);
}

static void clear_code(void *code)
{
	loaded_code_close(code, CODE_UNOPENED);
}

/* Whether anonymous code lies where this mapping's file would have its own, as when a program has
 * moved that to huge pages. */
static bool follows_moved_code(ProcessView *view, const Maps *maps, size_t index)
{
	const Mapping *mapping = &maps->mappings[index];
	if (index == 0 || !mapping->inode || !mapping[-1].executable || mapping[-1].inode ||
	    *mapping[-1].path == '[')
		return false;
	if (index > 1 && maps_same_file(&mapping[-2], mapping))
		return !mapping[-2].executable;
	char magic[SELFMAG];
	return process_view_read(view, mapping[-1].start, magic, SELFMAG) == SELFMAG &&
	       memcmp(magic, ELFMAG, SELFMAG) == 0;
}

static GArray *list_code(ProcessView *view, const Maps *maps)
{
	GArray *code = g_array_new(FALSE, FALSE, sizeof(LoadedCode));
	g_array_set_clear_func(code, clear_code);
	for (size_t i = 0; i < maps->count; i++) {
		const Mapping *mapping = &maps->mappings[i];
		if (mapping->executable ? mapping->inode || strcmp(mapping->path, "[vdso]") == 0
					: follows_moved_code(view, maps, i))
			g_array_append_vals(code, &(LoadedCode){ mapping }, 1);
	}
	return code;
}

/* The index of the first that ends above the address. */
static size_t code_index(const GArray *code, uint64_t address)
{
	return count_leading(i, code->len, code_at_index(code, i)->mapping->end <= address);
}

static bool is_same_mapping(const Mapping *a, const Mapping *b)
{
	return a->start == b->start && a->end == b->end && a->offset == b->offset &&
	       maps_same_file(a, b);
}

/* Moves over what is still mapped, and returns whether that is everything on both sides. */
static bool carry_over(GArray *old, GArray *new)
{
	size_t kept = 0;
	for (size_t i = 0; i < old->len; i++) {
		LoadedCode *before = code_at_index(old, i);
		size_t index = code_index(new, before->mapping->start);
		if (index == new->len || before->state == CODE_REPLACED)
			continue;
		LoadedCode *after = code_at_index(new, index);
		if (!is_same_mapping(before->mapping, after->mapping))
			continue;
		before->mapping = after->mapping;
		*after = *before;
		before->loaded.image = NULL;
		kept++;
	}
	return kept == old->len && kept == new->len;
}

bool address_space_has_ended(const AddressSpace *space)
{
	return process_view_has_ended(&space->view);
}

/* One whose reading waits for no disk, and touches no device. */
static uint64_t harmless_address(const Maps *maps)
{
	for (size_t i = maps->count; i-- > 0;)
		if (strcmp(maps->mappings[i].path, "[vdso]") == 0)
			return maps->mappings[i].start;
	return maps->mappings[0].start;
}

bool address_space_refresh(AddressSpace *space, pid_t tid)
{
	Maps maps;
	if (!space->view.operations->read_maps(&space->view, tid, &maps))
		return false;
	space->view.mapped_address = harmless_address(&maps);
	/* After an exec, they are those of another program. */
	if (address_space_has_ended(space)) {
		maps_clear(&maps);
		errno = ESRCH;
		return false;
	}
	GArray *code = list_code(&space->view, &maps);
	if (!carry_over(space->code, code))
		space->generation++;
	g_array_unref(space->code);
	maps_clear(&space->view.maps);
	space->code = code;
	space->view.maps = maps;
	space->view.tid = tid;
	space->out_of_date = false;
	return true;
}

AddressSpace *address_space_of_view(ProcessView view)
{
	AddressSpace *space = g_new(AddressSpace, 1);
	*space = (AddressSpace){ view };
	space->code = list_code(&space->view, &space->view.maps);
	image_cache_add_space(view.cache, space);
	if (address_space_refresh(space, view.tid))
		return space;
	int cause = errno;
	address_space_free(space);
	errno = cause;
	return NULL;
}

void address_space_free(AddressSpace *space)
{
	if (!space)
		return;
	g_array_unref(space->code);
	maps_clear(&space->view.maps);
	close_descriptor(&space->view.memory_fd);
	close_descriptor(&space->view.root_fd);
	image_cache_remove_space(space->view.cache, space);
	g_free(space);
}

pid_t address_space_pid(const AddressSpace *space)
{
	return space->view.pid;
}

pid_t address_space_thread(const AddressSpace *space)
{
	return space->view.tid;
}

int address_space_root(const AddressSpace *space)
{
	return space->view.root_fd;
}

char *address_space_working_directory(const AddressSpace *space)
{
	return space->view.operations->working_directory(&space->view);
}

char **address_space_environment(const AddressSpace *space)
{
	return space->view.operations->environment(&space->view);
}

size_t address_space_read(void *space, uint64_t address, void *buffer, size_t size)
{
	return process_view_read(&((AddressSpace *)space)->view, address, buffer, size);
}

uint32_t address_space_generation(const AddressSpace *space)
{
	return space->generation;
}

const Mapping *address_space_mappings(const AddressSpace *space, size_t *count)
{
	*count = space->view.maps.count;
	return space->view.maps.mappings;
}

const Mapping *address_space_mapping_at(const AddressSpace *space, uint64_t address)
{
	return maps_find(&space->view.maps, address);
}

static bool open_code(AddressSpace *space, LoadedCode *code)
{
	if (code->state == CODE_UNOPENED)
		loaded_code_open(code, &space->view);
	space->out_of_date |= code->state == CODE_REPLACED;
	return code->state == CODE_OPEN;
}

/* Anonymous memory can be a .bss, or code that the program has moved to huge pages. */
static bool may_belong_to(const Mapping *mapping, const LoadedCode *code)
{
	return mapping->inode ? maps_same_file(mapping, code->mapping)
			      : mapping == code->mapping || code->mapping->inode;
}

bool address_space_image_at(AddressSpace *space, uint64_t address, LoadedImage *loaded)
{
	const Mapping *mapping = address_space_mapping_at(space, address);
	if (!mapping)
		return false;
	size_t next = code_index(space->code, address);
	const size_t neighbours[] = { next, next - 1 };
	for (size_t i = 0; i < G_N_ELEMENTS(neighbours); i++) {
		if (neighbours[i] >= space->code->len)
			continue;
		LoadedCode *code = code_at_index(space->code, neighbours[i]);
		if (may_belong_to(mapping, code) && open_code(space, code) &&
		    image_segment_at(code->loaded.image, address - code->loaded.bias)) {
			code->awaits_confirmation = true;
			*loaded = code->loaded;
			return true;
		}
	}
	return false;
}

GArray *address_space_images(AddressSpace *space)
{
	bool has_executable = false;
	GArray *images = g_array_new(FALSE, FALSE, sizeof(LoadedImage));
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	for (size_t i = 0; i < space->code->len; i++) {
		LoadedCode *code = code_at_index(space->code, i);
		if (!code->mapping->inode || !open_code(space, code))
			continue;
		/* A piece that is mapped apart from its header has no data beside it. */
		if (!code->header_in_process.size || !g_hash_table_add(seen, code->loaded.image))
			continue;
		bool is_executable = !has_executable && space->view.operations->is_program(
								&space->view, code->mapping);
		has_executable |= is_executable;
		g_array_insert_val(images, is_executable ? 0 : images->len, code->loaded);
	}
	return images;
}

bool address_space_confirm_images(AddressSpace *space)
{
	for (size_t i = 0; i < space->code->len; i++) {
		LoadedCode *code = code_at_index(space->code, i);
		if (code->awaits_confirmation && !loaded_code_is_current(code, &space->view)) {
			code->state = CODE_REPLACED;
			space->out_of_date = true;
		}
		code->awaits_confirmation = false;
	}
	bool confirmed = !space->out_of_date;
	space->out_of_date = false;
	return confirmed;
}

void address_space_drop_all(AddressSpace *space)
{
	for (size_t i = 0; i < space->code->len; i++) {
		LoadedCode *code = code_at_index(space->code, i);
		loaded_code_close(code, code->state == CODE_OPEN ? CODE_UNOPENED : code->state);
	}
	close_descriptor(&space->view.root_fd);
}

void address_space_drop_unused(AddressSpace *space)
{
	if (address_space_has_ended(space)) {
		address_space_drop_all(space);
		return;
	}
	for (size_t i = 0; i < space->code->len; i++) {
		LoadedCode *code = code_at_index(space->code, i);
		if (code->state != CODE_OPEN)
			loaded_code_close(code, code->state);
		else if (loaded_code_is_current(code, &space->view))
			image_cache_continue_use(code->loaded.image, code->mapping, &space->view);
		else
			loaded_code_close(code, CODE_REPLACED);
	}
}
