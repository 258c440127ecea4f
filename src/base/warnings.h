/* What a result has to say about its own limits. */
#pragma once

#include "base/base.h"
#include "base/warning_codes.h"

typedef struct {
	const char *code; /* as text, since a saved run may come from a later release */
	const char *message;
} Warning;

typedef struct {
	GPtrArray *all; /* of Warning, oldest first */
	GStringChunk *texts;
} Warnings;

Warnings *warnings_new(void);
void warnings_free(Warnings *warnings);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Warnings, warnings_free)

/* Both take any bytes, and leave out a message that is already there. */
void warnings_add(Warnings *warnings, WarningCode code, const char *format, ...)
	G_GNUC_PRINTF(3, 4);
void warnings_add_copy(Warnings *warnings, const Warning *warning);

bool warning_is(const Warning *warning, WarningCode code);
guint warnings_count_of(const Warnings *warnings, WarningCode code);

static inline Warning *warnings_at(const Warnings *warnings, guint index)
{
	return warnings->all->pdata[index];
}
