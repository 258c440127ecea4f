#include "analysis/unseen_waits.h"

static const char ruby_fibers[] = "Ruby's fibers";

/* NULL if the frame is no sign of any. */
static const char *shown_by_frame(const Frame *frame)
{
	static const char *const of_fibers[] = { "Fiber*", "*Scheduler#*", "Async::*",
						 "IO::Event::*", NULL };
	if (frame->module && g_str_has_prefix(frame->module->name, "_greenlet."))
		return "greenlets";
	if (frame->language == LANGUAGE_PYTHON &&
	    matches_wildcards("*/trio/_core/*", frame->file ?: ""))
		return "Trio's tasks";
	if (frame->language == LANGUAGE_PHP && g_str_has_prefix(frame->function, "Fiber::"))
		return "PHP's fibers";
	if (frame->language == LANGUAGE_RUBY && g_str_has_prefix(frame->function, "Ractor"))
		return "the threads of Ractors";
	return frame->language == LANGUAGE_RUBY && matches_any(of_fibers, frame->function)
		       ? ruby_fibers
		       : NULL;
}

/* A thread begins in libc, and a fiber does not. */
static bool is_ruby_fiber(const Stack *stack)
{
	for (uint32_t i = stack->depth; stack->end == END_ROOT && i-- > 0;) {
		const Frame *frame = stack->frames[i];
		if (frame->language == LANGUAGE_RUBY)
			return true;
		if (frame->language != LANGUAGE_SHELL &&
		    (!is_interpreter_frame(frame) || g_str_equal(frame->function, "_start")))
			return false;
	}
	return false;
}

static void warn(Profile *profile, const char *things)
{
	if (things)
		warnings_add(profile->warnings, WARNING_UNSEEN_WAITS, UNSEEN_WAITS_OF("%s"),
			     things);
}

void warn_of_unseen_waits(Profile *profile)
{
	for_each (Frame, frame, profile->frames)
		warn(profile, shown_by_frame(frame));
	/* Such a thread begins as a fiber does. */
	for_each (const Warning, warning, profile->warnings->all)
		if (g_str_equal(warning->message, UNSEEN_RUBY_THREADS))
			return;
	for_each (Stack, stack, profile->stacks)
		warn(profile, is_ruby_fiber(stack) ? ruby_fibers : NULL);
}
