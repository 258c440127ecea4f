#include "runtime/thread_pointers.h"

#include "runtime/address_table.h"

/* Each _thread_db_ symbol describes a field for debuggers: bits, count and offset. */
enum { DESCRIPTOR_OFFSET = 8 };

struct ThreadPointers {
	Memory *memory;
	bool is_glibc;
	uint32_t tid_offset, link_offset, key_blocks_offset, tls_vector_offset;
	/* The threads on stacks of their own, the main one among them; then the others. */
	uint64_t lists[2];
	GHashTable *by_tid;
};

static uint32_t described_offset(const Host *libc, const char *descriptor, uint32_t otherwise)
{
	uint64_t address = host_symbol(libc, descriptor);
	return address ? peek32(libc->memory, address + DESCRIPTOR_OFFSET) : otherwise;
}

/* glibc 2.34 moved the lists from libpthread into the loader. */
static uint64_t find_list(const Host *libc, const char *descriptor, const char *old_name)
{
	uint32_t offset = described_offset(libc, descriptor, 0);
	return offset ? host_symbol(libc, "_rtld_global") + offset : host_symbol(libc, old_name);
}

ThreadPointers *thread_pointers_new(void)
{
	ThreadPointers *pointers = g_new0(ThreadPointers, 1);
	pointers->by_tid = address_table_new();
	return pointers;
}

void thread_pointers_find_lists(ThreadPointers *pointers, const Host *libc)
{
	*pointers = (ThreadPointers){
		.memory = libc->memory,
		.is_glibc = host_symbol(libc, "gnu_get_libc_version"),
		.tid_offset = described_offset(libc, "_thread_db_pthread_tid", THREAD_ID_OFFSET),
		.link_offset =
			described_offset(libc, "_thread_db_pthread_list", THREAD_LINK_OFFSET),
		.key_blocks_offset = described_offset(libc, "_thread_db_pthread_specific",
						      THREAD_KEY_BLOCKS_OFFSET),
		.tls_vector_offset =
			described_offset(libc, "_thread_db_pthread_dtvp", THREAD_TLS_VECTOR_OFFSET),
		.lists = { find_list(libc, "_thread_db_rtld_global__dl_stack_user", "__stack_user"),
			   find_list(libc, "_thread_db_rtld_global__dl_stack_used", "stack_used") },
		.by_tid = pointers->by_tid,
	};
}

void thread_pointers_free(ThreadPointers *pointers)
{
	g_hash_table_unref(pointers->by_tid);
	g_free(pointers);
}

/* The kernel itself writes this field, in the thread's own namespace, also after a fork. */
static int tid_at(const ThreadPointers *pointers, uint64_t pointer)
{
	return (int)peek32(pointers->memory, pointer + pointers->tid_offset);
}

int thread_with_pointer(const ThreadPointers *pointers, uint64_t pointer)
{
	return pointers->is_glibc && pointer ? tid_at(pointers, pointer) : 0;
}

static uint64_t search_list(ThreadPointers *pointers, uint64_t head, int wanted)
{
	Memory *memory = pointers->memory;
	for (uint64_t link = peek(memory, head); link && link != head; link = peek(memory, link)) {
		uint64_t pointer = link - pointers->link_offset;
		int tid = tid_at(pointers, pointer);
		remember_address(pointers->by_tid, tid, pointer);
		if (tid == wanted)
			return pointer;
	}
	return 0;
}

ThreadIdentity identify_thread(ThreadPointers *pointers, int tid, uint64_t seen)
{
	if (!pointers->is_glibc)
		return (ThreadIdentity){ tid, seen, .tls_vector_offset = THREAD_TLS_VECTOR_OFFSET };
	uint64_t pointer = seen;
	if (seen) {
		remember_address(pointers->by_tid, tid, seen);
	} else {
		pointer = recall_address(pointers->by_tid, tid);
		if (!pointer || tid_at(pointers, pointer) != tid)
			pointer = search_list(pointers, pointers->lists[0], tid)
					  ?: search_list(pointers, pointers->lists[1], tid);
	}
	return (ThreadIdentity){ tid, pointer, pointers->key_blocks_offset,
				 pointers->tls_vector_offset };
}
