/* What the name of the kernel's function says of a wait for the disk. */
#pragma once

#include "profile/profile.h"

/* Whether the kernel does the work that is waited for, so that its frames can explain it. */
bool is_kernels_own_wait(WaitKind kind);
/* "the device's flush"; NULL if its wchan is none that we know. */
const char *kernel_wait_phrase(const Sample *sample);
