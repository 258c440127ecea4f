/* Asks the kernel about the sockets of our own network namespace, over netlink. */
#pragma once

#include "base/base.h"

typedef struct {
	const void *body;
	size_t size, reply_size; /* of the bodies, without attributes */
	bool is_for_all;
} DiagRequest;

typedef struct {
	const void *body, *attributes;
	size_t attributes_size;
} DiagReply;

void diag_ask(const DiagRequest *request, void (*take)(void *context, const DiagReply *reply),
	      void *context);
/* NULL, and a size of 0, if the reply has none of that type. */
const void *diag_attribute(const DiagReply *reply, unsigned type, size_t *size);
