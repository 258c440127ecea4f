/* Quotes the source lines of a run's frames, each from the viewpoint of its process. */
#pragma once

#include "record/recorder.h"
#include "record/recording.h"

/* Between steps: notices a change of user, and lets go of the root of a process that has gone,
 * having quoted its lines. */
void recorder_update_viewpoints(Recorder *recorder);

/* Which stacks each process had. */
typedef struct SampledStacks SampledStacks;

SampledStacks *sampled_stacks_new(void);
void sampled_stacks_free(SampledStacks *sampled);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SampledStacks, sampled_stacks_free)
void sampled_stacks_add_frames(SampledStacks *sampled, ProcessRecord *process,
			       const Frame *const *frames, uint32_t count);
void sampled_stacks_add(SampledStacks *sampled, const Row *row, const Stack *stack);

/* Fills in the quotes of the profile's frames. Once the run has ended, no root stays held. */
void quote_sources(Recorder *recorder, const SampledStacks *sampled, Profile *profile);
