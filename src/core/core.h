/* A dead process: its core file and its binaries, seen as a live one's memory and files are. */
#pragma once

#include "base/warnings.h"
#include "core/core_file.h"
#include "process/address_space.h"

typedef struct Core Core;

/* "-" is standard input. `sysroot` may be NULL, and must outlive the result. */
Core *core_open(const char *path, const char *sysroot, GError **error);
void core_free(Core *core);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Core, core_free)

const CoreFile *core_contents(const Core *core);
/* NULL if it is lost, and otherwise at least one word. */
char *const *core_command(const Core *core);
/* In seconds from 1970; 0 when unknown. */
double core_time(const Core *core);

/* The core must outlive it. */
AddressSpace *core_address_space(Core *core, ImageCache *cache);
/* For an address in a frame: says so if its binary is missing, refused or unchecked. */
void core_warn_of_binary_at(Core *core, uint64_t address, Warnings *warnings);
/* Says what the core lacks. */
void core_warn_of_damage(const Core *core, Warnings *warnings);
