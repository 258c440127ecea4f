/* Names what a recorded row waits on, and for whom. */
#pragma once

#include "record/recording.h"
#include "symbolize/symbolize.h"

/* Fills in the sample's wait, wchan, resource and party. It must have its thread. */
void name_wait(Profile *profile, Symbolizer *symbolizer, const Row *row, Sample *sample);
