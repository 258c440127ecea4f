#include "analysis/deadlocks.h"
#include "analysis/idle.h"
#include "analysis/locks.h"
#include "analysis/stalls.h"
#include "stacks.h"
#include "unit.h"

enum { SHOTS = 20 };

#define IN_LIBC(function) ";" function "@libc.so.6"

/* The thread's stack for the whole run. */
static void add_thread(Profile *profile, int pid, int tid, const char *stack, WaitKind wait)
{
	add_row(profile, pid, tid, stack, (Sample){ .count = SHOTS, .wait = wait });
}

/* A letter for each row: i for idle, r for ranked. */
static void assert_idle(Profile *profile, const char *expected)
{
	mark_idle_samples(profile);
	g_autoptr(GString) found = g_string_new(NULL);
	for_each_sample (sample, profile)
		g_string_append_c(found, sample->idle ? 'i' : 'r');
	assert_string_equal(found->str, expected);
}

static void with_one_thread_nothing_is_idle(void **state)
{
	g_autoptr(Profile) profile = profile_new();
	add_thread(profile, 1, 1, "main;epoll_wait", WAIT_EVENT);
	assert_idle(profile, "r");
}

static void rubys_timer_is_no_second_thread(void **state)
{
	static const char *const waiters[] = { "timer@libruby", "serve" };
	for (size_t i = 0; i < G_N_ELEMENTS(waiters); i++) {
		g_autoptr(Profile) profile = profile_new();
		g_autofree char *stack = g_strdup_printf(
			"start_thread@libc.so.6;%s;epoll_wait@libc.so.6", waiters[i]);
		add_thread(profile, 1, 1, "main;nanosleep@libc.so.6", WAIT_SLEEP);
		add_thread(profile, 1, 2, stack, WAIT_EVENT);
		assert_idle(profile, i == 0 ? "ri" : "ii");
	}
}

static void beside_a_worker_each_wait_is_judged_by_its_kind_and_stack(void **state)
{
	static const struct {
		const char *stack;
		WaitKind wait;
		const char *verdicts;
	} cases[] = {
		{ "accept", WAIT_EVENT, "ri" },
		{ "tick;nanosleep", WAIT_SLEEP, "ri" },
		{ "watch;poll", WAIT_POLL, "ri" },
		{ "save;fsync", WAIT_FILE, "rr" },
		{ "ask;recv", WAIT_SOCKET, "rr" },
		{ "log;lock", WAIT_LOCK, "rr" },
		{ "system;wait4", WAIT_CHILD, "rr" },
		{ "mutex_test" IN_LIBC("pthread_cond_wait"), WAIT_FUTEX, "ri" },
		{ "main" IN_LIBC("__pthread_clockjoin_ex"), WAIT_FUTEX, "ri" },
		{ "std::thread::park;syscall", WAIT_FUTEX, "ri" },
		{ "runtime.notesleep;runtime.futex", WAIT_FUTEX, "ri" },
		{ "get" IN_LIBC("pthread_rwlock_rdlock"), WAIT_FUTEX, "rr" },
		{ "std::sys::Mutex::lock_contended;syscall", WAIT_FUTEX, "rr" },
		{ "ObjectMonitor::EnterI;Event::park" IN_LIBC("pthread_cond_wait"), WAIT_FUTEX,
		  "rr" },
		{ "f:1=/a.py;0x10@libpython" IN_LIBC("pthread_cond_timedwait"), WAIT_FUTEX, "rr" },
		{ "Condition.wait:1=/usr/lib/threading.py;acquire@libpython" IN_LIBC("sem_wait"),
		  WAIT_FUTEX, "ri" },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(Profile) profile = profile_new();
		add_thread(profile, 1, 1, "work", WAIT_NONE);
		add_thread(profile, 1, 2, cases[i].stack, cases[i].wait);
		assert_idle(profile, cases[i].verdicts);
	}
}

