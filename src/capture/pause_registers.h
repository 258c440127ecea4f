/* The part of a pause that differs between machines, besides pause_set_registers. */
#pragma once

#include "capture/pause.h"

/* For a stop whose cause is known. False for a 32-bit thread, or one that has been killed. */
bool pause_read_registers(Pause *pause);

/* PTRACE_GETREGSET or PTRACE_SETREGSET, of a whole set. */
bool pause_transfer_set(const Pause *pause, int request, int set, const void *values, size_t size);
