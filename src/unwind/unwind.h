/* Walks a snapshot's stack. It sees registers, bytes and images, and never a process. */
#pragma once

#include "arch/snapshot.h"
#include "image/image.h"
#include "profile/profile.h"

enum { MAX_FRAMES = 65536 };

struct FrameWalk;
struct Cursor;
/* A runtime's own way to step out of a frame, which is tried before all others. See step.h. */
typedef StackEnd (*StepHook)(void *engine, const struct FrameWalk *walk, const struct Cursor *frame,
			     struct Cursor *caller);

/* What a hook found in a frame, and will need in order to name it. */
typedef struct {
	int kind; /* 0 for a frame that is not its own */
	uint64_t words[5];
} FrameNotes;

typedef struct {
	/* False for an address that is not executable. *image is NULL for code in no file. */
	bool (*find)(void *context, uint64_t address, Image **image, uint64_t *bias);
	void *context;
	/* Code without unwind tables may be walked by its frame pointers, as a JIT's can. */
	bool trust_frame_pointers;
	/* Optional. Reads code that is in no file, to see whether the leaf has built its frame. */
	ReadFunction read_code;
	void *code_source;
	/* Optional. As `find` says, but for any word, which is no sign that there is new code. */
	bool (*has_code_at)(void *context, uint64_t address);
	/* Optional. Of LoadedImage: every file with code. The caller frees the array. */
	GArray *(*list)(void *context);
	StepHook step; /* optional */
	void *engine;
	GArray *states; /* optional; gets a FrameState for each frame */
} CodeMap;

typedef struct {
	Image *image; /* NULL for code in no file */
	uint64_t address; /* in the image, else in the process; inside the call, for a caller */
	uint64_t sp;
	FrameNotes notes;
	uint64_t bias;
} NativeFrame;

/* What locating a frame's variables takes. */
typedef struct {
	Registers registers;
	bool in_call; /* so its scratch registers are the callee's */
	uint64_t frame_address; /* DWARF's CFA, which is its caller's sp; 0 when unknown */
} FrameState;

/* Fails if no stack could be walked with the libraries that are installed. */
bool check_unwinder(GError **error);

/* Replaces the contents of `frames`, an array of NativeFrame, leaf first. There is always one. */
StackEnd unwind(const Snapshot *snapshot, const CodeMap *code, GArray *frames);
