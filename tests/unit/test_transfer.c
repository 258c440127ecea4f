/* Judges calls on descriptors of our own, as though we had been stopped in them. */
#include <fcntl.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "mend/fragile.h"
#include "unit.h"

enum { LARGE = 1 << 16, SOME = 4096 };

static char bytes[LARGE];
static Task self;

static size_t read_own_memory(void *unused, uint64_t address, void *buffer, size_t size)
{
	struct iovec ours = { buffer, size }, theirs = { (void *)address, size };
	ssize_t done = process_vm_readv(getpid(), &ours, 1, &theirs, 1, 0);
	return MAX(done, 0);
}

static const Caller caller = { &self, read_own_memory };

#define CALL(name, ...) (&(Syscall){ SYS_##name, { __VA_ARGS__ } })
#define BYTES ((uintptr_t)bytes)

static TransferVerdict verdict(const Syscall *call, int64_t result)
{
	Transfer transfer;
	return transfer_judge(&transfer, &caller, call, result);
}

static int a_pipe(int flags, int end)
{
	int ends[2];
	assert_int_equal(pipe2(ends, flags), 0);
	return ends[end];
}

static int a_socket(int type)
{
	int ends[2];
	assert_int_equal(socketpair(AF_UNIX, type, 0, ends), 0);
	return ends[0];
}

static int a_file(void)
{
	int fd = memfd_create("file", 0);
	assert_int_equal(ftruncate(fd, LARGE), 0);
	return fd;
}

static void what_is_short_by_nature_is_left_alone(void **state)
{
	const Syscall *calls[] = {
		CALL(read, a_pipe(0, 0), BYTES, LARGE),
		CALL(read, a_file(), BYTES, LARGE),
		CALL(read, a_socket(SOCK_STREAM), BYTES, LARGE),
		CALL(write, a_file(), BYTES, LARGE),
		CALL(write, a_pipe(O_NONBLOCK, 1), BYTES, LARGE),
		CALL(write, a_pipe(0, 1), BYTES, SOME),
		CALL(sendto, a_socket(SOCK_STREAM), BYTES, LARGE, MSG_DONTWAIT),
		CALL(recvfrom, a_socket(SOCK_DGRAM), BYTES, LARGE, MSG_WAITALL),
		CALL(sendfile, a_socket(SOCK_STREAM), a_file(), (uintptr_t) & (off_t){ LARGE },
		     LARGE),
		CALL(splice, a_socket(SOCK_STREAM), 0, a_pipe(0, 1), 0, LARGE),
		CALL(getdents64, a_file(), BYTES, LARGE),
	};
	for (size_t i = 0; i < G_N_ELEMENTS(calls); i++)
		if (verdict(calls[i], SOME) != TRANSFER_WHOLE)
			fail_msg("call %zu", i);
	assert_int_equal(verdict(CALL(recvmmsg, a_socket(SOCK_DGRAM), BYTES, 8, MSG_WAITFORONE), 1),
			 TRANSFER_WHOLE);
}

static void what_a_stop_cut_is_told_by_its_kind(void **state)
{
	int stream = a_socket(SOCK_STREAM);
	assert_int_equal(verdict(CALL(write, a_pipe(0, 1), BYTES, LARGE), SOME), TRANSFER_CUT);
	assert_int_equal(verdict(CALL(recvfrom, stream, BYTES, LARGE, MSG_WAITALL), 1),
			 TRANSFER_CUT);
	assert_int_equal(verdict(CALL(sendfile, stream, a_file(), 0, LARGE), SOME), TRANSFER_CUT);
	assert_int_equal(verdict(CALL(recvfrom, stream, BYTES, LARGE, MSG_WAITALL | MSG_PEEK), 1),
			 TRANSFER_REPEATABLE);
	assert_int_equal(verdict(CALL(read, open("/dev/zero", O_RDONLY), BYTES, LARGE), SOME),
			 TRANSFER_REPEATABLE);
	assert_int_equal(verdict(CALL(io_getevents, 0, 2, 2, BYTES, BYTES), 1), TRANSFER_IN_DOUBT);
}

