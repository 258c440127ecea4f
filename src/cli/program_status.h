/* How a command that launched a program comes by its own exit status. */
#pragma once

#include "process/launch.h"

/* After the work and before the report. Takes the signal that ended the work, if any, and gives a
 * program that got it too a moment to exit. Returns the signal if we alone were told to end. */
int take_interruption(Launch *launch);

/* After the report. A program that is still running is waited for, unless `told_to_end`. */
int status_of_program(Launch *launch, int told_to_end);
