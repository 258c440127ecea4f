/* Finds a thread's pointer without stopping it, in glibc's lists of threads. */
#pragma once

#include "runtime/interpreter.h"

typedef struct ThreadPointers ThreadPointers;

ThreadPointers *thread_pointers_new(void);
void thread_pointers_free(ThreadPointers *pointers);

/* Called whenever files have been loaded. `libc` finds the symbols of all of glibc's files. */
void thread_pointers_find_lists(ThreadPointers *pointers, const Host *libc);

/* The id of the thread with this pointer, or 0. */
int thread_with_pointer(const ThreadPointers *pointers, uint64_t pointer);

/* `seen` is the one from the thread's registers, or 0. */
ThreadIdentity identify_thread(ThreadPointers *pointers, int tid, uint64_t seen);
