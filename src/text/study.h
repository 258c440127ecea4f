/* All that the sections of a report need to know of a run in one view. */
#pragma once

#include "text/sections.h"

/* The members of a Subject are borrowed, and this owns them. */
typedef struct {
	Subject subject;
	View view;
} Study;

Study *study_new(const Profile *run, View view);
void study_free(Study *study);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Study, study_free)
