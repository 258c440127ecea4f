/* Keeps a program's data out of the strings that are read from its arguments. */
#pragma once

/* Replaces the literals of SQL with ?, which also makes like statements equal, and what looks like
 * a secret with ***. To mask the result again changes nothing. */
char *mask_value(const char *path, const char *text);