static void a_semaphore_is_idle_only_for_a_thread_that_never_gets_it(void **state)
{
	g_autoptr(Profile) profile = profile_new();
	add_thread(profile, 1, 1, "work", WAIT_NONE);
	add_row(profile, 1, 2, "debugger", (Sample){ 0, 1 });
	add_row(profile, 1, 2, "debugger;sem_wait", (Sample){ 1, SHOTS - 1, .wait = WAIT_FUTEX });
	for (uint32_t shot = 0; shot < SHOTS; shot += SHOTS / 2)
		add_row(profile, 1, 3, "enter;sem_wait",
			(Sample){ shot, SHOTS / 2, .wait = WAIT_FUTEX });
	assert_idle(profile, "rrirr");
}

static void a_sleep_is_ranked_when_it_is_part_of_the_work(void **state)
{
	g_autoptr(Profile) joined = profile_new();
	add_thread(joined, 1, 1, "main;pthread_join", WAIT_FUTEX);
	add_thread(joined, 1, 2, "retry;nanosleep", WAIT_SLEEP);
	assert_idle(joined, "ir");

	g_autoptr(Profile) mixed = profile_new();
	add_thread(mixed, 1, 1, "work", WAIT_NONE);
	add_row(mixed, 1, 2, "retry;nanosleep", (Sample){ 0, 15, .wait = WAIT_SLEEP });
	add_row(mixed, 1, 2, "retry", (Sample){ 15, 5 });
	assert_idle(mixed, "rrr");
}

static void a_wait_stays_lifelong_when_its_party_changes(void **state)
{
	for (int is_continued = 0; is_continued <= 1; is_continued++) {
		g_autoptr(Profile) profile = profile_new();
		add_row(profile, 1, 1, "main;read", (Sample){ 0, 20, .wait = WAIT_PIPE });
		add_row(profile, 1, 2, "work", (Sample){ 0, 60 });
		add_row(profile, 1, 1, "main;read",
			(Sample){ 20, 40, .wait = WAIT_PIPE, .is_continued = is_continued });
		assert_idle(profile, is_continued ? "iri" : "rrr");
	}
}

static guint count_stalls_between(const char *wait)
{
	g_autoptr(Profile) profile = profile_new();
	for (uint32_t shot = 0; shot < 200; shot++) {
		bool is_away = shot >= 50 && shot < 80;
		add_row(profile, 1, 1, is_away ? "loop;compile" : wait,
			(Sample){ shot, .wait = is_away ? WAIT_NONE : WAIT_FUTEX });
	}
	((ProfileThread *)profile->threads->pdata[0])->turns = 5000;
	g_autoptr(Stalls) stalls = find_stalls(profile, 0);
	return stalls->all->len;
}

static void a_service_thread_of_the_jvm_has_no_stalls(void **state)
{
	assert_int_equal(count_stalls_between("loop;pop;pthread_cond_wait@libc.so.6"), 1);
	assert_int_equal(count_stalls_between("loop;pop@libjvm.so;pthread_cond_wait@libc.so.6"), 0);
}

static void a_housekeeper_stays_idle_when_it_queues_for_a_cpu(void **state)
{
	g_autoptr(Profile) profile = profile_new();
	add_thread(profile, 1, 1, "work", WAIT_NONE);
	add_row(profile, 1, 2, "tick;nanosleep", (Sample){ 0, 15, .wait = WAIT_SLEEP });
	add_row(profile, 1, 2, "tick;nanosleep", (Sample){ 15, 5 });
	ProfileThread *housekeeper = profile->threads->pdata[1];
	housekeeper->cpu_seconds = 0.001;
	housekeeper->runnable_seconds = 0.05;
	assert_idle(profile, "rir");
}

