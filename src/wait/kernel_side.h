/* Where in the kernel a blocked thread is. The names vary among kernels. */
#pragma once

#include "process/task.h"

/* The function in which it sleeps, as a string that lasts; NULL if that is not shown. */
const char *read_wchan(Task *task);
/* Its functions, leaf first. NULL unless we have CAP_SYS_ADMIN. */
GStrv read_kernel_stack(const Task *task);
GStrv parse_kernel_stack(const char *text);
