/* What the files of the sampler share. Each owns the fields that its own header declares: the
 * others may read them, and only it writes there. */
#pragma once

#include "process/task.h"
#include "record/recording.h"

typedef struct Sampler Sampler;
typedef struct WatchedProcess WatchedProcess;
typedef struct WatchedThread WatchedThread;
