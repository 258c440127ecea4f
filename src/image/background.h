/* Threads for work that would hold up the shots. They start with the first task. */
#pragma once

#include "base/base.h"

typedef struct Background Background;
typedef struct BackgroundTask BackgroundTask;

Background *background_new(void);
/* Waits for all tasks. */
void background_free(Background *background);

bool background_is_busy(Background *background);

/* Without a Background, or if no thread can be started, the work is done before it returns. */
BackgroundTask *background_start(Background *background, void (*work)(void *data), void *data);
bool background_task_is_done(BackgroundTask *task);
void background_task_wait(BackgroundTask *task);
/* The work goes on. */
void background_task_release(BackgroundTask *task);
