/* What the exported functions share. */
#pragma once

#include <stackshot.h>

#include "analysis/view.h"
#include "options/options.h"

struct stackshot_profile {
	Profile *profile;
};

/* Keeps the message for stackshot_error, and returns NULL. */
void *api_fail(const GError *error);
/* Refuses a NULL argument. An earlier failure's message is kept, being the likely cause. */
bool api_given(const void *argument, const char *name);

/* Takes the profile over; without one it fails with the error. */
stackshot_profile *api_profile(Profile *profile, const GError *error);

const View *api_view(const stackshot_options *options);
/* The copy is to be cleared even after a failure. */
bool api_copy_record_options(const stackshot_options *options, RecordOptions *copy, GError **error);
