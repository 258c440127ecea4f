#include "wait/futexes.h"

#include <linux/futex.h>
#include <pthread.h>

enum { LOCK_PI2 = 13, MUTEX_CONTENDED = 2, MAX_TID = 1 << 22 };
/* The bits that glibc's mutexes have in __kind: type, robust, priority, shared and elision. */
enum { MUTEX_KIND_BITS = 0x3f3, MUTEX_ROBUST = 0x10 };
/* In a rwlock's two futexes, in its __readers, and in its __flags. */
enum { RWLOCK_FUTEX_USED = 2, RWLOCK_WRITER_HAS_CLAIM = 2, RWLOCK_LAST_KIND = 2 };

typedef struct __pthread_mutex_s Mutex;
typedef struct __pthread_rwlock_arch_t Rwlock;

static bool is_mutex(const WaitContext *context, uint64_t address, uint32_t expected)
{
	Mutex mutex;
	if (address % _Alignof(Mutex) || !read_object(context, address, &mutex, sizeof mutex) ||
	    mutex.__kind & ~MUTEX_KIND_BITS || mutex.__owner < 0 || mutex.__owner >= MAX_TID)
		return false;
	if (mutex.__kind & MUTEX_ROBUST)
		return expected & FUTEX_WAITERS;
	return expected == MUTEX_CONTENDED && !mutex.__list.__prev && !mutex.__list.__next &&
	       mutex.__owner && mutex.__nusers;
}

/* Its two futexes share a word. One that only readers hold has too little in it to be told. */
static uint64_t rwlock_around(uint64_t futex)
{
	return futex - futex % _Alignof(Rwlock) - offsetof(Rwlock, __wrphase_futex);
}

static bool is_rwlock(const WaitContext *context, uint64_t futex, uint32_t expected)
{
	Rwlock lock;
	return expected == (RWLOCK_FUTEX_USED | 1) &&
	       read_object(context, rwlock_around(futex), &lock, sizeof lock) &&
	       lock.__readers & RWLOCK_WRITER_HAS_CLAIM && lock.__wrphase_futex % 2 &&
	       lock.__wrphase_futex <= expected && lock.__writers_futex % 2 &&
	       lock.__writers_futex <= expected && !lock.__pad3 && !lock.__pad4 && !lock.__pad2 &&
	       lock.__cur_writer > 0 && lock.__cur_writer < MAX_TID &&
	       lock.__flags <= RWLOCK_LAST_KIND;
}

static bool is_thread_id(const WaitContext *context, uint64_t futex, uint32_t expected)
{
	uint64_t block = futex - THREAD_ID_OFFSET, mark;
	return expected > 0 && expected < MAX_TID && block % sizeof mark == 0 &&
	       read_object(context, block + THREAD_MARK_OFFSET, &mark, sizeof mark) &&
	       mark == thread_mark(block);
}

pid_t thread_id_in_block(const WaitContext *context, uint64_t block)
{
	uint64_t futex = block + THREAD_ID_OFFSET;
	uint32_t id;
	return read_object(context, futex, &id, sizeof id) && is_thread_id(context, futex, id)
		       ? (pid_t)id
		       : 0;
}

void explain_futex(const WaitContext *context, Wait *wait)
{
	const uint64_t *arguments = wait->call.arguments;
	int operation = (int)arguments[1] & FUTEX_CMD_MASK;
	uint64_t futex = arguments[0];
	uint32_t expected = (uint32_t)arguments[2];
	Lead *lead = &wait->lead;
	if (operation == FUTEX_LOCK_PI || operation == LOCK_PI2)
		lead->kind = LEAD_INHERITING_MUTEX;
	else if (is_mutex(context, futex, expected))
		lead->kind = LEAD_MUTEX;
	else if (is_rwlock(context, futex, expected))
		lead->kind = LEAD_RWLOCK;
	else if (!(arguments[1] & FUTEX_PRIVATE_FLAG) && is_thread_id(context, futex, expected))
		*lead = (Lead){ LEAD_THREAD, .id = (pid_t)expected };

	/* A wait with a time limit ends by itself, so it can be no part of a deadlock. */
	lead->is_decisive = !arguments[3];
	bool is_lock = lead->kind && lead->kind != LEAD_THREAD;
	wait->kind = is_lock && lead->is_decisive ? WAIT_LOCK : WAIT_FUTEX;
	wait->resource.kind = is_lock	   ? RESOURCE_LOCK
			      : lead->kind ? RESOURCE_THREAD
					   : RESOURCE_FUTEX;
	wait->resource.address = lead->kind == LEAD_RWLOCK ? rwlock_around(futex) : futex;
}

pid_t lock_holder(const WaitContext *context, const Wait *wait)
{
	LeadKind kind = wait->lead.kind;
	size_t offset = kind == LEAD_RWLOCK  ? offsetof(Rwlock, __cur_writer)
			: kind == LEAD_MUTEX ? offsetof(Mutex, __owner)
					     : offsetof(Mutex, __lock);
	uint32_t word;
	if (!read_object(context, wait->resource.address + offset, &word, sizeof word))
		return 0;
	return (pid_t)(word & FUTEX_TID_MASK);
}
