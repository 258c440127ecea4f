/* Walks this program's own stack, for which glibc's backtrace gives the truth. */
#include <execinfo.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stddef.h>
#include <ucontext.h>
#include <unistd.h>

#include "process/address_space.h"
#include "unwind/unwind.h"

#undef fail
#include <cmocka.h>

enum { MAX_TRUE_FRAMES = 64 };

static AddressSpace *space;

static bool find_code(void *context, uint64_t address, Image **image, uint64_t *bias)
{
	const Mapping *mapping = address_space_mapping_at(space, address);
	LoadedImage loaded = { 0 };
	if (!mapping || !mapping->executable)
		return false;
	address_space_image_at(space, address, &loaded);
	*image = loaded.image;
	*bias = loaded.bias;
	return true;
}

static uint64_t address_in_process(const NativeFrame *frame)
{
	g_autoptr(GArray) images = address_space_images(space);
	for (LoadedImage *loaded = (void *)images->data; images->len > 0; loaded++)
		if (loaded->image == frame->image)
			return frame->address + loaded->bias;
	return 0;
}

static __attribute__((noinline)) void compare_with_backtrace(void)
{
	void *truth[MAX_TRUE_FRAMES];
	int count = backtrace(truth, MAX_TRUE_FRAMES);
	ucontext_t context;
	getcontext(&context);

	Snapshot snapshot = { .read_live = address_space_read, .live_source = space };
	const greg_t *registers = context.uc_mcontext.gregs;
	register_set(&snapshot.registers, REGISTER_PC, registers[REG_RIP]);
	register_set(&snapshot.registers, REGISTER_SP, registers[REG_RSP]);
	register_set(&snapshot.registers, REGISTER_RBX, registers[REG_RBX]);
	register_set(&snapshot.registers, REGISTER_FP, registers[REG_RBP]);

	g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(NativeFrame));
	assert_int_equal(unwind(&snapshot, &(CodeMap){ find_code }, frames), END_ROOT);
	assert_true(address_space_confirm_images(space));

	/* Counted from the root, since a sanitizer adds a frame of its own to backtrace's. */
	assert_in_range(count - frames->len, 0, 1);
	for (guint i = 1; i < frames->len; i++) {
		uint64_t ours = address_in_process(&g_array_index(frames, NativeFrame, i));
		assert_in_range((uintptr_t)truth[count - frames->len + i] - ours, 0, 1);
	}
}

static int compare_in_callback(const void *a, const void *b)
{
	compare_with_backtrace();
	return COMPARE(*(const int *)a, *(const int *)b);
}

static void walks_through_a_library(void **state)
{
	int numbers[] = { 2, 1 };
	qsort(numbers, G_N_ELEMENTS(numbers), sizeof(*numbers), compare_in_callback);
}

static void compare_in_handler(int number)
{
	compare_with_backtrace();
}

static void walks_through_a_signal_handler(void **state)
{
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = compare_in_handler }, NULL);
	raise(SIGUSR1);
}

static void *compare_in_thread(void *unused)
{
	compare_with_backtrace();
	return NULL;
}

static void walks_a_thread_to_its_root(void **state)
{
	g_thread_join(g_thread_new("walker", compare_in_thread, NULL));
}

int main(void)
{
	ImageCache *cache = image_cache_new();
	void *loads_libgcc[1];
	backtrace(loads_libgcc, 1);
	space = address_space_open(getpid(), getpid(), cache);
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(walks_through_a_library),
		cmocka_unit_test(walks_through_a_signal_handler),
		cmocka_unit_test(walks_a_thread_to_its_root),
	};
	int failures = cmocka_run_group_tests(tests, NULL, NULL);
	address_space_free(space);
	image_cache_free(cache);
	return failures;
}