static void waits_are_as_fragile_as_their_arguments_make_them(void **state)
{
	int timed = a_socket(SOCK_STREAM);
	setsockopt(timed, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){ 1 }, sizeof(struct timeval));
	const struct {
		const Syscall *call;
		Fragility fragility;
	} waits[] = {
		{ CALL(read, a_pipe(0, 0), BYTES, LARGE), WAIT_GOES_ON },
		{ CALL(read, eventfd(0, 0), BYTES, 8), WAIT_GOES_ON },
		{ CALL(futex, BYTES, FUTEX_WAIT_BITSET_PRIVATE, 0, BYTES), WAIT_GOES_ON },
		{ CALL(clock_nanosleep, 0, TIMER_ABSTIME, BYTES), WAIT_GOES_ON },
#ifdef SYS_poll
		{ CALL(poll, BYTES, 1, -1), WAIT_GOES_ON },
		{ CALL(poll, BYTES, 1, 100), WAIT_NEEDS_RESTART_SYSCALL },
#endif
		{ CALL(futex, BYTES, FUTEX_WAIT_PRIVATE, 0, BYTES), WAIT_NEEDS_RESTART_SYSCALL },
		{ CALL(clone, 0), WAIT_UNKNOWN },
		{ CALL(read, timed, BYTES, 1), WAIT_FAILS },
		{ CALL(epoll_pwait, 0), WAIT_FAILS },
		{ CALL(write, a_pipe(0, 1), BYTES, LARGE), WAIT_IS_CUT },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(waits); i++)
		if (judge_fragility(&caller, waits[i].call) != waits[i].fragility)
			fail_msg("wait %zu", i);
}

static void skipping_bytes_leaves_just_the_rest(void **state)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	for (int round = 0; round < 2000; round++) {
		struct iovec vector[8];
		int count = g_rand_int_range(random, 1, 9);
		char *end = bytes;
		for (int i = 0; i < count; end += vector[i++].iov_len)
			vector[i] = (struct iovec){ end, g_rand_int_range(random, 0, 5) };
		g_autoptr(GArray) spans = read_spans(&caller, (uintptr_t)vector, count);
		char *at = bytes + g_rand_int_range(random, 0, (int)(end - bytes) + 1);
		guint skipped = skip_spans(spans, at - bytes);
		assert_int_equal(skipped + spans->len, count);
		assert_true(!spans->len || g_array_index(spans, struct iovec, 0).iov_len);
		for (guint i = 0; i < spans->len;
		     at += g_array_index(spans, struct iovec, i++).iov_len)
			assert_ptr_equal(g_array_index(spans, struct iovec, i).iov_base, at);
		assert_ptr_equal(at, end);
	}
}

/* Another thread can change a call's memory after the kernel has read it. */
static void any_arguments_are_judged_without_harm(void **state)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(2);
	const uint64_t values[] = {
		0,	 1,	    1025,	 UINT64_MAX,   INT64_MAX,
		BYTES,	 BYTES + 1, MSG_WAITALL, a_pipe(0, 1), a_socket(SOCK_STREAM),
		a_file()
	};
	uint64_t *words = (uint64_t *)(void *)bytes;
	for (int round = 0; round < 50000; round++) {
		Syscall call = { g_rand_int_range(random, -1, 450) };
		for (int i = 0; i < 16; i++) {
			uint64_t value = values[g_rand_int_range(random, 0, G_N_ELEMENTS(values))];
			memcpy(i < SYSCALL_ARGUMENT_COUNT ? &call.arguments[i]
							  : &words[i - SYSCALL_ARGUMENT_COUNT],
			       &value, sizeof value);
		}
		Transfer transfer;
		int64_t result = g_rand_int_range(random, 1, 3);
		if (transfer_judge(&transfer, &caller, &call, result) == TRANSFER_CUT)
			assert_true(transfer.goal >= result ||
				    transfer.traits->shape == SHAPE_MESSAGES);
	}
}

int main(void)
{
	self = task_of(getpid(), gettid());
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(what_is_short_by_nature_is_left_alone),
		cmocka_unit_test(what_a_stop_cut_is_told_by_its_kind),
		cmocka_unit_test(waits_are_as_fragile_as_their_arguments_make_them),
		cmocka_unit_test(skipping_bytes_leaves_just_the_rest),
		cmocka_unit_test(any_arguments_are_judged_without_harm),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
