/* Work that waits with no thread, in runtimes whose tasks we do not read. */
#pragma once

#include "profile/profile.h"

#define UNSEEN_WAITS_OF(things)                                                                    \
	"Waiting is not seen in " things                                                           \
	", so the shares leave it out and may blame the wrong code."

#define UNSEEN_RUBY_THREADS UNSEEN_WAITS_OF("Ruby's M:N threads (RUBY_MN_THREADS)")

/* Warns of those that the stacks show to be in use. Interpreters must have been marked. */
void warn_of_unseen_waits(Profile *profile);
