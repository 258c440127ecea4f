/* The files of each folder `assets`, which the build embeds. */
#pragma once

/* NULL if there is none of that name. */
const char *asset_named(const char *name);
