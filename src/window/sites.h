/* Chooses which instructions of a process to watch, within the few hardware slots. */
#pragma once

#include "window/process.h"

/* Arms what the code that was loaded since the last call holds, and drops the sites of code that
 * has gone. *gained says whether edges were added, which may already have been passed. */
bool window_sites_update(ArmedProcess *process, bool *gained, GError **error);
/* Drops the sites that new code has replaced. */
void window_sites_note_code(ArmedProcess *process, const Notice *notice);

/* Whether a call of the function of --during that returns to this address will be seen to. */
bool window_sites_see_return(const ArmedProcess *process, uint64_t return_address);
/* Makes it so, if that takes no more than there is. */
void window_sites_learn_return(ArmedProcess *process, uint64_t return_address);

/* The first site with any of these roles, or NULL. */
const EdgeSite *window_sites_with_role(const ArmedProcess *process, unsigned roles);
