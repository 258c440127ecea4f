/* Replaces what looks like a secret with ***. It takes any bytes, and time in proportion to them.
 */
#pragma once

/* As many words as it is given; NULL counts as none. */
char **mask_command(char *const *command);
/* For text that may hold a command line: a message, or a thread's name. */
char *mask_text(const char *text);
