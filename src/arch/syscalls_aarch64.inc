/* Rows of the table in syscalls.c, for calls that only this machine has. There are none. */
