#include <unistd.h>

#include "capture/stack_copy.h"
#include "unit.h"

enum { POOL_BYTES = 16 << 20, DEPTH_BYTES = 200 << 10 };

static size_t bytes_copied_for(pid_t tid)
{
	g_autofree char *pool = g_malloc0(POOL_BYTES);
	ImageCache *cache = image_cache_new();
	AddressSpace *space = address_space_open(getpid(), getpid(), cache);
	g_autoptr(GByteArray) buffer = g_byte_array_new();
	uint64_t sp = (uintptr_t)pool + RED_ZONE_BYTES;
	Snapshot snapshot = { .thread_pointer = sp + DEPTH_BYTES };
	register_set(&snapshot.registers, REGISTER_SP, sp);
	copy_stack(space, 0, &(StackExtent){ tid }, buffer, &snapshot);
	address_space_free(space);
	image_cache_free(cache);
	return snapshot.stack_size;
}

static void a_stack_amid_a_shared_mapping_is_copied_whole(void **state)
{
	assert_int_equal(bytes_copied_for(getpid() + 1), RED_ZONE_BYTES + DEPTH_BYTES);
}

static void the_main_threads_control_block_marks_no_stack(void **state)
{
	assert_in_range(bytes_copied_for(getpid()), 1, DEPTH_BYTES / 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_stack_amid_a_shared_mapping_is_copied_whole),
		cmocka_unit_test(the_main_threads_control_block_marks_no_stack),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
