/* Turns Ctrl-C, SIGTERM, SIGQUIT and SIGHUP into a request to finish, and SIGUSR1 into one to
 * write. */
#pragma once

#include "process/launch.h"

/* Also raises the limit on open files, and notes in `launch` what a program must get back. */
void prepare_to_sample(LaunchOptions *launch);
/* To the hard limit. False if that is unknown. */
bool raise_file_limit(struct rlimit *old);
/* The last of those signals to arrive, or 0. */
int interrupting_signal(void);
/* Whether it came from the terminal, which has then sent it to a launched program too. */
bool interrupted_from_terminal(void);
/* Forgets it, so that the next one can be told apart. */
void clear_interrupting_signal(void);
/* Whether SIGUSR1 has come since the last call. */
bool take_request_to_write(void);
