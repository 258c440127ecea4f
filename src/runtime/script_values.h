/* The arguments of a script's frames, which each language gives through its Reader. */
#pragma once

#include "runtime/script_reader.h"

/* In the same look as the frames were read in, while the thread still stands. */
void read_script_values(const ValueReader *language, void *state, const WantedValues *wanted,
			ScriptFrames *script);