static void the_holder_of_a_wanted_lock_is_never_idle(void **state)
{
	g_autoptr(Profile) profile = profile_new();
	add_thread(profile, 1, 1, "tick;nanosleep", WAIT_SLEEP);
	add_row(profile, 1, 2, "lock", (Sample){ 0, SHOTS, .wait = WAIT_LOCK, HELD_BY(1) });
	assert_idle(profile, "rr");
}

static void a_holder_that_let_go_during_a_shot_is_idle_afterwards(void **state)
{
	g_autoptr(Profile) profile = profile_new();
	add_thread(profile, 1, 1, "pop;pthread_cond_wait", WAIT_FUTEX);
	add_row(profile, 1, 2, "lock", (Sample){ 0, 1, .wait = WAIT_LOCK, HELD_BY(1) });
	assert_idle(profile, "ir");
}

static void the_holder_is_the_thread_that_had_its_id_at_the_time(void **state)
{
	g_autoptr(Profile) profile = profile_new();
	const char *idle = "pop;pthread_cond_wait";
	for (uint32_t life = 0; life < 3; life++) {
		add_row(profile, 1, 2, idle, (Sample){ 5 * life, 5, .wait = WAIT_FUTEX });
		Sample *row = profile_sample(profile, profile->samples->len - 1);
		row->thread = profile_add_thread(profile, row->thread->process, 2, life);
		if (life == 1)
			add_row(profile, 1, 3, "lock",
				(Sample){ 5, 5, .wait = WAIT_LOCK, HELD_BY(2) });
	}
	assert_idle(profile, "irri");
}

static void make_and_its_shell_are_idle_while_their_sleep_is_ranked(void **state)
{
	g_autoptr(Profile) profile = profile_new();
	add_thread(profile, 1, 1, "make;pselect", WAIT_POLL);
	add_thread(profile, 10, 10, "sh;wait4", WAIT_CHILD);
	add_thread(profile, 100, 100, "sleep;nanosleep", WAIT_SLEEP);
	add_thread(profile, 11, 11, "cc", WAIT_NONE);
	assert_idle(profile, "iirr");
}

static void wait_for_lock(Profile *profile, int tid, int holder, uint32_t shot, uint32_t count)
{
	add_row(profile, 1, tid, "transfer:3" IN_LIBC("pthread_mutex_lock"),
		(Sample){ shot, count, .wait = WAIT_LOCK, ON(LOCK, "ledger"), HELD_BY(holder) });
}

static void assert_deadlock(const Profile *profile, guint threads, uint32_t shots)
{
	g_autoptr(GPtrArray) cycles = find_wait_cycles(profile);
	guint found = 0;
	for_each (WaitCycle, cycle, cycles)
		if (cycle->is_deadlock) {
			found += cycle->steps->len;
			assert_int_equal(cycle->shots, shots);
		}
	assert_int_equal(found, threads);
}

static void a_lasting_cycle_is_a_deadlock_without_those_that_queue_behind_it(void **state)
{
	g_autoptr(Profile) profile = profile_new();
	wait_for_lock(profile, 4, 1, 0, SHOTS);
	wait_for_lock(profile, 1, 2, 0, SHOTS);
	wait_for_lock(profile, 2, 3, 0, SHOTS);
	wait_for_lock(profile, 3, 1, 5, 5);
	wait_for_lock(profile, 3, 1, 10, 10);
	assert_deadlock(profile, 3, 15);
}

static void a_thread_can_deadlock_alone(void **state)
{
	g_autoptr(Profile) profile = profile_new();
	wait_for_lock(profile, 1, 1, 0, SHOTS);
	assert_deadlock(profile, 1, SHOTS);
}

static void a_cycle_that_came_undone_is_none(void **state)
{
	g_autoptr(Profile) profile = profile_new();
	wait_for_lock(profile, 1, 2, 0, SHOTS);
	wait_for_lock(profile, 2, 1, 0, SHOTS - 1);
	add_row(profile, 1, 2, "transfer:4", (Sample){ .shot = SHOTS - 1 });
	assert_deadlock(profile, 0, 0);
}

