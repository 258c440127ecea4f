/* A wait on one descriptor. */
#pragma once

#include "wait/wait.h"

/* Returns whether it is a connected socket. */
bool explain_descriptor(const WaitContext *context, int fd, bool is_for_writing, Wait *wait);
