#include "print/assets.h"

#include <glib.h>
#include <string.h>

const char *asset_named(const char *name)
{
	static const struct {
		const char *name, *text;
	} assets[] = {
#include "assets.inc"
	};
	for (size_t i = 0; i < G_N_ELEMENTS(assets); i++)
		if (strcmp(assets[i].name, name) == 0)
			return assets[i].text;
	return NULL;
}
