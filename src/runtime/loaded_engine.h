/* An Engine as one process has loaded it. */
#pragma once

#include "runtime/engine.h"
#include "runtime/frame_pool.h"
#include "runtime/loaded_runtime.h"
#include "runtime/script_paths.h"

typedef struct LoadedEngine LoadedEngine;

/* LANGUAGE_NATIVE if it holds none. */
Language image_engine_language(Image *image);

/* NULL if none of the images, an array of LoadedImage, is one. */
LoadedEngine *loaded_engine_new(AddressSpace *space, const GArray *images, Memory *memory,
				GPtrArray *all_stats);
void loaded_engine_free(LoadedEngine *engine);

/* To be called before a pause: it can take 100 ms, in which the objects of a frame would move.
 * It takes NULL, like the rest. */
void loaded_engine_open(LoadedEngine *engine);
/* Begins a look, and has the unwinder ask it. */
void loaded_engine_join_walk(LoadedEngine *engine, CodeMap *code);
/* Replaces, among the locations, those of its own native frames. Returns whether any got a name in
 * its language. */
bool loaded_engine_name_frames(LoadedEngine *engine, FramePool *pool, ScriptPaths *paths,
			       const GArray *native_frames, GArray *locations);
/* As the Engine's. */
char *loaded_engine_thread_name(LoadedEngine *engine, int tid);
bool loaded_engine_awaited_lock(LoadedEngine *engine, int tid, EngineLock *lock, GString *label);
