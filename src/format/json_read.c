#include "format/json_read.h"

Profile *read_saved_run(const char *path, GError **error)
{
	(void)fail(error, "%s: reading saved runs is not built yet", path);
	return NULL;
}