static void a_cycle_of_threads_that_keep_running_is_none(void **state)
{
	g_autoptr(Profile) profile = profile_new();
	for (uint32_t shot = 0; shot < SHOTS; shot++) {
		wait_for_lock(profile, 1, 2, shot, 1);
		wait_for_lock(profile, 2, 1, shot, 1);
		assert_deadlock(profile, 0, 0);
	}
}

static void a_cycle_with_a_time_limit_is_none(void **state)
{
	g_autoptr(Profile) profile = profile_new();
	wait_for_lock(profile, 1, 2, 0, SHOTS);
	add_row(profile, 1, 2, "transfer" IN_LIBC("pthread_mutex_timedlock"),
		(Sample){ 0, SHOTS, .wait = WAIT_FUTEX,
			  .awaited = &(Party){ .role = PARTY_HOLDER, .pid = 1, .tid = 1 } });
	assert_deadlock(profile, 0, 0);
}

static void a_holder_is_counted_once_a_shot_however_many_wait(void **state)
{
	g_autoptr(Profile) profile = profile_new();
	add_row(profile, 1, 1, "commit:21" IN_LIBC("fsync"), (Sample){ 0, 12, .wait = WAIT_FILE });
	wait_for_lock(profile, 2, 1, 0, SHOTS);
	wait_for_lock(profile, 3, 1, 4, 10);
	add_row(profile, 1, 1, "commit:22", (Sample){ 12, 8 });
	g_autoptr(Selection) selection = select_samples(profile, &(View){ 0 });
	g_autofree Tier *tiers = judge_frames(profile);
	g_autofree Place *places = place_stacks(profile, tiers);
	g_autoptr(KeyedRows) locks = find_contended_locks(selection, places);
	const ContendedLock *lock = locks->rows->pdata[0];
	assert_int_equal(lock->shots, SHOTS);
	assert_int_equal(lock->waiting_samples, 30);
	assert_int_equal(lock->holder.samples, 12);
	assert_int_equal(lock->holder.frame->line, 21);
}

static void whoever_is_waited_for_at_work_is_not_idle_to_the_end_of_the_chain(void **state)
{
	g_autoptr(Profile) profile = profile_new();
	add_row(profile, 1, 1, "ask;read",
		(Sample){ 0, SHOTS, .wait = WAIT_SOCKET, AWAITING(PEER, 2, 2) });
	add_row(profile, 2, 2, "serve;wait4",
		(Sample){ 0, SHOTS, .wait = WAIT_CHILD, AWAITING(ENDING, 20, 20) });
	add_thread(profile, 20, 20, "help;epoll_wait", WAIT_EVENT);
	add_row(profile, 3, 3, "watch;wait4",
		(Sample){ 0, SHOTS, .wait = WAIT_CHILD, AWAITING(ENDING, 30, 30) });
	add_thread(profile, 30, 30, "rest;epoll_wait", WAIT_EVENT);
	assert_idle(profile, "rrrii");
}

#define LATCH ";latch:90" IN_LIBC("pthread_cond_wait")

static void of_two_waits_in_one_loop_the_work_is_the_deeper_or_the_one_that_computes(void **state)
{
	static const struct {
		const char *first, *second, *running, *verdicts;
	} cases[] = {
		{ "loop:1;pop:10" LATCH, "loop:2;job:20;lock:30" LATCH, "other:5", "irr" },
		{ "loop:1;pop:10" LATCH, "loop:2;push:20" LATCH, "other:5", "iir" },
		{ "loop:1;pop:10" LATCH, "loop:2;job:20" LATCH, "loop:2;job:21;sum:40", "irr" },
		{ "loop:1;pop:10;take:11" LATCH, "loop:2;job:20" LATCH, "loop:2;job:21;sum:40",
		  "irr" },
		{ "start:1;reader:10" LATCH, "start:1;writer:20;flush:30" LATCH, "other:5", "iir" },
		{ "main:1;pop:10" LATCH, "main:2;stop:20;all:30;end:40" IN_LIBC("pthread_join"),
		  "other:5", "iir" },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(Profile) profile = profile_new();
		add_thread(profile, 1, 1, cases[i].first, WAIT_FUTEX);
		add_thread(profile, 1, 2, cases[i].second, WAIT_FUTEX);
		add_thread(profile, 1, 3, cases[i].running, WAIT_NONE);
		assert_idle(profile, cases[i].verdicts);
	}
}

