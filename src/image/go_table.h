/* The table of functions that every Go program carries for its own tracebacks, stripped or not:
 * .gopclntab, as Go 1.18 and later write it. */
#pragma once

#include "image/image.h"

/* Reads the table on first use. Cheap for other images. */
bool image_is_go(Image *image);

typedef struct {
	const char *name; /* "runtime.systemstack"; valid as long as the image */
	Range code;
	/* The caller's sp is so far above, and past what a call pushes. If it pushes nothing, the
	 * return address is at sp, or still in its register where the size is 0. */
	uint32_t frame_size;
	bool is_top; /* nothing called it: goexit, mstart, rt0_go */
	bool writes_sp; /* it switches stacks, so frame_size may mislead: systemstack, morestack */
	bool is_injected; /* a signal handler has faked its call, from any instruction */
	bool is_wrapper; /* the compiler made it, and Go's own tracebacks leave it out */
} GoFrame;

/* False for code that Go's tools did not build, such as the C of a cgo program. */
bool image_go_frame_at(Image *image, uint64_t address, GoFrame *frame);

typedef struct {
	const char *function, *file; /* the file may be NULL */
	uint32_t line;
} GoCall;

/* Of GoCall, the innermost inlined call first; NULL where image_go_frame_at is false. */
GArray *image_go_calls_at(Image *image, uint64_t address);
/* Of size 0 if there is none. It is quick for the runtime's own, which come first. */
Range image_go_function_named(Image *image, const char *name);
/* Of Symbol. The caller frees the array. */
GArray *image_go_symbols(Image *image);
