/* How a command that launched a program comes by its own exit status. */
#pragma once

#include "cli/program_output.h"
#include "process/launch.h"

/* `output` is NULL unless the program's was kept off the terminal; it is then passed on. */

/* After the work and before the report. Takes the signal that ended the work, if any, and gives a
 * program that got it too a moment to exit. Returns the signal if we alone were told to end. */
int take_interruption(Launch *launch, ProgramOutput *output);

/* After the report. A program that is still running is waited for, unless `told_to_end`. */
int status_of_program(Launch *launch, ProgramOutput *output, int told_to_end);
