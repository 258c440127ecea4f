/* One of a target's open descriptors, seen from outside. */
#pragma once

#include "process/task.h"

typedef enum {
	DESCRIPTOR_OTHER,
	DESCRIPTOR_FILE, /* a block device too */
	DESCRIPTOR_PIPE,
	DESCRIPTOR_SOCKET,
	DESCRIPTOR_TERMINAL,
	DESCRIPTOR_GENERATOR, /* /dev/zero, /dev/urandom and their kin, whose bytes have no order */
	DESCRIPTOR_EVENTS, /* an eventfd, a timerfd and their kin */
} DescriptorKind;

typedef struct {
	int number;
	DescriptorKind kind;
	uint64_t inode, size;
	dev_t device; /* that it stands for */
} Descriptor;

Descriptor descriptor_of(const Task *task, int number);
/* The text of its fdinfo, or NULL. */
char *descriptor_info(const Task *task, const Descriptor *descriptor);
/* Its O_ flags. */
uint64_t descriptor_flags(const Task *task, const Descriptor *descriptor);
uint64_t descriptor_position(const Task *task, const Descriptor *descriptor);

/* A descriptor of ours for the very same open file, so its flags must be left alone. -1 before
 * Linux 5.6, and in most containers. */
int descriptor_borrow(const Task *task, const Descriptor *descriptor);
/* A pipe or a terminal opened anew, for writing that never blocks; or -1. */
int descriptor_reopen(const Task *task, const Descriptor *descriptor);

/* Where a socket cannot be borrowed, only `is_stream` is known, and the rest is zero. */
typedef struct {
	bool is_stream, is_unix, has_error, has_known_options;
	int low_water;
	int64_t timeout_ns;
} SocketFacts;

SocketFacts descriptor_socket_facts(const Task *task, const Descriptor *descriptor, bool writing);
/* How many bytes a read of this terminal waits for without limit of time; 0 if it is unknown. */
int descriptor_terminal_minimum(const Task *task, const Descriptor *descriptor);
