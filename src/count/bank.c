#include "count/bank.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "count/translation.h"

struct Bank {
	Plan *plan;
	StubData *data;
	GArray *booked; /* of uint64_t, for each counter */
};

/* Only a memory file takes the seal, which also keeps the process from making our reads fault. */
static void *map_their_file(pid_t tid, int64_t their_fd, size_t size)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", tid, (int)their_fd);
	auto_close int fd = open(path, O_RDWR | O_CLOEXEC);
	if (fd < 0 || fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK) || ftruncate(fd, (off_t)size))
		return MAP_FAILED;
	return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
}

Bank *bank_open(const PlanPlacement *placement, Tracee *tracee)
{
	Plan *plan = placement->plan;
	Syscall create = { SYS_memfd_create,
			   { trapped_space_label(tracee->process->space),
			     MFD_CLOEXEC | MFD_ALLOW_SEALING } };
	int64_t fd = trapped_space_call(tracee, &create);
	if (fd < 0)
		return NULL;
	Syscall map = { SYS_mmap,
			{ stub_address(placement, plan->stubs_room), plan->data_room,
			  PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd, 0 } };
	StubData *data = trapped_space_call(tracee, &map) < 0
				 ? MAP_FAILED
				 : map_their_file(tracee->tid, fd, plan->data_room);
	trapped_space_call(tracee, &(Syscall){ SYS_close, { fd } });
	if (data == MAP_FAILED)
		return NULL;

	Range span = plan_span(plan);
	*data = (StubData){ span.address + placement->bias, span.size, placement->table.address,
			    placement->rooms.address };
	Bank bank = { plan, data, g_array_new(FALSE, TRUE, sizeof(uint64_t)) };
	return g_rc_box_dup(sizeof bank, &bank);
}

Bank *bank_ref(Bank *bank)
{
	return bank ? g_rc_box_acquire(bank) : NULL;
}

static void clear_bank(void *data)
{
	Bank *bank = data;
	bank_collect(bank);
	munmap(bank->data, bank->plan->data_room);
	g_array_unref(bank->booked);
}

void bank_unref(Bank *bank)
{
	if (bank)
		g_rc_box_release_full(bank, clear_bank);
}

void bank_collect(Bank *bank)
{
	g_array_set_size(bank->booked, bank->plan->counters->len);
	for (guint i = 0; i < bank->booked->len; i++) {
		uint64_t *booked = &g_array_index(bank->booked, uint64_t, i);
		uint64_t value = __atomic_load_n(&bank->data->counters[i], __ATOMIC_RELAXED);
		if (value != *booked)
			plan_credit(bank->plan, i, (int64_t)(value - *booked));
		*booked = value;
	}
}

void bank_close_table(Bank *bank)
{
	bank->data->size = 0;
}
