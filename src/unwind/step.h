/* What the ways of stepping from a frame to its caller have in common. */
#pragma once

#include "arch/instruction.h"
#include "unwind/unwind.h"

enum { CALL_ALIGNMENT = 16, MAX_WORK_BYTES = 8 << 20 };

/* One frame. */
typedef struct Cursor {
	Registers registers;
	bool in_call; /* the pc is a return address, not where the thread was interrupted */
	Image *image;
	uint64_t bias;
	uint64_t address; /* in the image: inside the instruction that the frame is executing */
	bool is_wild; /* a call through a bad pointer has led to no code */
} Cursor;

typedef struct FrameWalk {
	const Snapshot *snapshot;
	const CodeMap *code;
	/* Bytes of code and tables analysed so far, of which a hostile file could demand any
	 * amount. */
	uint64_t *work;
	/* Of the search for a lost register, whose trial walks may not search in turn. */
	bool is_trial;
	bool is_checking; /* likewise, of a hook that tries a step ahead */
	FrameNotes *notes; /* for the hook to fill in */
} FrameWalk;

/* A step either fills in the caller's registers and `in_call`, or gives a StackEnd. */
typedef StackEnd StepResult;
#define STEPPED END_COUNT
/* From a hook, which thereby leaves the frame to the usual ways. */
#define NOT_ITS_FRAME END_MISSED

static inline uint64_t cursor_sp(const Cursor *cursor)
{
	return cursor->registers.values[REGISTER_SP];
}

static inline uint64_t cursor_pc(const Cursor *cursor)
{
	return cursor->registers.values[REGISTER_PC];
}

bool read_stack_word(const FrameWalk *walk, uint64_t address, uint64_t *word);
bool decode_in_image(Image *image, uint64_t address, Instruction *instruction);
/* These two take addresses in the process, for code that is in no file. */
bool decode_live(const CodeMap *code, uint64_t address, Instruction *instruction);
bool follows_live_call(const CodeMap *code, uint64_t address);
bool image_has_code(Image *image, uint64_t address, const char *bytes, size_t size);
/* As the CodeMap's `find`, for a word that may be anything. */
bool find_known_code(const FrameWalk *walk, uint64_t address, Image **image, uint64_t *bias);
/* Whether a call, or the delivery of a signal, could have put this word on a stack. */
bool is_return_address(const FrameWalk *walk, uint64_t word);
/* 0 after an indirect call, and for what is no return address in this frame's image. */
uint64_t function_called_before(const Cursor *frame, uint64_t return_address);

/* Steps by whatever means the frame allows, and locates the caller. */
StepResult step_to_caller(const FrameWalk *walk, const Cursor *frame, Cursor *caller);

/* Whether stepping on from this frame reaches a root, and the sp of the last frame. */
bool walks_to_root(const FrameWalk *trial, Cursor frame, uint64_t *root_sp);

/* For a frame whose return address is still in a register, and which has pushed so many bytes. */
StepResult step_by_link(const Cursor *frame, uint64_t pushed, Cursor *caller);
/* For a frame whose return address is in this slot. Of the other registers, only the frame pointer
 * is passed on. */
StepResult step_through_slot(const FrameWalk *walk, const Cursor *frame, uint64_t slot,
			     Cursor *caller);
StepResult step_by_frame_pointer(const FrameWalk *walk, const Cursor *frame, Cursor *caller);
