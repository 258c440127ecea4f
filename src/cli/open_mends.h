/* A call that a pause cut short may still be waiting for its peer when the run is over. */
#pragma once

#include "record/recorder.h"

/* Waits for such calls to be finished, until a new signal says not to. */
void wait_for_mends(Recorder *recorder);
