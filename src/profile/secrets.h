/* Whatever makes a profile masks it before handing it on, so no writer can forget to. The profile
 * keeps the original text aside, for --unmasked. */
#pragma once

#include "profile/profile.h"

/* Once: masks the command lines, the titles, names and warnings that can repeat them, and values.
 */
void profile_mask_secrets(Profile *profile);
/* Puts the originals in place, or the masked text again. `profile` may be NULL. */
void profile_show_secrets(Profile *profile, bool shown);

void secrets_free(struct Secrets *secrets);
