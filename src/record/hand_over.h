/* Naming and writing take from milliseconds to many seconds, in which no shot could be taken. So
 * what has been recorded is handed to a copy of the process, and sampling goes on. */
#pragma once

#include "record/recorder.h"

/* As fork, between steps. In the child the run is over, and only recorder_profile may follow. With
 * `ends_part` the parent then forgets the shots that the child has. Fails with EBUSY if a later
 * step will be a better moment. */
pid_t recorder_hand_over(Recorder *recorder, bool ends_part);
