/* The memory and the mappings of one process, from one exec to the next. */
#pragma once

#include <sys/types.h>

#include "image/image.h"

/* Lets processes that map the same file share one Image. */
typedef struct ImageCache ImageCache;

ImageCache *image_cache_new(void);
void image_cache_free(ImageCache *cache);

typedef struct {
	uint64_t start, end, offset;
	bool readable, writable, executable;
	dev_t device;
	ino_t inode;
	const char *path; /* without " (deleted)"; "[stack]", "[vdso]"; "" when anonymous */
} Mapping;

typedef struct AddressSpace AddressSpace;

/* `tid` is any live thread, as the main one may have exited. On failure, errno says why. */
AddressSpace *address_space_open(pid_t pid, pid_t tid, ImageCache *cache);
void address_space_free(AddressSpace *space);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AddressSpace, address_space_free)

pid_t address_space_pid(const AddressSpace *space);
/* The thread through which the mappings were last read. */
pid_t address_space_thread(const AddressSpace *space);
/* The process's root directory, as an O_PATH descriptor that stays ours; or -1. */
int address_space_root(const AddressSpace *space);
/* NULL when unknown. */
char *address_space_working_directory(const AddressSpace *space);
/* The variables with which its program was started; never NULL. */
char **address_space_environment(const AddressSpace *space);

/* A ReadFunction on an AddressSpace. It neither stops the process nor waits on userfaultfd. */
size_t address_space_read(void *space, uint64_t address, void *buffer, size_t size);

/* By an exit or an exec. */
bool address_space_has_ended(const AddressSpace *space);
/* Reads the mappings again; on failure the old ones stay. Invalidates every Mapping. */
bool address_space_refresh(AddressSpace *space, pid_t tid);
/* Rises whenever a refresh finds other executable mappings than before. */
uint32_t address_space_generation(const AddressSpace *space);
const Mapping *address_space_mappings(const AddressSpace *space, size_t *count);
const Mapping *address_space_mapping_at(const AddressSpace *space, uint64_t address);

/* The image that holds this code or data (.bss too), opened on first use. */
bool address_space_image_at(AddressSpace *space, uint64_t address, LoadedImage *loaded);
/* Of LoadedImage: every file with code, the executable first. The caller frees the array. */
GArray *address_space_images(AddressSpace *space);

/* Whether the images that address_space_image_at gave out since the last call are still where
 * they were: dlclose and dlopen reuse addresses. Takes a microsecond or two for each. */
bool address_space_confirm_images(AddressSpace *space);

/* Stops using the images that the process unloaded; if it has ended, all of them and its root. */
void address_space_drop_unused(AddressSpace *space);
/* What is asked for afterwards is opened again, if it can be found without the root. */
void address_space_drop_all(AddressSpace *space);