static void the_roles_into_which_a_parent_forks_are_no_work_of_each_other(void **state)
{
	g_autoptr(Profile) profile = profile_new();
	add_thread(profile, 1, 1, "main:1;accept@libc.so.6", WAIT_EVENT);
	add_thread(profile, 10, 10, "main:2;logger:10;epoll_wait@libc.so.6", WAIT_EVENT);
	add_thread(profile, 11, 11, "main:3;a:20;b:30;c:40;epoll_wait@libc.so.6", WAIT_EVENT);
	assert_idle(profile, "iii");
}

static void a_cycle_through_an_outsider_needs_every_wait_to_be_decisive(void **state)
{
	for (int is_decisive = 0; is_decisive < 2; is_decisive++) {
		g_autoptr(Profile) profile = profile_new();
		Party back = { .role = PARTY_PEER, .pid = 1, .tid = 1, .is_decisive = is_decisive };
		Party child = { .role = PARTY_ENDING,
				.pid = 10,
				.tid = 10,
				.is_decisive = true,
				.name = "seq",
				.awaited = profile_add_party(profile, &back) };
		add_row(profile, 1, 1, "main;wait4",
			(Sample){ 0, SHOTS, .wait = WAIT_CHILD, .awaited = &child });
		assert_deadlock(profile, is_decisive ? 2 : 0, SHOTS);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(with_one_thread_nothing_is_idle),
		cmocka_unit_test(rubys_timer_is_no_second_thread),
		cmocka_unit_test(beside_a_worker_each_wait_is_judged_by_its_kind_and_stack),
		cmocka_unit_test(a_semaphore_is_idle_only_for_a_thread_that_never_gets_it),
		cmocka_unit_test(a_sleep_is_ranked_when_it_is_part_of_the_work),
		cmocka_unit_test(a_wait_stays_lifelong_when_its_party_changes),
		cmocka_unit_test(a_service_thread_of_the_jvm_has_no_stalls),
		cmocka_unit_test(a_housekeeper_stays_idle_when_it_queues_for_a_cpu),
		cmocka_unit_test(the_holder_of_a_wanted_lock_is_never_idle),
		cmocka_unit_test(a_holder_that_let_go_during_a_shot_is_idle_afterwards),
		cmocka_unit_test(the_holder_is_the_thread_that_had_its_id_at_the_time),
		cmocka_unit_test(make_and_its_shell_are_idle_while_their_sleep_is_ranked),
		cmocka_unit_test(a_lasting_cycle_is_a_deadlock_without_those_that_queue_behind_it),
		cmocka_unit_test(a_thread_can_deadlock_alone),
		cmocka_unit_test(a_cycle_that_came_undone_is_none),
		cmocka_unit_test(a_cycle_of_threads_that_keep_running_is_none),
		cmocka_unit_test(a_cycle_with_a_time_limit_is_none),
		cmocka_unit_test(a_holder_is_counted_once_a_shot_however_many_wait),
		cmocka_unit_test(whoever_is_waited_for_at_work_is_not_idle_to_the_end_of_the_chain),
		cmocka_unit_test(
			of_two_waits_in_one_loop_the_work_is_the_deeper_or_the_one_that_computes),
		cmocka_unit_test(the_roles_into_which_a_parent_forks_are_no_work_of_each_other),
		cmocka_unit_test(a_cycle_through_an_outsider_needs_every_wait_to_be_decisive),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
